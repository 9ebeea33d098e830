package route53

import (
	"encoding/xml"
	"slices"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var recordTypes = []string{"A", "AAAA", "CAA", "CNAME", "DS", "HTTPS", "MX", "NAPTR", "NS", "PTR", "SOA", "SPF", "SRV", "SSHFP", "SVCB", "TLSA", "TXT"}

type recordSet struct {
	Name            string
	Type            string
	SetIdentifier   string `xml:",omitempty"`
	Weight          *int64
	Region          string `xml:",omitempty"`
	TTL             *int64
	ResourceRecords *resourceRecords
	AliasTarget     *aliasTarget
	HealthCheckID   string `xml:"HealthCheckId,omitempty"`
	// Unsupported catches the other routing policies.
	Unsupported []struct{ XMLName xml.Name } `xml:",any"`
}

type resourceRecords struct{ ResourceRecord []resourceRecord }

type resourceRecord struct{ Value string }

type aliasTarget struct {
	HostedZoneID         string `xml:"HostedZoneId"`
	DNSName              string
	EvaluateTargetHealth bool
}

func describeRecord(r world.Record) recordSet {
	set := recordSet{Name: r.Name, Type: r.Type, SetIdentifier: r.SetIdentifier, Region: r.Region, HealthCheckID: r.HealthCheck}
	if r.Routing() == world.Weighted {
		set.Weight = &r.Weight
	}
	if r.IsAlias() {
		set.AliasTarget = &aliasTarget{r.Alias.ZoneID, r.Alias.DNSName, r.Alias.EvaluateTargetHealth}
		return set
	}
	set.TTL = &r.TTL
	set.ResourceRecords = &resourceRecords{wire.Map(r.Values, func(v string) resourceRecord { return resourceRecord{v} })}
	return set
}

// parse returns the record set in its stored form.
func (set recordSet) parse() (world.Record, error) {
	r := world.Record{Name: world.CanonicalName(set.Name), Type: set.Type, SetIdentifier: set.SetIdentifier, Region: set.Region, HealthCheck: set.HealthCheckID}
	if set.ResourceRecords != nil {
		r.Values = wire.Map(set.ResourceRecords.ResourceRecord, func(rr resourceRecord) string { return rr.Value })
	}
	switch alias := set.AliasTarget; {
	case len(set.Unsupported) > 0:
		return r, invalid("The sandbox does not support %s in a record set.", set.Unsupported[0].XMLName.Local)
	case !slices.Contains(recordTypes, r.Type):
		return r, invalid("Invalid record type %q", r.Type)
	case set.Weight != nil && r.Region != "":
		return r, invalid("Invalid request: Expected exactly one of [Weight, Region], but found more than one")
	case r.Region != "" && !slices.Contains(world.Regions(), r.Region):
		return r, invalid("Invalid Region %q: the sandbox knows %v", r.Region, world.Regions())
	case (set.Weight == nil && r.Region == "") != (r.SetIdentifier == "") || len(r.SetIdentifier) > 128:
		return r, invalid("Invalid request: a SetIdentifier of 1 to 128 characters goes with a Weight or a Region")
	case alias != nil && set.TTL == nil && set.ResourceRecords == nil:
		r.Alias = world.Alias{DNSName: world.CanonicalName(alias.DNSName), ZoneID: alias.HostedZoneID, EvaluateTargetHealth: alias.EvaluateTargetHealth}
	case alias == nil && set.TTL != nil && len(r.Values) > 0:
		r.TTL = *set.TTL
	default:
		return r, invalid("Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords]] for %s", r.Name)
	}
	if set.Weight != nil {
		r.Weight = *set.Weight
	}
	if r.Weight < 0 || r.Weight > 255 || r.TTL < 0 {
		return r, invalid("Weight must be from 0 to 255, and TTL cannot be negative")
	}
	return r, nil
}

type listRecordsInput struct {
	ID, Name, Type, Identifier string
	MaxItems                   *int
}

type listRecordsOutput struct {
	Sets                 []recordSet `xml:"ResourceRecordSets>ResourceRecordSet"`
	IsTruncated          bool
	NextRecordName       string `xml:",omitempty"`
	NextRecordType       string `xml:",omitempty"`
	NextRecordIdentifier string `xml:",omitempty"`
	MaxItems             int
}

func listRecords(tx *world.Tx, in listRecordsInput) (out listRecordsOutput, err error) {
	z, err := findZone(tx, in.ID)
	if err != nil {
		return out, err
	}
	if in.Type != "" && in.Name == "" || in.Identifier != "" && in.Type == "" {
		return out, invalid("A start type needs a start name, and a start identifier needs both.")
	}
	if out.MaxItems, err = pageSize(in.MaxItems, 300); err != nil {
		return out, err
	}
	start, _ := z.Search(world.Record{Name: world.CanonicalName(in.Name), Type: in.Type, SetIdentifier: in.Identifier})
	records, next := wire.Page(tx, z.Records[start:], out.MaxItems)
	out.Sets = wire.Map(records, describeRecord)
	if next != nil {
		out.IsTruncated, out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier = true, next.Name, next.Type, next.SetIdentifier
	}
	return out, nil
}
