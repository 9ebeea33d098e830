package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// shell runs the aws CLI against a sandbox of its own. The CLI shares no code
// with the Go SDK, and drops an element that AWS's API model lacks, so reading
// a value back proves its place in the wire format.
type shell struct {
	target

	t *testing.T
}

func newShell(t *testing.T) shell {
	t.Helper()
	if *awsCLI == "" {
		t.Skip("it needs the aws CLI; give its path with -aws-cli")
	}
	t.Parallel()
	return shell{sandboxTarget(t), t}
}

func (sh shell) run(command string, more ...string) (string, error) {
	cmd := exec.CommandContext(sh.t.Context(), *awsCLI, append(strings.Fields(command), more...)...)
	cmd.Env = append([]string{"AWS_DEFAULT_OUTPUT=json", "AWS_PAGER="}, sh.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("aws %s: %w\n%s", command, err, out)
	}
	return string(out), err
}

// do runs a command that must succeed.
func (sh shell) do(command string, more ...string) string {
	sh.t.Helper()
	return strings.TrimSpace(rig.Must(sh.run(command, more...))(sh.t))
}

// gives checks the JSON that a JMESPath query picks from a command's reply.
func (sh shell) gives(command, query string, want ...any) {
	sh.t.Helper()
	got := rig.Must(json.Marshal(json.RawMessage(sh.do(command, "--query", query))))(sh.t)
	if err := rig.Same("aws "+command, string(got), string(rig.Must(json.Marshal(want))(sh.t))); err != nil {
		sh.t.Error(err)
	}
}

// fails checks that the CLI shows an error's code and part of its message.
func (sh shell) fails(command, code, mention string) {
	sh.t.Helper()
	if out, err := sh.run(command); err == nil || !strings.Contains(out, "("+code+")") || !strings.Contains(out, mention) {
		sh.t.Errorf("aws %s: want %s about %q, got %s", command, code, mention, out)
	}
}

func TestAWSCLIWithSTS(t *testing.T) {
	sh := newShell(t)
	sh.gives("sts get-caller-identity", "[Account, starts_with(Arn, 'arn:aws:')]", sandbox.Account, true)
	sh.fails("sts get-session-token", "InvalidAction", "GetSessionToken")

	const other = "210987654321"
	assume := "sts assume-role --role-session-name test --role-arn " + sh.sandbox.AddScope(other, "eu-west-1").AddRole("lbaas", "shared")
	sh.fails(assume, "AccessDenied", "role/lbaas")
	sh.gives(assume+" --external-id shared", "[AssumedRoleUser.Arn, Credentials.[type(AccessKeyId), type(SecretAccessKey), type(SessionToken), type(Expiration)]][]",
		"arn:aws:sts::"+other+":assumed-role/lbaas/test", "string", "string", "string", "string")
}

func TestAWSCLIWithELB(t *testing.T) {
	sh := newShell(t)
	subnets, node := sandbox.PublicSubnets(), sh.blue[0]
	web := func(action string) string { return "elb " + action + " --load-balancer-name web " }
	listener := func(protocol string, port int) string {
		return fmt.Sprintf("--listeners Protocol=%s,LoadBalancerPort=%d,InstanceProtocol=TCP,InstancePort=%d", protocol, port, 30000+port)
	}

	address := sh.do(web("create-load-balancer")+listener("TCP", 80), "--subnets", subnets[0], "--tags", "Key=old,Value=1", "--query", "DNSName", "--output", "text")
	sh.do(web("create-load-balancer-listeners") + listener("SSL", 443) + ",SSLCertificateId=" + sandbox.Certificate)
	sh.do(web("set-load-balancer-listener-ssl-certificate") + "--load-balancer-port 443 --ssl-certificate-id " + sandbox.SecondCertificate)
	sh.do(web("delete-load-balancer-listeners") + "--load-balancer-ports 80")
	sh.do(web("create-load-balancer-policy") + "--policy-name proxy --policy-type-name ProxyProtocolPolicyType --policy-attributes AttributeName=ProxyProtocol,AttributeValue=true")
	sh.do(web("set-load-balancer-policies-for-backend-server") + "--instance-port 30443 --policy-names proxy")
	sh.do(web("create-load-balancer-policy") + "--policy-name tls --policy-type-name SSLNegotiationPolicyType --policy-attributes AttributeName=Reference-Security-Policy,AttributeValue=" + defaultTLS)
	sh.do(web("set-load-balancer-policies-of-listener") + "--load-balancer-port 443 --policy-names tls")
	sh.gives(web("configure-health-check")+"--health-check Target=TCP:30443,Interval=9,Timeout=4,HealthyThreshold=2,UnhealthyThreshold=3",
		"HealthCheck.[Target, Interval, Timeout, HealthyThreshold, UnhealthyThreshold]", "TCP:30443", 9, 4, 2, 3)
	sh.gives(web("attach-load-balancer-to-subnets")+"--subnets "+subnets[1], "[length(Subnets)]", 2)
	sh.gives(web("detach-load-balancer-from-subnets")+"--subnets "+subnets[0], "Subnets", subnets[1])
	sh.gives(web("apply-security-groups-to-load-balancer")+"--security-groups "+sandbox.OfficeGroup, "SecurityGroups", sandbox.OfficeGroup)
	sh.gives(web("register-instances-with-load-balancer")+"--instances "+node+" "+sh.green[0], "[length(Instances)]", 2)
	sh.gives(web("describe-instance-health")+"--instances "+node, "InstanceStates[0].[InstanceId, State]", node, "OutOfService")
	sh.gives(web("deregister-instances-from-load-balancer")+"--instances "+sh.green[0], "Instances[].InstanceId", node)

	sh.gives("elb describe-load-balancers", `LoadBalancerDescriptions[0].[
		LoadBalancerName, DNSName, CanonicalHostedZoneNameID, Scheme, VPCId, Subnets, SecurityGroups, HealthCheck.Target, type(CreatedTime),
		ListenerDescriptions[].[Listener.[Protocol, LoadBalancerPort, InstanceProtocol, InstancePort, SSLCertificateId], PolicyNames][][],
		BackendServerDescriptions[].[InstancePort, PolicyNames][][]][]`,
		"web", address, sandbox.ELBZoneID, "internet-facing", sandbox.VPC, subnets[1], sandbox.OfficeGroup, "TCP:30443", "string",
		"SSL", 443, "TCP", 30443, sandbox.SecondCertificate, "tls", 30443, "proxy")
	sh.gives(web("describe-load-balancer-policies")+"--policy-names proxy",
		"PolicyDescriptions[0].[PolicyTypeName, PolicyAttributeDescriptions[0].[AttributeName, AttributeValue]][]", "ProxyProtocolPolicyType", "ProxyProtocol", "true")

	sh.do(web("modify-load-balancer-attributes") + "--load-balancer-attributes ConnectionSettings={IdleTimeout=90},ConnectionDraining={Enabled=true,Timeout=45}")
	sh.gives(web("describe-load-balancer-attributes"),
		"LoadBalancerAttributes.[ConnectionSettings.IdleTimeout, ConnectionDraining.Enabled, ConnectionDraining.Timeout, CrossZoneLoadBalancing.Enabled, AccessLog.Enabled]",
		90, true, 45, false, false)
	sh.do("elb add-tags --load-balancer-names web --tags Key=team,Value=shop")
	sh.do("elb remove-tags --load-balancer-names web --tags old")
	sh.gives("elb describe-tags --load-balancer-names web", "TagDescriptions[].Tags[].[Key, Value][]", "team", "shop")

	sh.fails(web("delete-load-balancer-policy")+"--policy-name tls", "InvalidConfigurationRequest", "tls")
	sh.do(web("delete-load-balancer"))
	sh.fails("elb describe-load-balancers --load-balancer-names web", "LoadBalancerNotFound", "web")
}

func TestAWSCLIWithELBv2(t *testing.T) {
	sh := newShell(t)
	subnets, node, eip := sandbox.PublicSubnets(), sh.blue[0], sh.sandbox.AddElasticIP()
	create := func(command, query string) string {
		return sh.do("elbv2 create-"+command, "--query", query, "--output", "text")
	}
	mapping := " --subnet-mappings SubnetId=" + subnets[0] + ",AllocationId=" + eip

	nlb := create("load-balancer --name web --type network --tags Key=old,Value=1 --security-groups "+sandbox.NodeGroup("blue")+mapping, "LoadBalancers[0].LoadBalancerArn")
	group := create("target-group --name web --protocol TCP --port 30443 --vpc-id "+sandbox.VPC, "TargetGroups[0].TargetGroupArn")
	ofNLB, ofGroup := " --load-balancer-arn "+nlb, " --target-group-arn "+group
	listener := create("listener --protocol TLS --port 443 --certificates CertificateArn="+sandbox.Certificate+ofNLB+
		" --default-actions Type=forward,TargetGroupArn="+group, "Listeners[0].ListenerArn")
	ofListener, second := " --listener-arn "+listener, " --certificates CertificateArn="+sandbox.SecondCertificate

	sh.gives("elbv2 set-subnets"+ofNLB+mapping+" SubnetId="+subnets[1], "[length(AvailabilityZones), IpAddressType]", 2, "ipv4")
	sh.gives("elbv2 set-security-groups --security-groups "+sandbox.OfficeGroup+ofNLB, "SecurityGroupIds", sandbox.OfficeGroup)
	sh.gives("elbv2 describe-load-balancers", `LoadBalancers[0].[LoadBalancerName, DNSName, CanonicalHostedZoneId, Scheme, VpcId, Type, State.Code, type(CreatedTime),
SecurityGroups, AvailabilityZones[?ZoneName=='us-east-1a'].[SubnetId, LoadBalancerAddresses[0].AllocationId, type(LoadBalancerAddresses[0].IpAddress)][]][]`,
		"web", sh.sandbox.State().NLBs["web"].DNSName, sandbox.NLBZoneID, "internet-facing", sandbox.VPC, "network", "active", "string", sandbox.OfficeGroup, subnets[0], eip, "string")

	sh.do("elbv2 modify-target-group --health-check-protocol HTTP --health-check-port 10256 --health-check-path /healthz --matcher HttpCode=200" + ofGroup)
	sh.gives("elbv2 describe-target-groups"+ofNLB, `TargetGroups[0].[TargetGroupName, Protocol, Port, VpcId, TargetType, LoadBalancerArns, HealthCheckEnabled, HealthCheckProtocol,
HealthCheckPort, HealthCheckPath, Matcher.HttpCode, HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds, HealthyThresholdCount, UnhealthyThresholdCount][]`,
		"web", "TCP", 30443, sandbox.VPC, "instance", nlb, true, "HTTP", "10256", "/healthz", "200", 30, 10, 5, 2)
	sh.do("elbv2 register-targets --targets Id=" + node + ",Port=31000" + ofGroup)
	sh.do("elbv2 deregister-targets --targets Id=" + node + ",Port=31000" + ofGroup)
	sh.gives("elbv2 describe-target-health"+ofGroup, "TargetHealthDescriptions[0].[Target.Id, Target.Port, HealthCheckPort, TargetHealth.State, TargetHealth.Reason]",
		node, 31000, "10256", "draining", "Target.DeregistrationInProgress")

	sh.gives("elbv2 add-listener-certificates"+second+ofListener, "Certificates[].CertificateArn", sandbox.SecondCertificate)
	sh.gives("elbv2 describe-listener-certificates"+ofListener, "Certificates[].[CertificateArn, IsDefault][]", sandbox.Certificate, true, sandbox.SecondCertificate, false)
	sh.do("elbv2 remove-listener-certificates" + second + ofListener)
	sh.do("elbv2 modify-listener --alpn-policy HTTP1Only --ssl-policy " + defaultTLS + ofListener)
	sh.gives("elbv2 describe-listeners"+ofNLB, `Listeners[0].[LoadBalancerArn, Protocol, Port, SslPolicy, AlpnPolicy, Certificates[0].CertificateArn,
DefaultActions[0].[Type, TargetGroupArn, ForwardConfig.TargetGroups[0].TargetGroupArn]][]`,
		nlb, "TLS", 443, defaultTLS, "HTTP1Only", sandbox.Certificate, "forward", group, group)
	sh.gives("elbv2 modify-listener --protocol TCP"+ofListener, "Listeners[0].[Protocol, SslPolicy]", "TCP", nil)

	for _, a := range []struct{ of, key, value string }{
		{"load-balancer-attributes" + ofNLB, "load_balancing.cross_zone.enabled", "true"},
		{"target-group-attributes" + ofGroup, "proxy_protocol_v2.enabled", "true"},
		{"listener-attributes" + ofListener, "tcp.idle_timeout.seconds", "600"},
	} {
		sh.do("elbv2 modify-" + a.of + " --attributes Key=" + a.key + ",Value=" + a.value)
		sh.gives("elbv2 describe-"+a.of, "Attributes[?Key=='"+a.key+"'].Value", a.value)
	}
	sh.do("elbv2 add-tags --tags Key=team,Value=shop --resource-arns " + nlb)
	sh.do("elbv2 remove-tags --tag-keys old --resource-arns " + nlb)
	sh.gives("elbv2 describe-tags --resource-arns "+nlb, "TagDescriptions[0].[ResourceArn, Tags[].[Key, Value][]][]", nlb, "team", "shop")
	sh.gives("elbv2 describe-account-limits", "Limits[?Name=='network-load-balancers'].Max", "50")

	sh.fails("elbv2 delete-target-group"+ofGroup, "ResourceInUse", group)
	sh.do("elbv2 delete-listener" + ofListener)
	sh.do("elbv2 delete-target-group" + ofGroup)
	sh.do("elbv2 delete-load-balancer" + ofNLB)
	sh.fails("elbv2 describe-load-balancers --names web", "LoadBalancerNotFound", "web")
}

func TestAWSCLIWithEC2(t *testing.T) {
	sh := newShell(t)
	subnet, node := sandbox.PublicSubnets()[0], sh.blue[0]
	sh.gives("ec2 describe-vpcs", "Vpcs[0].[VpcId, CidrBlock]", sandbox.VPC, "10.0.0.0/16")
	sh.gives("ec2 describe-subnets --subnet-ids "+subnet, "Subnets[0].[SubnetId, VpcId, AvailabilityZone, contains(Tags[].Key, '"+publicRole+"')]",
		subnet, sandbox.VPC, "us-east-1a", true)
	sh.gives("ec2 describe-route-tables", "RouteTables[?Associations[?SubnetId=='"+subnet+"']].Routes[] | [?DestinationCidrBlock=='0.0.0.0/0'].starts_with(GatewayId, 'igw-')", true)
	sh.gives("ec2 describe-instances --instance-ids "+node, "Reservations[0].Instances[0].[InstanceId, State.Name, Placement.AvailabilityZone, SecurityGroups[0].GroupId]",
		node, "running", "us-east-1a", sandbox.NodeGroup("blue"))
	sh.gives("ec2 describe-instances --page-size 5", "[length(Reservations[].Instances[])]", len(sh.bothClusters()))

	group := sh.do("ec2 create-security-group --group-name front --description test --query GroupId --output text --vpc-id " + sandbox.VPC +
		" --tag-specifications ResourceType=security-group,Tags=[{Key=old,Value=1}]")
	rule := func(action string, port int) string {
		return fmt.Sprintf("ec2 %s-security-group-ingress --group-id %s --ip-permissions IpProtocol=tcp,FromPort=%d,ToPort=%[3]d,"+
			"IpRanges=[{CidrIp=%s,Description=office}],UserIdGroupPairs=[{GroupId=%s}]", action, group, port, officeRange, sandbox.OfficeGroup)
	}
	sh.gives(rule("authorize", 80), "[Return]", true)
	sh.do(rule("authorize", 443))
	sh.fails(rule("authorize", 443), "InvalidPermission.Duplicate", "443")
	sh.gives(rule("revoke", 80), "[Return]", true)
	sh.do("ec2 create-tags --tags Key=team,Value=shop --resources " + group)
	sh.do("ec2 delete-tags --tags Key=old --resources " + group)
	sh.gives("ec2 describe-security-groups --filters Name=group-name,Values=front", `SecurityGroups[].[GroupId, VpcId, Tags[].[Key, Value],
		IpPermissions[].[IpProtocol, FromPort, ToPort, IpRanges[0].CidrIp, IpRanges[0].Description, UserIdGroupPairs[0].GroupId]][][][]`,
		group, sandbox.VPC, "team", "shop", "tcp", 443, 443, officeRange, "office", sandbox.OfficeGroup)

	sh.fails("ec2 delete-security-group --group-id "+sandbox.OfficeGroup, "DependencyViolation", sandbox.OfficeGroup)
	sh.do("ec2 delete-security-group --group-id " + group)
	sh.fails("ec2 describe-security-groups --group-ids "+group, "InvalidGroup.NotFound", group)
}

func TestAWSCLIWithRoute53(t *testing.T) {
	sh := newShell(t)
	const target = "web-1.us-east-1.elb.amazonaws.com."
	change := func(action string) string {
		return fmt.Sprintf(`route53 change-resource-record-sets --hosted-zone-id %s --change-batch {"Changes":[{"Action":%q,"ResourceRecordSet":`+
			`{"Name":"*.shop.example.com","Type":"A","AliasTarget":{"HostedZoneId":%q,"DNSName":%q,"EvaluateTargetHealth":false}}}]}`,
			sandbox.ZoneID, action, sandbox.ELBZoneID, target)
	}
	list := "route53 list-resource-record-sets --page-size 1 --hosted-zone-id " + sandbox.ZoneID

	sh.gives("route53 list-hosted-zones", "HostedZones[].[Id, Name, Config.PrivateZone][]", "/hostedzone/"+sandbox.ZoneID, sandbox.Zone+".", false)
	sh.gives("route53 get-hosted-zone --id "+sh.sandbox.AddZone("corp.example", true), "[HostedZone.Name, VPCs[0].VPCId]", "corp.example.", sandbox.VPC)
	sh.fails("route53 get-hosted-zone --id ZMISSING", "NoSuchHostedZone", "ZMISSING")

	sh.gives(change("CREATE"), "ChangeInfo.[starts_with(Id, '/change/'), type(SubmittedAt)]", true, "string")
	sh.fails(change("CREATE"), "InvalidChangeBatch", "already exists")
	sh.gives(list, "ResourceRecordSets[?Type=='A'].[Name, AliasTarget.HostedZoneId, AliasTarget.DNSName][]", `\052.shop.example.com.`, sandbox.ELBZoneID, target)
	sh.do(change("DELETE"))
	sh.gives(list, "ResourceRecordSets[].Type", "NS", "SOA")

	sh.do(strings.Replace(change("CREATE"), `"Type":"A"`, `"Type":"A","SetIdentifier":"east","Region":"us-east-1"`, 1))
	sh.gives(list, "ResourceRecordSets[?Type=='A'].[SetIdentifier, Region, Weight] | [0]", "east", "us-east-1", nil)
}
