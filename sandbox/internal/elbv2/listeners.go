package elbv2

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lbaas-project/lbaas/sandbox/internal/lbapi"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// fitting gives the protocols of the target groups that each listener protocol can use.
var fitting = map[string][]string{
	world.TCP:    {world.TCP, world.TCPUDP},
	world.TLS:    {world.TCP, world.TLS},
	world.UDP:    {world.UDP, world.TCPUDP},
	world.TCPUDP: {world.TCPUDP},
}

// settings are a listener's, in requests and replies alike.
type settings struct {
	Port           *int32
	Protocol       string
	DefaultActions wire.Members[action]
	Certificates   wire.Members[certificate] `xml:",omitempty"`
	SSLPolicy      string                    `xml:"SslPolicy,omitempty"`
	ALPNPolicy     wire.Members[string]      `xml:"AlpnPolicy,omitempty"`
}

type action struct {
	Type           string
	Order          int32  `xml:",omitempty"`
	TargetGroupARN string `xml:"TargetGroupArn"`
	ForwardConfig  struct{ TargetGroups wire.Members[forward] }
}

type forward struct {
	TargetGroupARN string `xml:"TargetGroupArn"`
	Weight         int32  `xml:",omitempty"`
}

// over returns the listener that results from sending in to l.
func (in settings) over(tx *world.Tx, l listener) (listener, error) {
	override(&l.port, in.Port)
	l.Protocol = cmp.Or(in.Protocol, l.Protocol)
	if fitting[l.Protocol] == nil {
		return l, wire.Errorf("UnsupportedProtocol", "Protocol %q must be TCP, UDP, TCP_UDP or TLS.", l.Protocol)
	}
	err := cmp.Or(lbapi.CheckPort("Port", l.port), in.secure(tx, &l), in.point(tx, &l))
	return l, err
}

func (in settings) secure(tx *world.Tx, l *listener) error {
	if l.Protocol != world.TLS {
		l.Certificate, l.SNICertificates, l.TLSPolicy, l.ALPNPolicy = "", nil, "", ""
		if len(in.Certificates) > 0 || in.SSLPolicy != "" || len(in.ALPNPolicy) > 0 {
			return lbapi.Invalid("A certificate, an SSL policy or an ALPN policy cannot be specified for %s listeners", l.Protocol)
		}
		return nil
	}
	if len(in.Certificates) > 0 || l.Certificate == "" {
		var err error
		if l.Certificate, err = only(in.Certificates); err != nil {
			return err
		}
		if err := lbapi.CheckCertificate(tx, l.Certificate); err != nil {
			return err
		}
	}
	l.TLSPolicy = cmp.Or(in.SSLPolicy, l.TLSPolicy, world.DefaultTLSPolicy)
	if _, ok := world.NLBTLSPolicy(l.TLSPolicy); !ok {
		return wire.Errorf("SSLPolicyNotFound", "SSL policy '%s' not found", l.TLSPolicy)
	}
	if len(in.ALPNPolicy) > 0 {
		l.ALPNPolicy = strings.Join(in.ALPNPolicy, ", ")
		if !slices.Contains(world.ALPNPolicies, l.ALPNPolicy) {
			return wire.Errorf("ALPNPolicyNotFound", "ALPN policy '%s' not found", l.ALPNPolicy)
		}
	}
	return nil
}

// point sets the listener's target group, and checks that it fits.
func (in settings) point(tx *world.Tx, l *listener) (err error) {
	g := tx.TargetGroups[l.TargetGroup]
	if len(in.DefaultActions) > 0 || g == nil {
		if g, err = in.group(tx); err != nil {
			return err
		}
	}
	l.TargetGroup = g.Name
	switch user := tx.Users()[g.Name]; {
	case user != nil && user.ARN != l.nlb.ARN:
		return wire.Errorf("TargetGroupAssociationLimit", "The target group '%s' cannot be associated with more than one load balancer", g.ARN)
	case g.VPC != l.nlb.VPC:
		return lbapi.Misconfigured("The target group '%s' is not in the load balancer's VPC, %s.", g.ARN, l.nlb.VPC)
	case !slices.Contains(fitting[l.Protocol], g.Protocol):
		return wire.Errorf("IncompatibleProtocols", "A %s listener cannot use the %s target group '%s'", l.Protocol, g.Protocol, g.ARN)
	}
	return nil
}

func (in settings) group(tx *world.Tx) (*world.TargetGroup, error) {
	if len(in.DefaultActions) != 1 || in.DefaultActions[0].Type != "forward" {
		return nil, wire.Errorf("InvalidLoadBalancerAction", "A network load balancer's listener has one action, of type forward.")
	}
	a := in.DefaultActions[0]
	arns := wire.Map(a.ForwardConfig.TargetGroups, func(f forward) string { return f.TargetGroupARN })
	if arns = world.Without(append(arns, a.TargetGroupARN), []string{""}); len(arns) != 1 {
		return nil, lbapi.Invalid("In the sandbox, a listener forwards to exactly one target group.")
	}
	return groups.use(tx, arns[0])
}

type createListenerInput struct {
	ofNLB
	settings
	Tags []lbapi.Pair
}

type listenersOutput struct {
	Listeners  wire.Members[listenerDescription]
	NextMarker string `xml:",omitempty"`
}

func createListener(tx *world.Tx, n *world.NLB, in createListenerInput) (out listenersOutput, err error) {
	l, err := in.over(tx, listener{NLBListener: world.NLBListener{Tags: map[string]string{}}, nlb: n})
	if err := cmp.Or(err, lbapi.PutTags(l.Tags, in.Tags)); err != nil {
		return out, err
	}
	switch existing, taken := n.Listeners[l.port]; {
	case taken && !sameListener(existing, l.NLBListener):
		return out, duplicateListener(l.port)
	case taken:
		l.NLBListener = existing
	case len(n.Listeners) >= maxListeners:
		return out, wire.Errorf("TooManyListeners", "A network load balancer can have at most %d listeners.", maxListeners)
	}
	return publish(tx, l), nil
}

func sameListener(a, b world.NLBListener) bool {
	return a.Protocol == b.Protocol && a.TargetGroup == b.TargetGroup && a.Certificate == b.Certificate &&
		a.TLSPolicy == b.TLSPolicy && a.ALPNPolicy == b.ALPNPolicy
}

func duplicateListener(port int32) error {
	return wire.Errorf("DuplicateListener", "A listener already exists on port %d of this load balancer", port)
}

// publish saves a new or changed listener, and describes it.
func publish(tx *world.Tx, l listener) listenersOutput {
	l.save()
	tx.CompleteNLB(l.nlb)
	l.NLBListener = l.nlb.Listeners[l.port]
	return listenersOutput{Listeners: []listenerDescription{describeListener(tx.World, l)}}
}

type modifyListenerInput struct {
	ofListener
	settings
}

func modifyListener(tx *world.Tx, old listener, in modifyListenerInput) (out listenersOutput, err error) {
	l, err := in.over(tx, old)
	if err != nil {
		return out, err
	}
	delete(l.nlb.Listeners, old.port)
	if _, taken := l.nlb.Listeners[l.port]; taken {
		return out, duplicateListener(l.port)
	}
	return publish(tx, l), nil
}

func deleteListener(_ *world.Tx, l listener, _ ofListener) (wire.None, error) {
	delete(l.nlb.Listeners, l.port)
	return wire.None{}, nil
}

type listenerDescription struct {
	ARN string `xml:"ListenerArn"`
	NLB string `xml:"LoadBalancerArn"`
	settings
}

func describeListener(w *world.World, l listener) listenerDescription {
	a := action{Type: "forward"}
	if g := w.TargetGroups[l.TargetGroup]; g != nil {
		a.TargetGroupARN, a.ForwardConfig.TargetGroups = g.ARN, []forward{{TargetGroupARN: g.ARN}}
	}
	s := settings{Port: &l.port, Protocol: l.Protocol, DefaultActions: []action{a}, SSLPolicy: l.TLSPolicy, ALPNPolicy: strings.Fields(l.ALPNPolicy)}
	if l.Certificate != "" {
		s.Certificates = []certificate{{CertificateARN: l.Certificate}}
	}
	return listenerDescription{l.ARN, l.nlb.ARN, s}
}

type describeListenersInput struct {
	lbapi.Paging
	ofNLB
	ListenerARNs []string
}

func (in describeListenersInput) choose(w *world.World) ([]listener, error) {
	switch {
	case (in.arn() == "") == (len(in.ListenerARNs) == 0):
		return nil, lbapi.Invalid("You must specify either listener ARNs or a load balancer ARN")
	case in.arn() == "":
		return listeners.findAll(w, in.ListenerARNs)
	}
	n, err := nlbs.find(w, in.arn())
	if err != nil {
		return nil, err
	}
	return listenersOf(n), nil
}

func describeListeners(tx *world.Tx, in describeListenersInput) (out listenersOutput, err error) {
	found, err := in.choose(tx.Seen)
	if err != nil {
		return out, err
	}
	out.Listeners, out.NextMarker, err = page(tx, in.Paging, found,
		func(l listener) string { return l.ARN },
		func(l listener) listenerDescription { return describeListener(tx.Seen, l) })
	return out, err
}
