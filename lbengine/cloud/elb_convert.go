package cloud

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	proxyPolicyType = "ProxyProtocolPolicyType"
	proxyAttribute  = "ProxyProtocol"
)

func (c *Cloud) elbOf(d types.LoadBalancerDescription) model.ELB {
	e := model.ELB{
		Name:        aws.ToString(d.LoadBalancerName),
		DNSName:     aws.ToString(d.DNSName),
		ZoneID:      cmp.Or(aws.ToString(d.CanonicalHostedZoneNameID), zoneIDs[c.Scope.Region]),
		Internal:    aws.ToString(d.Scheme) == model.Scheme(true),
		Policies:    model.Union(deref(d.Policies).OtherPolicies),
		HealthCheck: healthCheckOf(deref(d.HealthCheck)),
		Instances:   model.Union(model.Map(d.Instances, func(i types.Instance) string { return aws.ToString(i.InstanceId) })),
		Subnets:     model.Union(d.Subnets),
		Groups:      model.Union(d.SecurityGroups),
	}
	for _, described := range d.ListenerDescriptions {
		l := deref(described.Listener)
		listener := model.Listener{
			Port:            l.LoadBalancerPort,
			NodePort:        aws.ToInt32(l.InstancePort),
			Protocol:        protocolOf(aws.ToString(l.Protocol)),
			BackendProtocol: protocolOf(aws.ToString(l.InstanceProtocol)),
		}
		if listener.Protocol.Secure() {
			listener.Certificate = aws.ToString(l.SSLCertificateId)
		}
		e.Listeners = append(e.Listeners, listener)
		if len(described.PolicyNames) > 0 {
			if e.ListenerPolicies == nil {
				e.ListenerPolicies = map[int32][]string{}
			}
			e.ListenerPolicies[listener.Port] = described.PolicyNames
		}
	}
	return e
}

func protocolOf(name string) model.Protocol { return model.Protocol(strings.ToUpper(name)) }

func elbListener(l model.Listener) types.Listener {
	return types.Listener{
		LoadBalancerPort: l.Port,
		InstancePort:     &l.NodePort,
		Protocol:         new(string(l.Protocol)),
		InstanceProtocol: new(string(l.BackendProtocol)),
		SSLCertificateId: unlessEmpty(l.Certificate),
	}
}

func healthCheckOf(h types.HealthCheck) model.HealthCheck {
	protocol, rest, _ := strings.Cut(aws.ToString(h.Target), ":")
	digits, _, _ := strings.Cut(rest, "/")
	port, _ := strconv.ParseInt(digits, 10, 32) // no check at all reads as port 0
	return model.HealthCheck{
		Protocol:           protocolOf(protocol),
		Port:               int32(port),
		Path:               rest[len(digits):],
		Interval:           aws.ToInt32(h.Interval),
		Timeout:            aws.ToInt32(h.Timeout),
		HealthyThreshold:   aws.ToInt32(h.HealthyThreshold),
		UnhealthyThreshold: aws.ToInt32(h.UnhealthyThreshold),
	}
}

func elbHealthCheck(h model.HealthCheck) *types.HealthCheck {
	return &types.HealthCheck{
		Target:             new(h.Target()),
		Interval:           &h.Interval,
		Timeout:            &h.Timeout,
		HealthyThreshold:   &h.HealthyThreshold,
		UnhealthyThreshold: &h.UnhealthyThreshold,
	}
}

// attributesOf drops the values that AWS keeps for a feature that is off.
func attributesOf(a types.LoadBalancerAttributes) model.Attributes {
	attributes := model.Attributes{
		IdleTimeout: aws.ToInt32(deref(a.ConnectionSettings).IdleTimeout),
		CrossZone:   deref(a.CrossZoneLoadBalancing).Enabled,
	}
	if draining := deref(a.ConnectionDraining); draining.Enabled {
		attributes.DrainTimeout = aws.ToInt32(draining.Timeout)
	}
	if log := deref(a.AccessLog); log.Enabled {
		attributes.AccessLog = model.AccessLog{
			Bucket: aws.ToString(log.S3BucketName), Prefix: aws.ToString(log.S3BucketPrefix), IntervalMinutes: aws.ToInt32(log.EmitInterval),
		}
	}
	return attributes
}

func elbAttributes(a model.Attributes) *types.LoadBalancerAttributes {
	attributes := &types.LoadBalancerAttributes{
		ConnectionSettings:     &types.ConnectionSettings{IdleTimeout: &a.IdleTimeout},
		CrossZoneLoadBalancing: &types.CrossZoneLoadBalancing{Enabled: a.CrossZone},
		ConnectionDraining:     &types.ConnectionDraining{},
		AccessLog:              &types.AccessLog{},
	}
	if a.DrainTimeout > 0 {
		attributes.ConnectionDraining = &types.ConnectionDraining{Enabled: true, Timeout: &a.DrainTimeout}
	}
	if log := a.AccessLog; log != (model.AccessLog{}) {
		// An empty prefix is sent too, to clear the last one.
		attributes.AccessLog = &types.AccessLog{Enabled: true, S3BucketName: &log.Bucket, S3BucketPrefix: &log.Prefix, EmitInterval: &log.IntervalMinutes}
	}
	return attributes
}

func turnsProxyOn(p types.PolicyDescription) bool {
	return aws.ToString(p.PolicyTypeName) == proxyPolicyType &&
		slices.ContainsFunc(p.PolicyAttributeDescriptions, func(a types.PolicyAttributeDescription) bool {
			return aws.ToString(a.AttributeName) == proxyAttribute && strings.EqualFold(aws.ToString(a.AttributeValue), "true")
		})
}

func elbTags(tags model.Tags) []types.Tag {
	return listed(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func elbInstances(ids []string) []types.Instance {
	return model.Map(ids, func(id string) types.Instance { return types.Instance{InstanceId: &id} })
}
