package sandbox

import (
	"fmt"
	"slices"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// The methods in this file do what others do to an account. They check no
// limits and are not logged as calls, but reads lag behind them as behind any
// write. They are for tests, so they panic on an unknown id or a failing disk.

// Edit changes the account by hand. change must not call the sandbox. An NLB,
// listener or target group gets the ARN, DNS name and defaults that it lacks.
func (sb *Sandbox) Edit(change func(*State)) {
	sb.update(func(w *world.World) {
		edited := w.Clone()
		change(&edited)
		w.State = edited.Clone() // change may have kept its argument
		w.Tidy()
	})
}

// AddInstances adds n running nodes to a cluster, which may be a new one,
// spread over the zones.
func (sb *Sandbox) AddInstances(cluster string, n int) (ids []string) {
	sb.update(func(w *world.World) {
		for range n {
			ids = append(ids, w.AddNode("", cluster, len(w.Instances)))
		}
	})
	return ids
}

// AddInstance adds an instance and returns its id. By default it is running in
// the private subnet of its Zone, or of the first zone, with no groups or tags.
func (sb *Sandbox) AddInstance(i Instance) string {
	return sb.add(func(w *world.World) string { return w.AddInstance(i) })
}

// SetInstanceState sets an instance's EC2 state, such as stopped or terminated.
// It stays registered with its ELBs.
func (sb *Sandbox) SetInstanceState(id, state string) {
	sb.editInstance(id, func(i *Instance) { i.State = state })
}

// SetInstanceHealthy makes an instance pass or fail health checks. ELBs act on
// that after their thresholds, or on SettleHealth.
func (sb *Sandbox) SetInstanceHealthy(id string, healthy bool) {
	sb.editInstance(id, func(i *Instance) { i.Unhealthy = !healthy })
}

// SetPortOpen closes or reopens a node port, to traffic and health checks alike.
func (sb *Sandbox) SetPortOpen(id string, port int32, open bool) {
	sb.editInstance(id, func(i *Instance) {
		i.ClosedPorts = slices.DeleteFunc(i.ClosedPorts, func(p int32) bool { return p == port })
		if !open {
			i.ClosedPorts = append(i.ClosedPorts, port)
		}
	})
}

// SettleHealth skips the time that load balancers need to warm up and to reach
// their health thresholds.
func (sb *Sandbox) SettleHealth() { sb.update(func(w *world.World) { w.HeedChecks(time.Now()) }) }

// AddVPC adds a VPC with an internet gateway and no subnets, and returns its id.
func (sb *Sandbox) AddVPC() string {
	return sb.add(func(w *world.World) string { return w.AddVPC(w.NewID("vpc")) })
}

// AddSubnet adds a subnet and returns its id. By default it is a private,
// untagged /24 in the first zone of the seeded VPC.
func (sb *Sandbox) AddSubnet(s Subnet) string {
	return sb.add(func(w *world.World) string { return w.AddSubnet(s) })
}

// AddGroup adds a security group, by default to the seeded VPC, and returns its id.
func (sb *Sandbox) AddGroup(g Group) string {
	return sb.add(func(w *world.World) string { return w.AddGroup(g) })
}

// AddPrefixList adds a managed prefix list and returns its id.
func (sb *Sandbox) AddPrefixList(cidrs ...string) string {
	return sb.add(func(w *world.World) string {
		id := w.NewID("pl")
		w.PrefixLists[id] = slices.Clone(cidrs)
		return id
	})
}

// AddCertificate adds an ACM certificate and returns its ARN.
func (sb *Sandbox) AddCertificate() string { return sb.AddCertificateFor() }

// AddCertificateFor is AddCertificate for a certificate that covers only some
// host names, so that SNI can tell it from others. They must lie within Zone
// for CertPool to trust it.
func (sb *Sandbox) AddCertificateFor(names ...string) string {
	return sb.add(func(w *world.World) string { return w.AddCertificate(names) })
}

// AddElasticIP allocates an Elastic IP and returns the allocation's id. One
// internet-facing NLB at a time can use it.
func (sb *Sandbox) AddElasticIP() string { return sb.add((*world.World).AddElasticIP) }

// AddZone adds a hosted zone and returns its id. A private one is attached to
// this sandbox's seeded VPC. Like all of Route 53, the zone is in the State of
// the account's first sandbox.
func (sb *Sandbox) AddZone(name string, private bool) string {
	var vpc string
	if private {
		vpc = sb.VPC()
	}
	return sb.route53().add(func(w *world.World) string { return w.AddZone("", name, vpc) })
}

// AttachZone attaches one of the account's private zones to a VPC of any sibling.
func (sb *Sandbox) AttachZone(zoneID, vpc string) {
	sb.route53().update(func(w *world.World) {
		mustHave(w.Zones, zoneID)
		z := world.Edit(w.Zones, zoneID)
		z.VPCs = world.Set(z.VPCs, []string{vpc})
	})
}

// AddRecord adds a record set to a zone, or replaces the one with its key.
func (sb *Sandbox) AddRecord(zoneID string, r Record) {
	r.Values = slices.Clone(r.Values)
	sb.route53().update(func(w *world.World) {
		mustHave(w.Zones, zoneID)
		world.Edit(w.Zones, zoneID).Put(r.Canonical())
	})
}

// SetQuotas changes the quotas that are not zero in q.
func (sb *Sandbox) SetQuotas(q Quotas) {
	sb.update(func(w *world.World) { w.Quotas = q.Or(w.Quotas) })
}

func (sb *Sandbox) route53() *Sandbox { return sb.family.firstIn(sb.Account()) }

func (sb *Sandbox) editInstance(id string, change func(*Instance)) {
	sb.update(func(w *world.World) {
		mustHave(w.Instances, id)
		change(world.Edit(w.Instances, id))
	})
}

func (sb *Sandbox) add(create func(*world.World) string) (id string) {
	sb.update(func(w *world.World) { id = create(w) })
	return id
}

func (sb *Sandbox) update(change func(*world.World)) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	next := sb.current().Fork()
	change(next)
	if err := sb.commit(next, time.Now()); err != nil {
		panic(err)
	}
}

func mustHave[R any](resources map[string]*R, id string) {
	if resources[id] == nil {
		panic(fmt.Sprintf("sandbox: nothing has the id %q", id))
	}
}
