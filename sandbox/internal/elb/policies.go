package elb

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

var policyNamePattern = regexp.MustCompile(`^[a-zA-Z0-9-]+$`)

type policyAttribute struct{ AttributeName, AttributeValue string }

func predefinedPolicy(name string) world.Policy {
	return world.Policy{Type: world.TLSPolicyType, Attributes: map[string]string{world.TLSAttribute: name}}
}

type createPolicyInput struct {
	named
	PolicyName       string
	PolicyTypeName   string
	PolicyAttributes []policyAttribute
}

func (in createPolicyInput) parse() (world.Policy, error) {
	p := world.Policy{Type: in.PolicyTypeName, Attributes: map[string]string{}}
	for _, a := range in.PolicyAttributes {
		p.Attributes[a.AttributeName] = a.AttributeValue
	}
	if name := in.PolicyName; !policyNamePattern.MatchString(name) ||
		strings.HasPrefix(name, "ELBSecurityPolicy-") || strings.HasPrefix(name, "ELBSample-") {
		return p, lbapi.Invalid("PolicyName %q must be letters, digits and hyphens, and not begin with ELBSecurityPolicy- or ELBSample-.", name)
	}
	switch p.Type {
	case world.ProxyPolicyType:
		if on := p.Attributes[world.ProxyAttribute]; len(p.Attributes) != 1 || on != "true" && on != "false" {
			return p, lbapi.Misconfigured("%s takes one attribute, %s, as true or false.", p.Type, world.ProxyAttribute)
		}
	case world.TLSPolicyType:
		reference := p.Attributes[world.TLSAttribute]
		if _, ok := world.PredefinedTLSPolicies[reference]; !ok || len(p.Attributes) != 1 {
			return p, lbapi.Misconfigured("%s must be the only attribute and name a predefined policy; it is %q.", world.TLSAttribute, reference)
		}
	default:
		return p, wire.Errorf("PolicyTypeNotFound", "The sandbox has no policy type %q.", p.Type)
	}
	return p, nil
}

func createPolicy(_ *world.Tx, e *world.ELB, in createPolicyInput) (none wire.None, err error) {
	p, err := in.parse()
	if err != nil {
		return none, err
	}
	if existing, ok := e.Policies[in.PolicyName]; ok && !maps.Equal(existing.Attributes, p.Attributes) {
		return none, wire.Errorf("DuplicatePolicyName", "Policy %s already exists with other attributes.", in.PolicyName)
	}
	e.Policies[in.PolicyName] = p
	return none, nil
}

type deletePolicyInput struct {
	named
	PolicyName string
}

func deletePolicy(_ *world.Tx, e *world.ELB, in deletePolicyInput) (none wire.None, err error) {
	inUse := slices.Concat(world.Sorted(e.BackendPolicies)...)
	for _, l := range e.Listeners {
		inUse = append(inUse, l.Policies...)
	}
	if slices.Contains(inUse, in.PolicyName) {
		return none, lbapi.Misconfigured("Cannot delete policy %s while it is in use.", in.PolicyName)
	}
	delete(e.Policies, in.PolicyName)
	return none, nil
}

// checkPolicies admits at most one of the ELB's policies, of the wanted type.
func checkPolicies(e *world.ELB, names []string, policyType string) error {
	if names == nil {
		return lbapi.Invalid("PolicyNames is required; an empty list clears the policies.")
	}
	for _, name := range names {
		p, ok := e.Policies[name]
		if !ok {
			return policyNotFound(name)
		}
		if p.Type != policyType {
			return lbapi.Misconfigured("Policy %s of type %s cannot be set here.", name, p.Type)
		}
	}
	if len(names) > 1 {
		return lbapi.Misconfigured("A port can have only one policy of type %s.", policyType)
	}
	return nil
}

func policyNotFound(name string) error {
	return wire.Errorf("PolicyNotFound", "There is no policy with name %s", name)
}

type setListenerPoliciesInput struct {
	named
	LoadBalancerPort int32
	PolicyNames      []string
}

func setListenerPolicies(_ *world.Tx, e *world.ELB, in setListenerPoliciesInput) (none wire.None, err error) {
	l, err := findListener(e, in.LoadBalancerPort)
	if err := cmp.Or(err, checkPolicies(e, in.PolicyNames, world.TLSPolicyType)); err != nil {
		return none, err
	}
	if len(in.PolicyNames) > 0 && !world.Secure(l.Protocol) {
		return none, lbapi.Misconfigured("An SSL policy cannot be set on the %s listener on port %d.", l.Protocol, in.LoadBalancerPort)
	}
	l.Policies = world.Set(in.PolicyNames)
	e.Listeners[in.LoadBalancerPort] = l
	return none, nil
}

type setBackendPoliciesInput struct {
	named
	InstancePort int32
	PolicyNames  []string
}

func setBackendPolicies(_ *world.Tx, e *world.ELB, in setBackendPoliciesInput) (wire.None, error) {
	e.BackendPolicies[in.InstancePort] = in.PolicyNames
	if len(in.PolicyNames) == 0 {
		delete(e.BackendPolicies, in.InstancePort)
	}
	return wire.None{}, cmp.Or(lbapi.CheckPort("InstancePort", in.InstancePort), checkPolicies(e, in.PolicyNames, world.ProxyPolicyType))
}

type describePoliciesInput struct {
	named
	PolicyNames []string
}

type describePoliciesOutput struct {
	PolicyDescriptions wire.Members[policyDescription]
}

type policyDescription struct {
	PolicyName                  string
	PolicyTypeName              string
	PolicyAttributeDescriptions wire.Members[policyAttribute]
}

func describePolicies(tx *world.Tx, in describePoliciesInput) (out describePoliciesOutput, err error) {
	policies := map[string]world.Policy{}
	if in.LoadBalancerName == "" {
		for name := range world.PredefinedTLSPolicies {
			policies[name] = predefinedPolicy(name)
		}
	} else {
		e, err := find(tx.Seen, in.LoadBalancerName)
		if err != nil {
			return out, err
		}
		policies = e.Policies
	}
	if len(in.PolicyNames) == 0 {
		in.PolicyNames = world.Keys(policies)
	}
	for _, name := range in.PolicyNames {
		p, ok := policies[name]
		if !ok {
			return out, policyNotFound(name)
		}
		out.PolicyDescriptions = append(out.PolicyDescriptions, policyDescription{name, p.Type, describeAttributesOf(p)})
	}
	return out, nil
}

// describeAttributesOf spells out a TLS policy's versions, since AWS returns
// more attributes than it was given.
func describeAttributesOf(p world.Policy) []policyAttribute {
	var attributes []policyAttribute
	if oldest, ok := world.PredefinedTLSPolicies[p.Attributes[world.TLSAttribute]]; ok {
		for minor, name := range []string{"Protocol-TLSv1", "Protocol-TLSv1.1", "Protocol-TLSv1.2"} {
			attributes = append(attributes, policyAttribute{name, strconv.FormatBool(minor >= oldest)})
		}
	}
	for _, name := range world.Keys(p.Attributes) {
		attributes = append(attributes, policyAttribute{name, p.Attributes[name]})
	}
	return attributes
}
