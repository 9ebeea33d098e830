package world

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// The names in a new account. Package sandbox describes them.
const (
	Account           = "123456789012"
	Region            = "us-east-1"
	ELBZoneID         = "Z35SXDOTRQ7X7K"
	NLBZoneID         = "Z26RNL4JYFTOTI"
	VPC               = "vpc-0123456789abcdef0"
	Certificate       = acm + firstCertificate
	SecondCertificate = acm + secondCertificate
	Zone              = "example.com"
	ZoneID            = "Z0123456789ABCDEFGHIJ"
	OfficeGroup       = "sg-0123456789abcdef0"

	acm               = "arn:aws:acm:" + Region + ":" + Account + ":"
	firstCertificate  = "certificate/11111111-1111-4111-8111-111111111111"
	secondCertificate = "certificate/22222222-2222-4222-8222-222222222222"
	clusterTagPrefix  = "kubernetes.io/cluster/"
)

var seededClusters = []string{"blue", "green"}

// Seed returns a new account in a region. Only Home has a hosted zone.
func Seed(s Scope) *World {
	w := (&World{Scope: s, Quotas: DefaultQuotas}).Fork()
	w.Certificates = []string{s.Certificate(), s.SecondCertificate()}
	w.AddVPC(s.VPC())
	if s == Home {
		w.AddZone(ZoneID, Zone, "")
	}
	for i, zone := range s.availabilityZones() {
		w.AddSubnet(Subnet{
			ID: s.PublicSubnets()[i], Zone: zone, CIDR: fmt.Sprintf("10.0.%d.0/24", i), Public: true,
			Tags: map[string]string{"kubernetes.io/role/elb": "1"},
		})
		w.AddSubnet(Subnet{
			ID: s.PrivateSubnets()[i], Zone: zone, CIDR: fmt.Sprintf("10.0.%d.0/20", 16*(i+1)),
			Tags: map[string]string{"kubernetes.io/role/internal-elb": "1"},
		})
	}
	w.AddGroup(Group{ID: s.OfficeGroup(), Name: "office", Description: "The office network, kept by another team", Rules: []Rule{
		{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "203.0.113.0/24"},
		{Protocol: "tcp", FromPort: 443, ToPort: 443, CIDR: "203.0.113.0/24"},
	}})
	for _, cluster := range seededClusters {
		for i, id := range s.Nodes(cluster) {
			w.AddNode(id, cluster, i)
		}
	}
	return w
}

// Cluster returns the name of the cluster that the instance is tagged for.
func (i *Instance) Cluster() string {
	for key := range i.Tags {
		if name, ok := strings.CutPrefix(key, clusterTagPrefix); ok {
			return name
		}
	}
	return i.Tags["KubernetesCluster"]
}

// AddVPC adds a VPC with an internet gateway and a default group.
func (w *World) AddVPC(id string) string {
	group := StableID("sg", "default/"+id)
	w.AddGroup(Group{
		ID: group, Name: "default", Description: "default VPC security group", VPC: id,
		Rules: []Rule{{Protocol: AllProtocols, Group: group}},
	})
	w.VPCs[id] = &Network{ID: id, CIDR: "10.0.0.0/16", InternetGateway: StableID("igw", id), DefaultGroup: group}
	return id
}

// AddSubnet adds a subnet, filling in what it leaves out.
func (w *World) AddSubnet(s Subnet) string {
	s.ID = cmp.Or(s.ID, w.NewID("subnet"))
	s.VPC = cmp.Or(s.VPC, w.VPC())
	s.Zone = cmp.Or(s.Zone, w.availabilityZones()[0])
	s.CIDR = cmp.Or(s.CIDR, fmt.Sprintf("10.0.%d.0/24", 64+len(w.Subnets)%192))
	s.FreeAddresses = cmp.Or(s.FreeAddresses, 250)
	w.Subnets[s.ID] = s.Clone()
	return s.ID
}

// AddGroup adds a security group, filling in what it leaves out.
func (w *World) AddGroup(g Group) string {
	g.ID = cmp.Or(g.ID, w.NewID("sg"))
	g.VPC = cmp.Or(g.VPC, w.VPC())
	g.Name = cmp.Or(g.Name, "group-"+g.ID)
	g.Description = cmp.Or(g.Description, g.Name)
	w.Groups[g.ID] = g.Clone()
	return g.ID
}

// AddInstance adds an instance, filling in what it leaves out.
func (w *World) AddInstance(i Instance) string {
	i.ID = cmp.Or(i.ID, w.NewID("i"))
	i.State = cmp.Or(i.State, Running)
	if i.Subnet == "" && cmp.Or(i.VPC, w.VPC()) == w.VPC() {
		i.Subnet = w.id("subnet", "private/"+cmp.Or(i.Zone, w.availabilityZones()[0]))
	}
	if w.Subnets[i.Subnet] == nil {
		i.Subnet = w.AddSubnet(Subnet{ID: i.Subnet, VPC: i.VPC, Zone: i.Zone})
	}
	subnet := w.Subnets[i.Subnet]
	i.VPC, i.Zone = subnet.VPC, subnet.Zone
	i.PrivateIP = cmp.Or(i.PrivateIP, subnet.Host(10+len(w.Instances)).String())
	w.Instances[i.ID] = i.Clone()
	return i.ID
}

// AddNode adds an instance to a cluster; n picks its zone, in rotation. A
// cluster's first node brings its node group.
func (w *World) AddNode(id, cluster string, n int) string {
	tags := map[string]string{clusterTagPrefix + cluster: "owned"}
	group := w.NodeGroup(cluster)
	if w.Groups[group] == nil {
		w.AddGroup(Group{ID: group, Name: cluster + "-nodes", Tags: tags})
	}
	zones := w.availabilityZones()
	return w.AddInstance(Instance{ID: id, Zone: zones[n%len(zones)], Groups: []string{group}, Tags: tags})
}

// AddCertificate adds an ACM certificate and returns its ARN.
func (w *World) AddCertificate(names []string) string {
	sum := sha256.Sum256([]byte(w.NewID("certificate")))
	arn := w.ARN("acm", fmt.Sprintf("certificate/%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
	w.Certificates = append(w.Certificates, arn)
	if len(names) > 0 {
		w.CertificateNames[arn] = strings.Fields(strings.ToLower(strings.Join(names, " ")))
	}
	return arn
}

// NamesOf returns the host names that a certificate covers.
func (w *World) NamesOf(arn string) []string {
	if names, ok := w.CertificateNames[arn]; ok {
		return names
	}
	return []string{"*." + Zone, Zone, "localhost"}
}

// AddElasticIP allocates an address and returns the allocation's id.
func (w *World) AddElasticIP() string {
	id, n := w.NewID("eipalloc"), len(w.ElasticIPs)+1
	w.ElasticIPs[id] = fmt.Sprintf("198.18.%d.%d", n/256, n%256)
	return id
}

// AddZone adds a hosted zone: a private one in a VPC or, with none, a public one.
func (w *World) AddZone(id, name, vpc string) string {
	const server = "ns.sandbox.invalid."
	id = cmp.Or(id, strings.ToUpper(strings.ReplaceAll(w.NewID("z"), "-", "")))
	z := &HostedZone{ID: id, Name: CanonicalName(name), Private: vpc != ""}
	if z.Private {
		z.VPCs = []string{vpc}
	}
	z.Put(Record{Name: z.Name, Type: "NS", TTL: 172800, Values: []string{server}})
	z.Put(Record{Name: z.Name, Type: "SOA", TTL: 900, Values: []string{server + " hostmaster.sandbox.invalid. 1 7200 900 1209600 86400"}})
	w.Zones[id] = z
	return id
}
