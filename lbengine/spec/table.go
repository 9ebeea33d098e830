package spec

import "github.com/lbaas-project/lbaas/lbengine/model"

const (
	domain    = "service.beta.kubernetes.io"
	prefix    = domain + "/"
	awsPrefix = prefix + "aws-load-balancer-"

	// The keys that messages refer to.
	keyType             = awsPrefix + "type"
	keyTargetType       = awsPrefix + "nlb-target-type"
	keyEIPs             = awsPrefix + "eip-allocations"
	keyPrivateAddresses = awsPrefix + "private-ipv4-addresses"
	keyAttributes       = awsPrefix + "attributes"
	keyTargetAttributes = awsPrefix + "target-group-attributes"
	keyScheme           = awsPrefix + "scheme"
	keySSLCert          = awsPrefix + "ssl-cert"
	keyCertARN          = awsPrefix + "certarn"
	keySSLPorts         = awsPrefix + "ssl-ports"
	keyBackendProtocol  = awsPrefix + "backend-protocol"
	keyGroups           = awsPrefix + "security-groups"
	keyLogBucket        = awsPrefix + "access-log-s3-bucket-name"
)

// annotation is a key that lbaas honours.
type annotation struct {
	key        string
	field      field // the setting that it gives, if it gives one by itself
	guards     bool  // ignoring it could expose traffic, so a near miss is an error
	needsValue bool  // an empty value is an error, where others count as absent

	doc, byDefault string // for docs/annotations.md

	// parse gets a value that is trimmed and not empty. Keys without one are read
	// before all others, or after them.
	parse func(a *annotated, at origin, value string)
}

// annotations are in the order of the documentation.
var annotations = []annotation{
	{
		key: keyType, field: fieldType,
		doc:       "`classic` or `nlb`. `external` keeps the kind of a live Service from cloud-provider-aws; otherwise it is an NLB, internal by default. Other text gives a warning.",
		byDefault: "`classic`",
	},
	{
		key:       keyTargetType,
		doc:       "`instance`, as aws-load-balancer-controller writes it: an NLB, internal by default. `ip` is refused.",
		byDefault: "none",
	},
	{
		key: awsPrefix + "name", field: fieldName,
		doc:       "NLB only: its name in AWS, fixed for its life.",
		byDefault: "made from the Service's",
		parse:     func(a *annotated, _ origin, v string) { a.Name = v },
	},
	{
		key: awsPrefix + "internal", field: fieldInternal, guards: true,
		doc:       "Boolean: private addresses only. `0.0.0.0/0` is true; other text is true, with a warning.",
		byDefault: "`false`",
		parse:     (*annotated).readInternal,
	},
	{
		key: keyScheme, field: fieldInternal, guards: true,
		doc:       "`internal` or `internet-facing`, as aws-load-balancer-controller writes it.",
		byDefault: "`internet-facing`",
		parse:     (*annotated).readScheme,
	},
	{
		key: awsPrefix + "subnets", field: fieldSubnets, needsValue: true,
		doc:       "List of subnet ids or `Name` tags, one per zone.",
		byDefault: "discovered",
		parse:     func(a *annotated, _ origin, v string) { a.Subnets = list(v) },
	},
	{
		key: keyEIPs, field: fieldEIPs,
		doc:       "Internet-facing NLB only: list of Elastic IP allocation ids, one per subnet and in their order, or else in the order of the zones.",
		byDefault: "chosen by AWS",
		parse:     func(a *annotated, _ origin, v string) { a.EipAllocations = list(v) },
	},
	{
		key: keyPrivateAddresses, field: fieldPrivateAddresses,
		doc:       "Internal NLB only: list of addresses, paired with the subnets likewise.",
		byDefault: "chosen by AWS",
		parse:     func(a *annotated, _ origin, v string) { a.PrivateIpv4Addresses = list(v) },
	},
	{
		key: prefix + "hostname", field: fieldHostnames,
		doc:       "List of names that become Route 53 aliases of the load balancer.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.Hostnames = list(v) },
	},
	{
		key: prefix + "load-balancer-secret", field: fieldSecret, needsValue: true,
		doc:       "At least 12 characters. Claims with the same secret share one load balancer.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.Secret = v },
	},
	{
		key: "lbaas/retain", field: fieldRetain,
		doc:       "Boolean, with no prefix: keeps the load balancer after its last owner leaves, for the next claim with its secret.",
		byDefault: "`false`",
		parse:     func(a *annotated, at origin, v string) { a.Retain = boolean(at, v) },
	},
	{
		key: "lbaas/dns-routing", field: fieldRouting,
		doc:       "With no prefix: `weighted` or `latency`. Shares the hostnames with other load balancers that have the same secret.",
		byDefault: "`weighted` with a weight, else none",
		parse:     (*annotated).readRouting,
	},
	{
		key: "lbaas/dns-weight", field: fieldWeight,
		doc:       "With no prefix: this load balancer's share of the clients, 0 to 255.",
		byDefault: "`100`",
		parse:     func(a *annotated, at origin, v string) { a.DnsRouting.Weight = integer(at, v) },
	},
	{
		key: keySSLCert, field: fieldCertificate, guards: true,
		doc:       "The ARN of an ACM or IAM certificate, with which the ELB terminates TLS. An NLB takes a list, with the default first.",
		byDefault: "none",
		parse:     (*annotated).readCertificate,
	},
	{
		key: keyCertARN, field: fieldCertificate, guards: true,
		doc:       "`[protocol=]ARN`: a certificate and the protocol behind it, by default `http`.",
		byDefault: "none",
		parse:     (*annotated).readCertARN,
	},
	{
		key: keySSLPorts, guards: true,
		doc:       "`*`, or a list of the names and numbers of the ports that get the certificate.",
		byDefault: "`*`",
		parse:     func(a *annotated, _ origin, v string) { a.listening.certPorts = list(v) },
	},
	{
		key: awsPrefix + "ssl-negotiation-policy", field: fieldTLSPolicy, guards: true,
		doc:       "The predefined AWS policy of every TLS listener.",
		byDefault: "`" + model.DefaultTLSPolicy + "`; NLB: `" + model.DefaultNLBTLSPolicy + "`",
		parse:     func(a *annotated, _ origin, v string) { a.TlsPolicy = v },
	},
	{
		key: keyBackendProtocol, field: fieldBackendProtocol, guards: true,
		doc:       "What the nodes speak: `tcp`, `ssl`, `http` or `https`.",
		byDefault: "`tcp`",
		parse:     func(a *annotated, _ origin, v string) { a.listening.backend = v },
	},
	{
		key: awsPrefix + "proxy-protocol", field: fieldProxyProtocol,
		doc:       "`*`: sends every node port a PROXY protocol header: v1, or from an NLB v2.",
		byDefault: "off",
		parse:     (*annotated).readProxy,
	},
	{
		key: prefix + "load-balancer-source-ranges", field: fieldSourceRanges, guards: true,
		doc:       "List of the IPv4 ranges that may connect. A Service's `loadBalancerSourceRanges` wins over it.",
		byDefault: "`0.0.0.0/0`",
		parse:     func(a *annotated, _ origin, v string) { a.SourceRanges = list(v) },
	},
	{
		key: keyGroups, field: fieldGroups, guards: true,
		doc:       "List of the ids of existing groups, which replace the one that lbaas would make.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.SecurityGroups = list(v) },
	},
	{
		key: awsPrefix + "extra-security-groups", field: fieldExtraGroups, guards: true,
		doc:       "List of the ids of existing groups to attach as well.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.ExtraSecurityGroups = list(v) },
	},
	{
		key: awsPrefix + "target-node-labels", field: fieldNodeLabels,
		doc:       "Pairs: uses only the nodes that have all these labels. A key alone matches any value.",
		byDefault: "all nodes",
		parse:     func(a *annotated, at origin, v string) { a.NodeLabels = pairs(at, v) },
	},
	{
		key: awsPrefix + "healthcheck-protocol", field: fieldCheckProtocol,
		doc:       "`tcp`, `http`, `https`, or on a Classic ELB `ssl`.",
		byDefault: "fits the port",
		parse:     (*annotated).readCheckProtocol,
	},
	{
		key: awsPrefix + "healthcheck-port", field: fieldCheckPort,
		doc:       "A port on the nodes, the name of a Service port, or `traffic-port`: the first nodePort, or on an NLB each listener's own.",
		byDefault: "`healthCheckNodePort`, else `traffic-port`",
		parse:     (*annotated).readCheckPort,
	},
	{
		key: awsPrefix + "healthcheck-path", field: fieldCheckPath,
		doc:       "The path of an HTTP or HTTPS check.",
		byDefault: "`/healthz` with a `healthCheckNodePort`, else `/`",
		parse:     func(a *annotated, _ origin, v string) { a.HealthCheck.Path = v },
	},
	{
		key: awsPrefix + "healthcheck-interval", field: fieldCheckInterval,
		doc:       "Seconds between checks, 5 to 300.",
		byDefault: "`10`",
		parse:     func(a *annotated, at origin, v string) { a.HealthCheck.IntervalSeconds = integer(at, v) },
	},
	{
		key: awsPrefix + "healthcheck-timeout", field: fieldCheckTimeout,
		doc:       "Seconds, 2 to 60 (NLB: 120), and below the interval.",
		byDefault: "`5`, or 4 if the interval is 5",
		parse:     func(a *annotated, at origin, v string) { a.HealthCheck.TimeoutSeconds = integer(at, v) },
	},
	{
		key: awsPrefix + "healthcheck-healthy-threshold", field: fieldCheckHealthy,
		doc:       "Passed checks that put a node in service, 2 to 10.",
		byDefault: "`2`",
		parse:     func(a *annotated, at origin, v string) { a.HealthCheck.HealthyThreshold = integer(at, v) },
	},
	{
		key: awsPrefix + "healthcheck-unhealthy-threshold", field: fieldCheckUnhealthy,
		doc:       "Failed checks that take a node out of service, 2 to 10.",
		byDefault: "`6`; NLB: `2`",
		parse:     func(a *annotated, at origin, v string) { a.HealthCheck.UnhealthyThreshold = integer(at, v) },
	},
	{
		key: awsPrefix + "connection-idle-timeout", field: fieldIdleTimeout,
		doc:       "Classic only: seconds that a silent connection stays open, 1 to 4000.",
		byDefault: "`60`",
		parse:     func(a *annotated, at origin, v string) { a.IdleTimeoutSeconds = integer(at, v) },
	},
	{
		key: awsPrefix + "connection-draining-enabled", field: fieldDrain,
		doc:       "Boolean: lets a removed node's connections finish.",
		byDefault: "`true`",
		parse:     func(a *annotated, at origin, v string) { a.ConnectionDraining.Enabled = boolean(at, v) },
	},
	{
		key: awsPrefix + "connection-draining-timeout", field: fieldDrainTimeout,
		doc:       "Seconds that they get to finish, 1 to 3600.",
		byDefault: "`300`",
		parse:     func(a *annotated, at origin, v string) { a.ConnectionDraining.TimeoutSeconds = integer(at, v) },
	},
	{
		key: awsPrefix + "cross-zone-load-balancing-enabled", field: fieldCrossZone,
		doc:       "Boolean: spreads traffic over the nodes of all zones.",
		byDefault: "`false`",
		parse:     func(a *annotated, at origin, v string) { a.CrossZone = boolean(at, v) },
	},
	{
		key: awsPrefix + "access-log-enabled", field: fieldLog,
		doc:       "Boolean: writes an access log to S3. Needs a bucket.",
		byDefault: "`false`",
		parse:     func(a *annotated, at origin, v string) { a.AccessLog.Enabled = boolean(at, v) },
	},
	{
		key: keyLogBucket, field: fieldLogBucket,
		doc:       "The bucket. Its policy must let Elastic Load Balancing write.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.AccessLog.Bucket = v },
	},
	{
		key: awsPrefix + "access-log-s3-bucket-prefix", field: fieldLogPrefix,
		doc:       "The folder in the bucket.",
		byDefault: "none",
		parse:     func(a *annotated, _ origin, v string) { a.AccessLog.Prefix = v },
	},
	{
		key: awsPrefix + "access-log-emit-interval", field: fieldLogInterval,
		doc:       "Classic only: minutes between log files, 5 or 60.",
		byDefault: "`60`",
		parse:     func(a *annotated, at origin, v string) { a.AccessLog.IntervalMinutes = integer(at, v) },
	},
	{
		key:       keyAttributes,
		doc:       "NLB only: pairs that set `load_balancing.cross_zone.enabled` and `access_logs.s3.enabled`, `.bucket` and `.prefix`. Others give a warning.",
		byDefault: "none",
	},
	{
		key:       keyTargetAttributes,
		doc:       "NLB only: pairs that set `proxy_protocol_v2.enabled`, `preserve_client_ip.enabled` and `deregistration_delay.timeout_seconds`. Others give a warning.",
		byDefault: "`false`, `true`, `300`",
	},
	{
		key: awsPrefix + "additional-resource-tags", field: fieldTags,
		doc:       "Pairs: tags for the ELB, its security group and its target groups.",
		byDefault: "none",
		parse:     func(a *annotated, at origin, v string) { a.Tags = pairs(at, v) },
	},
}
