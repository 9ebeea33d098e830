package cloud

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/lbaas-project/lbaas/lbengine/model"
)

// Zones reads the account's hosted zones.
func (c *Cloud) Zones(ctx context.Context) ([]model.Zone, error) {
	pages := route53.NewListHostedZonesPaginator(c.route53, &route53.ListHostedZonesInput{})
	zones, err := collect(ctx, pages, func(page *route53.ListHostedZonesOutput) []model.Zone {
		return model.Map(page.HostedZones, func(z types.HostedZone) model.Zone {
			return model.Zone{ID: path.Base(aws.ToString(z.Id)), Name: hostnameOf(z.Name), Private: deref(z.Config).PrivateZone}
		})
	})
	return zones, explain(err)
}

// AttachedVPCs returns those in which a private zone answers.
func (c *Cloud) AttachedVPCs(ctx context.Context, zoneID string) ([]string, error) {
	reply, err := c.route53.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &zoneID})
	return model.Map(deref(reply).VPCs, func(v types.VPC) string { return aws.ToString(v.VPCId) }), explain(err)
}

// Occupants reads a zone from the first of the names on, in Route 53's order,
// for as long as it takes to know all about that name. It returns what is at
// each of the names that it has passed, which in a small zone is all of them.
func (c *Cloud) Occupants(ctx context.Context, zoneID string, names []string) (map[string]model.Occupant, error) {
	first := slices.MinFunc(names, compareNames)
	input := &route53.ListResourceRecordSetsInput{HostedZoneId: &zoneID, StartRecordName: new(escape(first))}
	sets := map[string][]types.ResourceRecordSet{}
	for {
		page, err := c.route53.ListResourceRecordSets(ctx, input)
		if is("NoSuchHostedZone")(err) {
			page = &route53.ListResourceRecordSetsOutput{} // its records went with it
		} else if err != nil {
			return nil, explain(err)
		}
		for _, set := range page.ResourceRecordSets {
			sets[hostnameOf(set.Name)] = append(sets[hostnameOf(set.Name)], set)
		}
		passed := func(name string) bool {
			return !page.IsTruncated || compareNames(name, hostnameOf(page.NextRecordName)) < 0
		}
		if passed(first) {
			occupants := map[string]model.Occupant{}
			for _, name := range model.Filter(names, passed) {
				occupants[name] = occupantOf(sets[name])
			}
			return occupants, nil
		}
		input.StartRecordName, input.StartRecordType, input.StartRecordIdentifier = page.NextRecordName, page.NextRecordType, page.NextRecordIdentifier
	}
}

// AliasesTo finds the aliases to an ELB by reading every zone in full.
func (c *Cloud) AliasesTo(ctx context.Context, elb model.ELB) ([]model.RecordName, error) {
	zones, err := c.Zones(ctx)
	if err != nil {
		return nil, err
	}
	var names []model.RecordName
	for _, zone := range zones {
		pages := route53.NewListResourceRecordSetsPaginator(c.route53, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone.ID})
		sets, err := collect(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
			return model.Filter(page.ResourceRecordSets, func(set types.ResourceRecordSet) bool {
				return isAlias(set) && model.Occupant{Alias: aliasOf(set)}.PointsAt(elb)
			})
		})
		if err != nil {
			return nil, explain(err)
		}
		for _, set := range sets {
			names = append(names, model.RecordName{ZoneID: zone.ID, Name: hostnameOf(set.Name)})
		}
	}
	return names, nil
}

func occupantOf(sets []types.ResourceRecordSet) (o model.Occupant) {
	for _, set := range sets {
		switch {
		case set.Type == types.RRTypeNs:
			// The apex, which has the SOA, lists the zone's own name servers.
			o.Delegated = !slices.ContainsFunc(sets, func(set types.ResourceRecordSet) bool { return set.Type == types.RRTypeSoa })
		case isAlias(set):
			o = model.SetAlias{New: aliasOf(set)}.After(o)
		case set.Type == types.RRTypeA, set.Type == types.RRTypeAaaa, set.Type == types.RRTypeCname:
			o.Other = "a record of type " + string(set.Type)
		}
	}
	return o
}

// isAlias reports whether a record is of a form that lbaas writes.
func isAlias(set types.ResourceRecordSet) bool {
	return set.Type == types.RRTypeA && set.AliasTarget != nil && (set.SetIdentifier == nil || set.Weight != nil || set.Region != "")
}

func aliasOf(set types.ResourceRecordSet) model.Alias {
	target := set.AliasTarget
	alias := model.Alias{
		DNSName: aws.ToString(target.DNSName), ZoneID: aws.ToString(target.HostedZoneId), EvaluateHealth: target.EvaluateTargetHealth,
		Set: model.SetID(aws.ToString(set.SetIdentifier)), Region: string(set.Region), HealthCheck: aws.ToString(set.HealthCheckId),
	}
	if set.Weight != nil {
		alias.Routing = model.Routing{Policy: model.Weighted, Weight: int32(*set.Weight)}
	} else if set.Region != "" {
		alias.Routing.Policy = model.Latency
	}
	return alias
}

func recordOf(name string, alias model.Alias) *types.ResourceRecordSet {
	set := &types.ResourceRecordSet{
		Name:          &name,
		Type:          types.RRTypeA,
		AliasTarget:   &types.AliasTarget{DNSName: &alias.DNSName, HostedZoneId: &alias.ZoneID, EvaluateTargetHealth: alias.EvaluateHealth},
		SetIdentifier: unlessEmpty(string(alias.Set)),
		HealthCheckId: unlessEmpty(alias.HealthCheck),
		Region:        types.ResourceRecordSetRegion(alias.Region),
	}
	if alias.Routing.Policy == model.Weighted {
		set.Weight = new(int64(alias.Routing.Weight))
	}
	return set
}

// SetAliases makes changes to one zone, all or none. It never uses UPSERT, which
// would overwrite a record that someone else has just made.
func (c *Cloud) SetAliases(ctx context.Context, zoneID string, swaps []model.SetAlias) error {
	var changes []types.Change
	add := func(action types.ChangeAction, name string, alias model.Alias) {
		if alias != (model.Alias{}) {
			changes = append(changes, types.Change{Action: action, ResourceRecordSet: recordOf(name, alias)})
		}
	}
	for _, swap := range swaps {
		for _, old := range slices.Concat(swap.Copies, []model.Alias{swap.Old}) {
			add(types.ChangeActionDelete, swap.Name, old)
		}
		add(types.ChangeActionCreate, swap.Name, swap.New)
	}
	return explain(errOf(c.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zoneID, ChangeBatch: &types.ChangeBatch{Changes: changes},
	})))
}

// Route 53 lists a wildcard as an octal escape, and sorts it as one.
const escapedStar = `\052`

func escape(hostname string) string { return strings.ReplaceAll(hostname, "*", escapedStar) }

func hostnameOf(listed *string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(aws.ToString(listed)), "."), escapedStar, "*")
}

// compareNames orders names as Route 53 lists them: by their labels in reverse,
// each followed by a dot.
func compareNames(a, b string) int {
	key := func(name string) string {
		labels := strings.Split(escape(name), ".")
		slices.Reverse(labels)
		return strings.Join(labels, ".") + "."
	}
	return strings.Compare(key(a), key(b))
}
