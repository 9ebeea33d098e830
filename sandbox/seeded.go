package sandbox

// These methods give, for any sibling, what the constants and functions of the
// same names give for the first sandbox.

// Account returns the id of the sandbox's account.
func (sb *Sandbox) Account() string { return sb.scope.Account }

// Region returns the sandbox's region.
func (sb *Sandbox) Region() string { return sb.scope.Region }

// VPC returns the id of the seeded VPC.
func (sb *Sandbox) VPC() string { return sb.scope.VPC() }

// Certificate returns the ARN of a seeded certificate.
func (sb *Sandbox) Certificate() string { return sb.scope.Certificate() }

// SecondCertificate returns the ARN of the other.
func (sb *Sandbox) SecondCertificate() string { return sb.scope.SecondCertificate() }

// OfficeGroup returns the id of another team's group.
func (sb *Sandbox) OfficeGroup() string { return sb.scope.OfficeGroup() }

// ELBZoneID returns the hosted zone that an alias to a Classic ELB here must name.
func (sb *Sandbox) ELBZoneID() string { return sb.scope.ELBZoneID() }

// NLBZoneID returns the same for an NLB.
func (sb *Sandbox) NLBZoneID() string { return sb.scope.NLBZoneID() }

// Nodes returns the seeded instances of cluster blue or green, one per zone.
func (sb *Sandbox) Nodes(cluster string) []string { return sb.scope.Nodes(cluster) }

// NodeGroup returns the security group of a cluster's nodes.
func (sb *Sandbox) NodeGroup(cluster string) string { return sb.scope.NodeGroup(cluster) }

// PublicSubnets returns the seeded public subnets, by zone.
func (sb *Sandbox) PublicSubnets() []string { return sb.scope.PublicSubnets() }

// PrivateSubnets returns the seeded private subnets, by zone.
func (sb *Sandbox) PrivateSubnets() []string { return sb.scope.PrivateSubnets() }
