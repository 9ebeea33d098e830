package model

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

const protocolPrefix = "PROTOCOL_"

// Settings returns the Spec as the API shows it and the store keeps it. The
// share tag and the instances are not settings, and are left out.
func (s Spec) Settings() *lbaasv1.Settings {
	check, attrs := s.HealthCheck, s.Attributes
	settings := &lbaasv1.Settings{
		Type:                TypeOf(s.NLB),
		Name:                s.Name,
		DnsRouting:          s.Routing.proto(),
		Internal:            &s.Internal,
		Listeners:           Map(s.Listeners, Listener.Proto),
		TlsPolicy:           s.TLSPolicy,
		Hostnames:           s.Hostnames,
		SourceRanges:        Map(s.SourceRanges, netip.Prefix.String),
		SecurityGroups:      s.SecurityGroups,
		ExtraSecurityGroups: s.ExtraSecurityGroups,
		Subnets:             s.Subnets,
		HealthCheck: &lbaasv1.HealthCheck{
			Protocol:           check.Protocol.Proto(),
			Port:               &check.Port,
			Path:               check.Path,
			IntervalSeconds:    &check.Interval,
			TimeoutSeconds:     &check.Timeout,
			HealthyThreshold:   &check.HealthyThreshold,
			UnhealthyThreshold: &check.UnhealthyThreshold,
		},
		IdleTimeoutSeconds: unlessZero(attrs.IdleTimeout),
		CrossZone:          &attrs.CrossZone,
		ConnectionDraining: &lbaasv1.ConnectionDraining{
			Enabled:        new(attrs.DrainTimeout > 0),
			TimeoutSeconds: unlessZero(attrs.DrainTimeout),
		},
		AccessLog: &lbaasv1.AccessLog{
			Enabled:         new(attrs.AccessLog != AccessLog{}),
			Bucket:          attrs.AccessLog.Bucket,
			Prefix:          attrs.AccessLog.Prefix,
			IntervalMinutes: unlessZero(attrs.AccessLog.IntervalMinutes),
		},
		Tags:       s.Tags,
		NodeLabels: s.NodeLabels,
		Retain:     &s.Retain,
	}
	if s.NLB {
		for _, l := range settings.Listeners {
			l.PreserveClientIp = cmp.Or(l.PreserveClientIp, new(true))
		}
	}
	if s.Internal {
		settings.PrivateIpv4Addresses = s.Addresses
	} else {
		settings.EipAllocations = s.Addresses
	}
	return settings
}

// TypeOf returns a kind of load balancer in the API's form.
func TypeOf(nlb bool) lbaasv1.LBType {
	if nlb {
		return lbaasv1.LBType_LB_TYPE_NLB
	}
	return lbaasv1.LBType_LB_TYPE_CLASSIC
}

// SpecOf is the inverse of Spec.Settings. It neither validates nor normalises.
func SpecOf(s *lbaasv1.Settings) (Spec, error) {
	check, log := s.GetHealthCheck(), s.GetAccessLog()
	spec := Spec{
		Config: Config{
			Retain:    s.GetRetain(),
			NLB:       s.GetType() == lbaasv1.LBType_LB_TYPE_NLB,
			Name:      s.GetName(),
			Addresses: slices.Concat(s.GetEipAllocations(), s.GetPrivateIpv4Addresses()),
			Routing:   Routing{Policy: s.GetDnsRouting().GetPolicy(), Weight: s.GetDnsRouting().GetWeight()},
			Internal:  s.GetInternal(),
			Listeners: Map(s.GetListeners(), ListenerOf),
			TLSPolicy: s.GetTlsPolicy(),
			HealthCheck: HealthCheck{
				Protocol:           ProtocolOf(check.GetProtocol()),
				Port:               check.GetPort(),
				Path:               check.GetPath(),
				Interval:           check.GetIntervalSeconds(),
				Timeout:            check.GetTimeoutSeconds(),
				HealthyThreshold:   check.GetHealthyThreshold(),
				UnhealthyThreshold: check.GetUnhealthyThreshold(),
			},
			Attributes: Attributes{
				IdleTimeout:  s.GetIdleTimeoutSeconds(),
				DrainTimeout: s.GetConnectionDraining().GetTimeoutSeconds(),
				CrossZone:    s.GetCrossZone(),
				AccessLog:    AccessLog{log.GetBucket(), log.GetPrefix(), log.GetIntervalMinutes()},
			},
			Subnets:             s.GetSubnets(),
			Tags:                s.GetTags(),
			SecurityGroups:      s.GetSecurityGroups(),
			ExtraSecurityGroups: s.GetExtraSecurityGroups(),
		},
		Hostnames:  s.GetHostnames(),
		NodeLabels: s.GetNodeLabels(),
	}
	for _, text := range s.GetSourceRanges() {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return Spec{}, err
		}
		spec.SourceRanges = append(spec.SourceRanges, prefix)
	}
	return spec, nil
}

// Proto returns the listener in the API's form.
func (l Listener) Proto() *lbaasv1.Listener {
	listener := &lbaasv1.Listener{
		Port:                 l.Port,
		NodePort:             l.NodePort,
		Protocol:             l.Protocol.Proto(),
		BackendProtocol:      l.BackendProtocol.Proto(),
		CertificateArn:       l.Certificate,
		ProxyProtocol:        &l.Proxy,
		ExtraCertificateArns: l.ExtraCertificates.List(),
	}
	if l.HideClient {
		listener.PreserveClientIp = new(false)
	}
	return listener
}

// ListenerOf is the inverse of Listener.Proto.
func ListenerOf(l *lbaasv1.Listener) Listener {
	return Listener{
		Port:              l.GetPort(),
		NodePort:          l.GetNodePort(),
		Protocol:          ProtocolOf(l.GetProtocol()),
		BackendProtocol:   ProtocolOf(l.GetBackendProtocol()),
		Certificate:       l.GetCertificateArn(),
		Proxy:             l.GetProxyProtocol(),
		ExtraCertificates: ARNsOf(l.GetExtraCertificateArns()),
		HideClient:        l != nil && l.PreserveClientIp != nil && !l.GetPreserveClientIp(),
	}
}

// Proto returns the protocol in the API's form.
func (p Protocol) Proto() lbaasv1.Protocol {
	return lbaasv1.Protocol(lbaasv1.Protocol_value[protocolPrefix+string(p)])
}

// ProtocolOf is the inverse of Protocol.Proto.
func ProtocolOf(p lbaasv1.Protocol) Protocol {
	if p == lbaasv1.Protocol_PROTOCOL_UNSPECIFIED {
		return ""
	}
	return Protocol(strings.TrimPrefix(p.String(), protocolPrefix))
}

func unlessZero(n int32) *int32 {
	if n == 0 {
		return nil
	}
	return &n
}
