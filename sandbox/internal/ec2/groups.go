package ec2

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// groupText is what the names and descriptions of groups and rules may hold.
var groupText = regexp.MustCompile(`^[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{1,255}$`)

type createGroupInput struct {
	GroupName        string
	GroupDescription string
	VpcID            string
	TagSpecification []struct {
		ResourceType string
		Tag          []tag
	}
}

type createGroupOutput struct {
	done
	GroupID string          `xml:"groupId"`
	Tags    wire.Items[tag] `xml:"tagSet,omitempty"`
}

func createGroup(tx *world.Tx, in createGroupInput) (out createGroupOutput, err error) {
	g := world.Group{Name: in.GroupName, Description: in.GroupDescription, VPC: in.VpcID, Tags: map[string]string{}}
	switch {
	case !groupText.MatchString(g.Name) || !groupText.MatchString(g.Description):
		return out, invalid("A group's name and description are 1 to 255 characters from a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*")
	case strings.HasPrefix(g.Name, "sg-"):
		return out, invalid("Group names may not be in the format sg-*.")
	case g.VPC == "":
		return out, wire.Errorf("VPCIdNotSpecified", "No default VPC for this user")
	case tx.VPCs[g.VPC] == nil:
		return out, vpcKind.missing(g.VPC)
	}
	for _, spec := range in.TagSpecification {
		if spec.ResourceType != "security-group" || len(spec.Tag) == 0 {
			return out, invalid("A tag specification needs the resource type security-group and at least one tag.")
		}
		if err := putTags(g.Tags, spec.Tag); err != nil {
			return out, err
		}
	}
	for _, other := range tx.Groups {
		if other.VPC == g.VPC && strings.EqualFold(other.Name, g.Name) {
			return out, wire.Errorf("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", g.Name, g.VPC)
		}
	}
	if len(tx.Groups) >= tx.Quotas.Groups {
		return out, wire.Errorf("SecurityGroupLimitExceeded", "The maximum number of security groups has been reached.")
	}
	return createGroupOutput{done{true}, tx.AddGroup(g), describeTags(g.Tags)}, nil
}

func findGroup(tx *world.Tx, id string) (*world.Group, error) {
	if tx.Groups[id] == nil || tx.Seen.Groups[id] == nil { // too young for reads is too young for writes
		return nil, groupKind.missing(id)
	}
	return tx.Groups[id], nil
}

func deleteGroup(tx *world.Tx, in struct{ GroupID string }) (done, error) {
	g, err := findGroup(tx, in.GroupID)
	switch {
	case err != nil:
		return done{}, err
	case g.Name == "default":
		return done{}, wire.Errorf("CannotDelete", "The default group %s cannot be deleted by a user", g.ID)
	case inUse(tx, g.ID):
		return done{}, wire.Errorf("DependencyViolation", "resource %s has a dependent object", g.ID)
	}
	delete(tx.Groups, g.ID)
	return done{true}, nil
}

func inUse(tx *world.Tx, id string) bool {
	for _, e := range tx.ELBs {
		if slices.Contains(e.Groups, id) {
			return true
		}
	}
	for _, n := range tx.NLBs {
		if slices.Contains(n.Groups, id) {
			return true
		}
	}
	for _, i := range tx.Instances {
		if i.State != world.Terminated && slices.Contains(i.Groups, id) {
			return true
		}
	}
	for _, g := range tx.Groups {
		if g.ID != id && slices.ContainsFunc(g.Rules, func(r world.Rule) bool { return r.Group == id }) {
			return true
		}
	}
	return tx.Now.Before(tx.Held[id])
}

var groupListing = listing[world.Group]{
	kind:    groupKind,
	maxPage: 1000,
	tags:    func(g *world.Group) map[string]string { return g.Tags },
	fields: map[string]func(*world.Group) []string{
		"group-id":   field(func(g *world.Group) string { return g.ID }),
		"group-name": field(func(g *world.Group) string { return g.Name }),
		"vpc-id":     field(func(g *world.Group) string { return g.VPC }),
		"ip-permission.group-id": func(g *world.Group) []string {
			return world.Without(wire.Map(g.Rules, func(r world.Rule) string { return r.Group }), []string{""})
		},
	},
}

type describeGroupsInput struct {
	query
	GroupID []string
}

type describeGroupsOutput struct {
	Groups wire.Items[groupDescription] `xml:"securityGroupInfo"`
	paged
}

type groupName struct {
	ID   string `xml:"groupId"`
	Name string `xml:"groupName"`
}

type groupDescription struct {
	groupName
	Owner       string                 `xml:"ownerId"`
	Description string                 `xml:"groupDescription"`
	VPC         string                 `xml:"vpcId"`
	Ingress     wire.Items[permission] `xml:"ipPermissions"`
	Egress      wire.Items[permission] `xml:"ipPermissionsEgress"`
	Tags        wire.Items[tag]        `xml:"tagSet,omitempty"`
}

func describeGroups(tx *world.Tx, in describeGroupsInput) (describeGroupsOutput, error) {
	groups, page, err := groupListing.list(tx, tx.Seen.Groups, in.GroupID, in.query)
	egress := merge(tx.Account, []world.Rule{{Protocol: world.AllProtocols, CIDR: "0.0.0.0/0"}})
	return describeGroupsOutput{wire.Map(groups, func(g *world.Group) groupDescription {
		return groupDescription{groupName{g.ID, g.Name}, tx.Account, g.Description, g.VPC, merge(tx.Account, g.Rules), egress, describeTags(g.Tags)}
	}), page}, err
}
