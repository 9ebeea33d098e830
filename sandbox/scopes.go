package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/ca"
	"github.com/lbaas-project/lbaas/sandbox/internal/ec2"
	"github.com/lbaas-project/lbaas/sandbox/internal/elb"
	"github.com/lbaas-project/lbaas/sandbox/internal/elbv2"
	"github.com/lbaas-project/lbaas/sandbox/internal/route53"
	"github.com/lbaas-project/lbaas/sandbox/internal/sts"
	"github.com/lbaas-project/lbaas/sandbox/internal/wire"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// family is a sandbox and the siblings that were added to it. Its lock is
// taken last: no sandbox is called while it is held.
type family struct {
	keyring  *sts.Keyring
	services []*wire.Service

	mu        sync.Mutex
	members   []*Sandbox    // in the order of their adding
	authority *ca.Authority // nil until StartTraffic
}

func newFamily(first *Sandbox) *family {
	keyring := sts.NewKeyring()
	return &family{
		keyring:  keyring,
		services: []*wire.Service{elb.Service, elbv2.Service, ec2.Service, route53.Service, keyring.Service()},
		members:  []*Sandbox{first},
	}
}

func (f *family) all() []*Sandbox {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.members)
}

// worlds returns each member's current World, and takes no member's lock.
func (f *family) worlds() []*world.World { return wire.Map(f.all(), (*Sandbox).current) }

// firstIn returns an account's first sandbox, which holds its Route 53.
func (f *family) firstIn(account string) *Sandbox {
	members := f.all()
	return members[slices.IndexFunc(members, func(sb *Sandbox) bool { return sb.scope.Account == account })]
}

// route returns the sandbox that a request's credential names. With an error,
// it returns the one whose log is to show the refusal.
func (f *family) route(req *wire.Request) (*Sandbox, error) {
	caller, expired := f.keyring.Caller(req.AccessKey, time.Now())
	first := f.firstIn(caller.Account)
	refuse := func(code, ec2Code, message string) (*Sandbox, error) {
		if req.Service == ec2.Service {
			code = ec2Code
		}
		return first, wire.Errorf(code, "%s", message)
	}
	if expired {
		return refuse("ExpiredToken", "RequestExpired", "The security token included in the request is expired")
	}
	if req.Service == route53.Service || req.Region == "" {
		return first, nil
	}
	for _, sb := range f.all() {
		if sb.scope == (world.Scope{Account: caller.Account, Region: req.Region}) {
			return sb, nil
		}
	}
	if req.Service.Name == sts.Name { // a role can be assumed from any region
		return first, nil
	}
	// These are AWS's codes for a region that an account has not enabled.
	return refuse("InvalidClientTokenId", "AuthFailure", fmt.Sprintf(
		"The sandbox has no region %q in account %s: use %s, or add the region with AddScope.", req.Region, caller.Account, first.scope.Region))
}

var accountPattern = regexp.MustCompile(`^\d{12}$`)

// AddScope adds an account in a region, and returns the sibling that stands for
// it. That is seeded like the first sandbox, with ids of its own and no hosted
// zone, and has its own calls, faults and conditions. It lives in memory until
// the first sandbox is closed.
//
// The endpoint of any sibling serves them all. A request's signature gives the
// region, and its access key the account: that of the role if the key came from
// AssumeRole, or else the first. Route 53 is in each account's first sandbox.
//
// AddScope panics on a malformed account, an unknown region or a repeat.
func (sb *Sandbox) AddScope(account, region string) *Sandbox {
	if !accountPattern.MatchString(account) || !slices.Contains(world.Regions(), region) {
		panic(fmt.Sprintf("sandbox: cannot add account %q in %q: give 12 digits and one of the regions %v", account, region, world.Regions()))
	}
	sibling := &Sandbox{family: sb.family}
	sibling.begin(world.Seed(world.Scope{Account: account, Region: region}))
	authority := sb.family.add(sibling)
	first := sb.family.all()[0]
	first.locked(func() { first.closers = append(first.closers, sibling) })
	if authority != nil {
		if err := sibling.startTraffic(authority); err != nil {
			panic(err)
		}
	}
	return sibling
}

// add returns the authority, if traffic has been started.
func (f *family) add(sibling *Sandbox) *ca.Authority {
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.ContainsFunc(f.members, func(sb *Sandbox) bool { return sb.scope == sibling.scope }) {
		panic(fmt.Sprintf("sandbox: account %s is in %s already", sibling.Account(), sibling.Region()))
	}
	f.members = append(f.members, sibling)
	return f.authority
}

// AddRole adds a role to the sandbox's account, or changes its external id, and
// returns its ARN. Anyone may assume it who gives that id, if it has one. Roles
// live in memory.
func (sb *Sandbox) AddRole(name, externalID string) (arn string) {
	return sb.family.keyring.AddRole(sb.scope.Account, name, externalID)
}
