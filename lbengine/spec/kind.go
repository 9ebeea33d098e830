package spec

import (
	"strings"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
)

const (
	classicType = lbaasv1.LBType_LB_TYPE_CLASSIC
	nlbType     = lbaasv1.LBType_LB_TYPE_NLB

	noPodTargets = "asks for pod IP targets, and lbaas knows only nodes, as it never sees a cluster's endpoints; "
)

// Existing is the load balancer that a claim's Service has already.
type Existing struct {
	NLB, Internal bool
	Adopted       bool // it is, or was, cloud-provider-aws's
}

// Doubtful reports whether a claim's kind depends on what its Service has already.
// `type: external` may only tell cloud-provider-aws to let go, and that controller
// takes all but an exact `nlb` for Classic.
func Doubtful(req *lbaasv1.EnsureLBRequest) bool {
	written := req.GetAnnotations()[keyType]
	return written != "nlb" && written != "classic" && written+req.GetAnnotations()[keyTargetType] != ""
}

// kind settles c.nlb and c.internalByDefault, on which much else depends.
func (c *compiler) kind(existing *Existing) {
	at, written := c.at(keyType), strings.TrimSpace(c.req.GetAnnotations()[keyType])
	targets := keyword(c.req.GetAnnotations()[keyTargetType])
	switch targets {
	case "", "instance":
	case "ip":
		c.at(keyTargetType).errorf(noPodTargets + "write instance")
	default:
		c.at(keyTargetType).errorf("%q is not a target type; write instance", clip(targets))
	}

	var annotated lbaasv1.LBType
	switch name := keyword(written); {
	case name == "nlb-ip":
		at.errorf("%q "+noPodTargets+"write nlb", written)
		annotated = nlbType
	case name == "nlb":
		annotated = nlbType
	case name == "classic":
		annotated = classicType
	case name == "external" && targets == "" && existing != nil:
		c.nlb, c.internalByDefault = existing.NLB, existing.Internal
	case name == "external", targets != "":
		// This is aws-load-balancer-controller's spelling, and so is the default.
		annotated, c.internalByDefault = nlbType, true
	case name != "":
		at.warnf("%q is not a known type, so the default, Classic, holds; write nlb or classic", clip(written))
	}
	asked := agree(read(c.at(string(fieldType)), c.typed.GetType(), lbType), read(at, annotated, asIs))
	switch {
	case !asked.given():
	case existing != nil && existing.Adopted && existing.NLB != (asked.value == nlbType):
		asked.warnf("reads as %s, but cloud-provider-aws made %s, which stays", model.KindName(!existing.NLB), model.KindName(existing.NLB))
		c.nlb, c.internalByDefault = existing.NLB, existing.Internal
	default:
		c.nlb = asked.value == nlbType
	}
}

func lbType(at origin, t lbaasv1.LBType) lbaasv1.LBType {
	if t != classicType && t != nlbType {
		at.errorf("%d is not a type; use LB_TYPE_CLASSIC or LB_TYPE_NLB", t)
		return lbaasv1.LBType_LB_TYPE_UNSPECIFIED
	}
	return t
}

// internal refuses to guess the scheme where the two controllers' defaults differ.
func (c *compiler) internal() bool {
	scheme := merge(c, fieldInternal, optional(c.typed).Internal, c.annotated.Internal, asIs)
	for _, key := range []string{keyTargetType, keyPrivateAddresses} {
		if value := keyword(c.req.GetAnnotations()[key]); !scheme.given() && !c.internalByDefault && value != "" && value != "ip" { // which is refused as such
			c.at(key).errorf("suggests an internal load balancer where the default here is a public one; remove it, or set %s", keyScheme)
		}
	}
	return valueOr(scheme, c.internalByDefault)
}

// nlbOnly drops a setting that a Classic ELB does not have.
func nlbOnly[T any](c *compiler, s setting[T]) setting[T] {
	if !c.nlb {
		s.warnUnused("it is for NLBs; set " + keyType + " to nlb")
		return setting[T]{origin: s.origin}
	}
	return s
}
