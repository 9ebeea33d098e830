package cloud

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// The attributes that lbaas manages.
const (
	crossZoneKey = "load_balancing.cross_zone.enabled"
	logKey       = "access_logs.s3.enabled"
	logBucketKey = "access_logs.s3.bucket"
	logPrefixKey = "access_logs.s3.prefix"

	proxyKey    = "proxy_protocol_v2.enabled"
	preserveKey = "preserve_client_ip.enabled"
	drainKey    = "deregistration_delay.timeout_seconds"
)

func nlbOf(d types.LoadBalancer) model.ELB {
	e := model.ELB{
		Network:  model.Network{ARN: aws.ToString(d.LoadBalancerArn), Addresses: map[string]string{}},
		NLB:      true,
		Name:     aws.ToString(d.LoadBalancerName),
		DNSName:  aws.ToString(d.DNSName),
		ZoneID:   aws.ToString(d.CanonicalHostedZoneId),
		Internal: d.Scheme == types.LoadBalancerSchemeEnumInternal,
		Groups:   model.Union(d.SecurityGroups),
	}
	if state := deref(d.State); state.Code == types.LoadBalancerStateEnumFailed {
		e.Failure = cmp.Or(aws.ToString(state.Reason), "it gives no reason")
	}
	for _, zone := range d.AvailabilityZones {
		subnet := aws.ToString(zone.SubnetId)
		e.Subnets = model.Union(e.Subnets, []string{subnet})
		for _, a := range zone.LoadBalancerAddresses {
			if e.Internal && a.PrivateIPv4Address != nil || a.AllocationId != nil {
				e.Addresses[subnet] = *cmp.Or(a.AllocationId, a.PrivateIPv4Address)
			}
		}
	}
	return e
}

func subnetMappings(subnets []string, addresses map[string]string) []types.SubnetMapping {
	return model.Map(subnets, func(subnet string) types.SubnetMapping {
		if address := addresses[subnet]; strings.HasPrefix(address, "eipalloc-") {
			return types.SubnetMapping{SubnetId: &subnet, AllocationId: &address}
		}
		return types.SubnetMapping{SubnetId: &subnet, PrivateIPv4Address: unlessEmpty(addresses[subnet])}
	})
}

func nlbProtocol(p model.Protocol) types.ProtocolEnum {
	if p == model.SSL {
		return types.ProtocolEnumTls
	}
	return types.ProtocolEnum(p)
}

func nlbProtocolOf(p types.ProtocolEnum) model.Protocol {
	if p == types.ProtocolEnumTls {
		return model.SSL
	}
	return model.Protocol(p)
}

func routeOf(l types.Listener) model.Route {
	route := model.Route{ARN: aws.ToString(l.ListenerArn), Protocol: nlbProtocolOf(l.Protocol)}
	if route.Protocol.Secure() && len(l.Certificates) > 0 {
		route.Certificate, route.TLSPolicy = aws.ToString(l.Certificates[0].CertificateArn), aws.ToString(l.SslPolicy)
	}
	var groups []string
	for _, action := range l.DefaultActions {
		groups = append(groups, aws.ToString(action.TargetGroupArn))
		for _, weighted := range deref(action.ForwardConfig).TargetGroups {
			groups = append(groups, aws.ToString(weighted.TargetGroupArn))
		}
	}
	if groups = model.Without(model.Union(groups), []string{""}); len(groups) == 1 {
		route.TargetGroup = nameIn(groups[0])
	}
	return route
}

// nameIn returns the name in the ARN of an NLB or a target group, which ends /NAME/ID.
func nameIn(arn string) string {
	parts := strings.Split(arn, "/")
	return parts[max(0, len(parts)-2)]
}

func nlbCertificates(arns ...string) []types.Certificate {
	return model.Map(model.Without(arns, []string{""}), func(arn string) types.Certificate { return types.Certificate{CertificateArn: &arn} })
}

func targetGroupOf(d types.TargetGroup) model.TargetGroup {
	port, _ := strconv.ParseInt(aws.ToString(d.HealthCheckPort), 10, 32) // traffic-port reads as 0
	group := model.TargetGroup{
		Name:     aws.ToString(d.TargetGroupName),
		ARN:      aws.ToString(d.TargetGroupArn),
		Port:     aws.ToInt32(d.Port),
		Attached: len(d.LoadBalancerArns) > 0,
		HealthCheck: model.HealthCheck{
			Protocol:           nlbProtocolOf(d.HealthCheckProtocol),
			Port:               int32(port),
			Interval:           aws.ToInt32(d.HealthCheckIntervalSeconds),
			Timeout:            aws.ToInt32(d.HealthCheckTimeoutSeconds),
			HealthyThreshold:   aws.ToInt32(d.HealthyThresholdCount),
			UnhealthyThreshold: aws.ToInt32(d.UnhealthyThresholdCount),
		},
	}
	if d.TargetType == types.TargetTypeEnumInstance {
		group.Protocol = nlbProtocolOf(d.Protocol)
	}
	if group.HealthCheck.Protocol.Web() {
		group.HealthCheck.Path = aws.ToString(d.HealthCheckPath)
	}
	return group
}

func targetCheck(arn string, h model.HealthCheck) *elbv2.ModifyTargetGroupInput {
	port := model.TrafficPort
	if h.Port != 0 {
		port = strconv.Itoa(int(h.Port))
	}
	return &elbv2.ModifyTargetGroupInput{
		TargetGroupArn:             &arn,
		HealthCheckProtocol:        nlbProtocol(h.Protocol),
		HealthCheckPort:            &port,
		HealthCheckPath:            unlessEmpty(h.Path),
		HealthCheckIntervalSeconds: &h.Interval,
		HealthCheckTimeoutSeconds:  &h.Timeout,
		HealthyThresholdCount:      &h.HealthyThreshold,
		UnhealthyThresholdCount:    &h.UnhealthyThreshold,
	}
}

func nlbAttributesOf(list []types.LoadBalancerAttribute) model.Attributes {
	values := keyed(list, func(a types.LoadBalancerAttribute) (_, _ *string) { return a.Key, a.Value })
	attributes := model.Attributes{CrossZone: values[crossZoneKey] == "true"}
	if values[logKey] == "true" {
		attributes.AccessLog = model.AccessLog{Bucket: values[logBucketKey], Prefix: values[logPrefixKey]}
	}
	return attributes
}

func nlbAttributes(a model.Attributes) []types.LoadBalancerAttribute {
	logging := a.AccessLog != model.AccessLog{}
	values := map[string]string{crossZoneKey: strconv.FormatBool(a.CrossZone), logKey: strconv.FormatBool(logging)}
	if logging {
		values[logBucketKey], values[logPrefixKey] = a.AccessLog.Bucket, a.AccessLog.Prefix
	}
	return listed(values, func(key, value *string) types.LoadBalancerAttribute {
		return types.LoadBalancerAttribute{Key: key, Value: value}
	})
}

func targetAttributesOf(list []types.TargetGroupAttribute) model.TargetAttributes {
	values := keyed(list, func(a types.TargetGroupAttribute) (_, _ *string) { return a.Key, a.Value })
	drain, _ := strconv.ParseInt(values[drainKey], 10, 32)
	return model.TargetAttributes{Proxy: values[proxyKey] == "true", HideClient: values[preserveKey] == "false", DrainTimeout: int32(drain)}
}

func targetAttributes(a model.TargetAttributes, protocol model.Protocol) []types.TargetGroupAttribute {
	values := map[string]string{proxyKey: strconv.FormatBool(a.Proxy), drainKey: strconv.Itoa(int(a.DrainTimeout))}
	if !protocol.Datagrams() { // there it is fixed
		values[preserveKey] = strconv.FormatBool(!a.HideClient)
	}
	return listed(values, func(key, value *string) types.TargetGroupAttribute {
		return types.TargetGroupAttribute{Key: key, Value: value}
	})
}

func nlbTags(tags model.Tags) []types.Tag {
	return listed(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func nlbTargets(targets []model.Target) []types.TargetDescription {
	return model.Map(targets, func(t model.Target) types.TargetDescription {
		return types.TargetDescription{Id: &t.Instance, Port: &t.Port}
	})
}
