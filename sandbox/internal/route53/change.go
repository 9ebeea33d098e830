package route53

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

const (
	maxBatchValues     = 1000
	maxBatchCharacters = 32000
)

type changeInput struct {
	ID      string
	Comment string `xml:"ChangeBatch>Comment"`
	Changes []struct {
		Action            string
		ResourceRecordSet recordSet
	} `xml:"ChangeBatch>Changes>Change"`
}

type changeOutput struct {
	ID          string    `xml:"ChangeInfo>Id"`
	Status      string    `xml:"ChangeInfo>Status"`
	SubmittedAt time.Time `xml:"ChangeInfo>SubmittedAt"`
}

type change struct {
	action string
	record world.Record
}

func (in changeInput) parse() ([]change, error) {
	if len(in.Changes) == 0 || len(in.Comment) > 256 {
		return nil, invalid("A batch needs at least one change, and its comment has at most 256 characters.")
	}
	var changes []change
	var values, characters int
	for _, c := range in.Changes {
		cost, ok := map[string]int{"CREATE": 1, "DELETE": 1, "UPSERT": 2}[c.Action]
		if !ok {
			return nil, invalid("Invalid action %q", c.Action)
		}
		r, err := c.ResourceRecordSet.parse()
		if err != nil {
			return nil, err
		}
		values += cost * max(1, len(r.Values))
		characters += cost * len(strings.Join(r.Values, ""))
		changes = append(changes, change{c.Action, r})
	}
	if values > maxBatchValues || characters > maxBatchCharacters {
		return nil, refuse(fmt.Sprintf("A batch is limited to %d records and %d characters of values", maxBatchValues, maxBatchCharacters))
	}
	return changes, nil
}

func changeRecords(tx *world.Tx, in changeInput) (out changeOutput, err error) {
	if _, err := findZone(tx, in.ID); err != nil {
		return out, err
	}
	changes, err := in.parse()
	if err != nil {
		return out, err
	}
	z := world.Edit(tx.Zones, in.ID)
	var faults []string
	done := map[string]bool{}
	for _, c := range changes {
		key := fmt.Sprint(c.action == "DELETE", spell(c.record))
		if done[key] {
			faults = append(faults, "The request contains an invalid set of changes for a resource record set "+spell(c.record))
		} else if fault := c.apply(z); fault != "" {
			faults = append(faults, fault)
		}
		done[key] = true
	}
	if len(z.Records) > tx.Quotas.RecordsPerZone {
		faults = append(faults, fmt.Sprintf("The limit of %d records in the zone would be exceeded", tx.Quotas.RecordsPerZone))
	}
	if len(faults) > 0 {
		return out, refuse(faults...)
	}
	id := strings.ToUpper(strings.ReplaceAll(tx.NewID("c"), "-", ""))
	return changeOutput{"/change/" + id, "PENDING", tx.Now.UTC().Truncate(time.Millisecond)}, nil
}

// refuse uses both of AWS's forms for a refused batch, so that a caller which
// reads only one of them is found out.
func refuse(faults ...string) error {
	err := wire.Errorf("InvalidChangeBatch", "[%s]", strings.Join(faults, ", "))
	if len(faults) > 1 {
		err.Faults = faults
	}
	return err
}

// apply makes the change, or returns what is wrong with it.
func (c change) apply(z *world.HostedZone) (fault string) {
	r := c.record
	i, exists := z.Search(r)
	switch {
	case c.action == "CREATE" && exists:
		return "Tried to create resource record set " + spell(r) + " but it already exists"
	case c.action != "DELETE":
		if fault = objection(z, r); fault == "" {
			z.Put(r)
		}
		return fault
	case !exists:
		return "Tried to delete resource record set " + spell(r) + " but it was not found"
	case !sameValues(z.Records[i], r):
		return "Tried to delete resource record set " + spell(r) + " but the values provided do not match the current values"
	case r.Name == z.Name && (r.Type == "SOA" || r.Type == "NS"):
		return "A HostedZone must contain its " + r.Type + " record"
	}
	z.Records = slices.Delete(z.Records, i, i+1)
	return ""
}

func sameValues(a, b world.Record) bool {
	return a.Alias == b.Alias && a.TTL == b.TTL && a.Weight == b.Weight && a.Region == b.Region &&
		a.HealthCheck == b.HealthCheck && slices.Equal(world.Set(a.Values), world.Set(b.Values))
}

func spell(r world.Record) string {
	if r.SetIdentifier != "" {
		return fmt.Sprintf("[name='%s', type='%s', set-identifier='%s']", r.Name, r.Type, r.SetIdentifier)
	}
	return fmt.Sprintf("[name='%s', type='%s']", r.Name, r.Type)
}
