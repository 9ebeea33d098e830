package world

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// The names in a new account. Package sandbox describes them.
const (
	Account           = "123456789012"
	Region            = "us-east-1"
	ELBZoneID         = "Z35SXDOTRQ7X7K"
	ELBDomain         = Region + ".elb.amazonaws.com"
	VPC               = "vpc-0123456789abcdef0"
	Certificate       = certificatePrefix + "11111111-1111-4111-8111-111111111111"
	SecondCertificate = certificatePrefix + "22222222-2222-4222-8222-222222222222"
	Zone              = "example.com"
	ZoneID            = "Z0123456789ABCDEFGHIJ"
	OfficeGroup       = "sg-0123456789abcdef0"

	certificatePrefix = "arn:aws:acm:" + Region + ":" + Account + ":certificate/"
	clusterTagPrefix  = "kubernetes.io/cluster/"
)

var (
	availabilityZones = []string{Region + "a", Region + "b", Region + "c"}
	seededClusters    = []string{"blue", "green"}
)

// Seed returns a new account.
func Seed() *World {
	w := new(World).Fork()
	w.Quotas = Quotas{ELBs: 20, ListenersPerELB: 100, InstancesPerELB: 1000, Groups: 2500, RulesPerGroup: 60, RecordsPerZone: 10000}
	w.Certificates = []string{Certificate, SecondCertificate}
	w.AddVPC(VPC)
	w.AddZone(ZoneID, Zone, false)
	for i, zone := range availabilityZones {
		w.AddSubnet(Subnet{
			ID: PublicSubnets()[i], Zone: zone, CIDR: fmt.Sprintf("10.0.%d.0/24", i), Public: true,
			Tags: map[string]string{"kubernetes.io/role/elb": "1"},
		})
		w.AddSubnet(Subnet{
			ID: PrivateSubnets()[i], Zone: zone, CIDR: fmt.Sprintf("10.0.%d.0/20", 16*(i+1)),
			Tags: map[string]string{"kubernetes.io/role/internal-elb": "1"},
		})
	}
	w.AddGroup(Group{ID: OfficeGroup, Name: "office", Description: "The office network, kept by another team", Rules: []Rule{
		{Protocol: "tcp", FromPort: 80, ToPort: 80, CIDR: "203.0.113.0/24"},
		{Protocol: "tcp", FromPort: 443, ToPort: 443, CIDR: "203.0.113.0/24"},
	}})
	for _, cluster := range seededClusters {
		for i, id := range Nodes(cluster) {
			w.AddNode(id, cluster, i)
		}
	}
	return w
}

// Nodes returns the ids of a seeded cluster's instances, by zone.
func Nodes(cluster string) []string {
	if !slices.Contains(seededClusters, cluster) {
		return nil
	}
	return perZone("i", cluster)
}

// NodeGroup returns the id of the group that a cluster's nodes are in.
func NodeGroup(cluster string) string { return StableID("sg", "nodes/"+cluster) }

// PublicSubnets returns the ids of the seeded public subnets, by zone.
func PublicSubnets() []string { return perZone("subnet", "public") }

// PrivateSubnets returns the ids of the seeded private subnets, by zone.
func PrivateSubnets() []string { return perZone("subnet", "private") }

func perZone(kind, name string) []string {
	var ids []string
	for _, zone := range availabilityZones {
		ids = append(ids, StableID(kind, name+"/"+zone))
	}
	return ids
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
	s.VPC = cmp.Or(s.VPC, VPC)
	s.Zone = cmp.Or(s.Zone, availabilityZones[0])
	s.CIDR = cmp.Or(s.CIDR, fmt.Sprintf("10.0.%d.0/24", 64+len(w.Subnets)%192))
	s.FreeAddresses = cmp.Or(s.FreeAddresses, 250)
	w.Subnets[s.ID] = s.Clone()
	return s.ID
}

// AddGroup adds a security group, filling in what it leaves out.
func (w *World) AddGroup(g Group) string {
	g.ID = cmp.Or(g.ID, w.NewID("sg"))
	g.VPC = cmp.Or(g.VPC, VPC)
	g.Name = cmp.Or(g.Name, "group-"+g.ID)
	g.Description = cmp.Or(g.Description, g.Name)
	w.Groups[g.ID] = g.Clone()
	return g.ID
}

// AddInstance adds an instance, filling in what it leaves out.
func (w *World) AddInstance(i Instance) string {
	i.ID = cmp.Or(i.ID, w.NewID("i"))
	i.State = cmp.Or(i.State, Running)
	if i.Subnet == "" && cmp.Or(i.VPC, VPC) == VPC {
		i.Subnet = StableID("subnet", "private/"+cmp.Or(i.Zone, availabilityZones[0]))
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
	group := NodeGroup(cluster)
	if w.Groups[group] == nil {
		w.AddGroup(Group{ID: group, Name: cluster + "-nodes", Tags: tags})
	}
	return w.AddInstance(Instance{ID: id, Zone: availabilityZones[n%len(availabilityZones)], Groups: []string{group}, Tags: tags})
}

// AddCertificate adds an ACM certificate and returns its ARN.
func (w *World) AddCertificate() string {
	sum := sha256.Sum256([]byte(w.NewID("certificate")))
	arn := fmt.Sprintf("%s%x-%x-%x-%x-%x", certificatePrefix, sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	w.Certificates = append(w.Certificates, arn)
	return arn
}

// AddZone adds a hosted zone; a private one is attached to the seeded VPC.
func (w *World) AddZone(id, name string, private bool) string {
	const server = "ns.sandbox.invalid."
	id = cmp.Or(id, strings.ToUpper(strings.ReplaceAll(w.NewID("z"), "-", "")))
	z := &HostedZone{ID: id, Name: CanonicalName(name), Private: private}
	if private {
		z.VPCs = []string{VPC}
	}
	z.Put(Record{Name: z.Name, Type: "NS", TTL: 172800, Values: []string{server}})
	z.Put(Record{Name: z.Name, Type: "SOA", TTL: 900, Values: []string{server + " hostmaster.sandbox.invalid. 1 7200 900 1209600 86400"}})
	w.Zones[id] = z
	return id
}
