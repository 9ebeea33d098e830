package dns

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// catalog is one reading of the list of zones.
type catalog struct {
	zones    []model.Zone
	attached map[string][]string // the VPCs of the private zones asked about so far
	rechecks int64               // how many it answers
}

// place finds the slots of an LB's hostnames. Before it gives up on one it
// makes sure that the list of zones was read since the last Recheck.
func (z *Zones) place(ctx context.Context, want model.Desired) (slots []model.Slot, problems model.Problems, err error) {
	for _, again := range []bool{false, true} {
		slots, problems = nil, nil
		for _, hostname := range want.Hostnames {
			zones, err := z.zonesOf(ctx, want.Scope.VPC, hostname, again)
			if err != nil {
				return nil, nil, err
			}
			found, cause, err := z.choose(ctx, hostname, want.Internal, zones)
			if err != nil {
				return nil, nil, err
			}
			if cause != "" {
				problems = append(problems, model.Problem{Kind: model.Conflict, Subject: model.HostnameSubject(hostname), Message: cause, Hostname: hostname})
			}
			slots = append(slots, found...)
		}
		if problems == nil {
			break
		}
	}
	return slots, problems, nil
}

// choose returns a hostname's slots, or why it has none. In the VPC a private
// zone hides the public one, so a public name needs a copy there.
func (z *Zones) choose(ctx context.Context, hostname string, internal bool, zones []model.Zone) (slots []model.Slot, cause string, err error) {
	private, public := closest(zones, true), closest(zones, false)
	homes := public
	if internal && private != nil {
		homes = private
	}
	switch {
	case homes == nil && private != nil:
		return nil, "only a private hosted zone covers it, and the load balancer is internet-facing; make a public zone, or an internal load balancer", nil
	case homes == nil:
		return nil, "no hosted zone of the account covers it; make one, or choose another name", nil
	case len(homes) > 1:
		return nil, fmt.Sprintf("hosted zones %s and %s are both named %s; delete the one that is not in use", homes[0].ID, homes[1].ID, homes[0].Name), nil
	}
	if cut, err := z.delegation(ctx, homes[0], hostname); err != nil || cut != "" {
		return nil, fmt.Sprintf("%s is delegated to name servers outside the account, so a record in %s would not resolve; make the record there", cut, homes[0].Name), err
	}
	slots = []model.Slot{{RecordName: model.RecordName{ZoneID: homes[0].ID, Name: hostname}, Wanted: true, Private: homes[0].Private}}
	if !internal && private != nil {
		slots = append(slots, model.Slot{RecordName: model.RecordName{ZoneID: private[0].ID, Name: hostname}, Wanted: true, Copy: true})
	}
	return slots, "", nil
}

// closest returns the private or the public zones with the longest name.
func closest(zones []model.Zone, private bool) []model.Zone {
	zones = model.Filter(zones, func(zone model.Zone) bool { return zone.Private == private })
	return model.Filter(zones, func(zone model.Zone) bool {
		return !slices.ContainsFunc(zones, func(other model.Zone) bool { return len(other.Name) > len(zone.Name) })
	})
}

// delegation returns the name, from the hostname up to its zone, that has name
// servers of its own.
func (z *Zones) delegation(ctx context.Context, home model.Zone, hostname string) (string, error) {
	var path []string
	for name := hostname; name != home.Name; _, name, _ = strings.Cut(name, ".") {
		path = append(path, name)
	}
	occupants, err := z.zone(home.ID).occupants(ctx, path)
	for _, name := range path {
		if occupants[name].Delegated {
			return name, nil
		}
	}
	return "", err
}

// zonesOf returns the zones that cover a hostname: the public ones, and the
// private ones that answer in the VPC.
func (z *Zones) zonesOf(ctx context.Context, vpc, hostname string, current bool) ([]model.Zone, error) {
	if err := z.cataloging.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer z.cataloging.Release(1)
	z.needed.Store(true)
	if z.catalog == nil || current && z.catalog.rechecks < z.rechecks.Load() {
		read, err := z.readCatalog(ctx)
		if err != nil {
			return nil, err
		}
		z.catalog = read
	}
	var covering []model.Zone
	for _, zone := range z.catalog.zones {
		if !model.InDomain(hostname, zone.Name) {
			continue
		}
		if _, asked := z.catalog.attached[zone.ID]; zone.Private && !asked {
			attached, err := z.cloud.AttachedVPCs(ctx, zone.ID)
			if err != nil {
				return nil, err
			}
			z.catalog.attached[zone.ID] = attached
		}
		if !zone.Private || slices.Contains(z.catalog.attached[zone.ID], vpc) {
			covering = append(covering, zone)
		}
	}
	return covering, nil
}

// refreshCatalog reads outside the lock, so that callers do not wait for it.
func (z *Zones) refreshCatalog(ctx context.Context) error {
	if !z.needed.Load() {
		return nil
	}
	read, err := z.readCatalog(ctx)
	if err != nil {
		return err
	}
	if err := z.cataloging.Acquire(ctx, 1); err != nil {
		return err
	}
	defer z.cataloging.Release(1)
	z.catalog = read
	return nil
}

func (z *Zones) readCatalog(ctx context.Context) (*catalog, error) {
	rechecks := z.rechecks.Load()
	zones, err := z.cloud.Zones(ctx)
	return &catalog{zones: zones, attached: map[string][]string{}, rechecks: rechecks}, err
}
