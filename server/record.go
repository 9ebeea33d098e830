package server

import (
	"errors"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/spec"
)

// refusals are recorded whatever the call, even one that only reads.
var refusals = []codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.ResourceExhausted}

// record puts a change or a refusal in the audit log, and among its LB's events.
func (g *guard) record(c *call, err error) {
	outcome := status.Convert(err)
	g.observe(c, outcome.Code())
	r, _ := c.request.(interface{ GetDryRun() bool })
	dryRun := r != nil && r.GetDryRun()
	refused := err != nil && (!c.allowed || !tookEffect(outcome))
	// A call that got no further than REST has no rule.
	switch rule, known := rules[c.method]; {
	case err == nil && (!rule.audited || c.Unchanged || dryRun):
		return
	case known && !rule.audited && !slices.Contains(refusals, outcome.Code()):
		return
	case refused && !c.budget.refusals.Allow():
		c.budget.unrecorded.Add(1)
		return
	}

	actor := "anonymous"
	if c.who.Name != "" {
		actor = strings.TrimSpace(roleName(c.who.Role)+" "+c.who.Cluster) + " (" + c.who.Name + ")"
	}
	method, message := c.method, clip(outcome.Message(), 500)
	if _, known := rules[method]; known {
		method = path.Base(method)
	}
	attrs := []any{"id", c.ID, "actor", actor, "peer", c.peer, "method", method, "target", target(c.request), "outcome", outcome.Code().String()}
	if d, ok := errors.AsType[denial](err); ok {
		message = clip(d.cause.Error(), 500)
	}
	if err != nil {
		attrs = append(attrs, "message", message, "dryRun", dryRun, "unrecordedRefusals", c.budget.unrecorded.Swap(0))
	}
	if c.Made != "" {
		attrs = append(attrs, "made", c.Made)
	}
	g.opts.Audit.Info("call", attrs...)

	if about, ok := c.request.(spec.Call); ok && c.allowed && !dryRun {
		event := &lbaasv1.Event{Time: timestamppb.New(c.began), Type: lbaasv1.Event_TYPE_REQUEST, Subject: method, Detail: message, Actor: actor}
		if refused {
			event.Type = lbaasv1.Event_TYPE_REFUSAL
		}
		if caller, err := spec.Caller(about); err == nil {
			g.engine.Note(caller.Key, event)
		}
	}
}

// target returns the fields that say what a request is about. None is secret.
func target(request any) string {
	m, ok := request.(proto.Message)
	if !ok {
		return ""
	}
	var parts []string
	for _, name := range []protoreflect.Name{"cluster", "namespace", "name", "aws_name", "owner", "id"} {
		if field := m.ProtoReflect().Descriptor().Fields().ByName(name); field != nil && m.ProtoReflect().Has(field) {
			value := m.ProtoReflect().Get(field).String()
			if name == "id" && len(value) != 16 {
				value = "?" // perhaps a token, given in place of its id
			}
			parts = append(parts, clip(value, 256))
		}
	}
	return strings.Join(parts, "/")
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
