package cloud

import (
	"context"
	"strings"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// backgroundShare is the part of each budget that work nobody waits for may use.
const backgroundShare = 0.2

type caller struct {
	name       string
	background bool
}

type callerKey struct{}

// OnBehalfOf charges the calls made with the context to a cluster. When a budget
// runs short, clusters take turns.
func OnBehalfOf(ctx context.Context, cluster string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{name: cluster})
}

// InBackground marks the calls made with the context as ones nobody waits for.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{background: true})
}

type wantedKey struct{}

// While has the calls made with the context leave the line for a budget once
// wanted ends. One that has been sent is not cut short.
func While(ctx, wanted context.Context) context.Context {
	return context.WithValue(ctx, wantedKey{}, wanted)
}

// mostTokens is what deleting a listener costs: see prepaid.
const mostTokens = 2

type prepaidKey struct{}

// prepaid marks the call that puts a listener where one was just deleted. The
// delete paid for both, so that a port is never closed while it waits in line.
func prepaid(ctx context.Context) context.Context { return context.WithValue(ctx, prepaidKey{}, true) }

// budget is one of AWS's token buckets.
type budget struct {
	name      string
	burst     int
	perSecond float64
}

// budgets returns the buckets that AWS charges a call to, the narrowest first.
func budgets(service, action string) []budget {
	read := strings.HasPrefix(action, "Describe")
	switch service {
	case elb.ServiceID, elbv2.ServiceID:
		all := budget{service, 40, 10}
		switch action {
		case "CreateLoadBalancer", "AttachLoadBalancerToSubnets", "DetachLoadBalancerFromSubnets", "SetSubnets":
			return []budget{{service + " create", 10, 0.2}, all}
		case "RegisterInstancesWithLoadBalancer", "DeregisterInstancesFromLoadBalancer", "RegisterTargets", "DeregisterTargets":
			return []budget{{service + " register", 20, 4}, all}
		}
		if read {
			return []budget{all}
		}
		return []budget{{service + " write", 20, 3}, all}
	case ec2.ServiceID:
		if read {
			return []budget{{"ec2 " + action, 100, 20}}
		}
		return []budget{{"ec2 " + action, 50, 5}}
	case route53.ServiceID:
		return []budget{{"route53", 5, 5}}
	}
	return nil
}

// pacer holds every attempt back until AWS should have a token for it.
type pacer struct {
	scale   float64
	buckets *registry[allowance, *bucket] // of all scopes
	account string
}

// allowance is a budget in one account and region.
type allowance struct {
	budget
	account, region string
}

func (p pacer) install(stack *middleware.Stack) error {
	// After the retry loop, to count each attempt; before signing, which expires.
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Pace", p.pace), "Retry", middleware.After)
}

func (p pacer) pace(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, metadata middleware.Metadata, err error,
) {
	if ctx.Value(prepaidKey{}) != nil {
		return next.HandleFinalize(ctx, in)
	}
	action, tokens := awsmiddleware.GetOperationName(ctx), 1
	if action == "DeleteLoadBalancerListeners" {
		tokens = mostTokens
	}
	var charged []*bucket
	service, region := awsmiddleware.GetServiceID(ctx), awsmiddleware.GetRegion(ctx)
	if service == route53.ServiceID {
		region = "" // it has one budget for all
	}
	for _, b := range budgets(service, action) {
		bucket := p.buckets.get(allowance{b, p.account, region}, func() *bucket { return newBucket(b, p.scale) })
		if err := bucket.take(ctx, tokens); err != nil {
			return out, metadata, err
		}
		charged = append(charged, bucket)
	}
	out, metadata, err = next.HandleFinalize(ctx, in)
	for _, bucket := range charged {
		bucket.adapt(throttled(err))
	}
	return out, metadata, err
}

type bucket struct {
	full       rate.Limit
	limiter    *rate.Limiter
	background *rate.Limiter
	turns      registry[caller, *semaphore.Weighted]
}

func newBucket(b budget, scale float64) *bucket {
	limiter := func(share float64) *rate.Limiter {
		// One token is left in AWS's bucket, since calls do not arrive as evenly as they leave.
		return rate.NewLimiter(rate.Limit(b.perSecond*scale*share), max(mostTokens, int(float64(b.burst)*scale*share)-1))
	}
	all := limiter(1)
	return &bucket{full: all.Limit(), limiter: all, background: limiter(backgroundShare)}
}

// take waits for tokens. The limiter serves in order of arrival, and each
// caller may have one place in its line, which makes the line a round robin.
func (b *bucket) take(ctx context.Context, tokens int) error {
	if wanted, ok := ctx.Value(wantedKey{}).(context.Context); ok {
		var leave context.CancelFunc
		ctx, leave = context.WithCancel(ctx)
		defer leave()
		defer context.AfterFunc(wanted, leave)()
	}
	who, _ := ctx.Value(callerKey{}).(caller)
	turn := b.turns.get(who, func() *semaphore.Weighted { return semaphore.NewWeighted(1) })
	if err := turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer turn.Release(1)
	if who.background {
		if err := b.background.WaitN(ctx, tokens); err != nil {
			return err
		}
	}
	return b.limiter.WaitN(ctx, tokens)
}

// adapt slows down while AWS throttles, as it does when others in the account
// spend the same budget, and speeds up again as calls get through.
func (b *bucket) adapt(throttled bool) {
	limit := b.limiter.Limit()
	switch {
	case throttled:
		b.limiter.ReserveN(time.Now(), max(0, int(b.limiter.Tokens())))
		b.limiter.SetLimit(max(limit*0.7, b.full/8))
	case limit < b.full:
		b.limiter.SetLimit(min(limit+b.full/20, b.full))
	}
}

// registry is a map whose values are made on first use.
type registry[K comparable, V any] struct {
	mu    sync.Mutex
	items map[K]V
}

func (r *registry[K, V]) get(key K, create func() V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	item, ok := r.items[key]
	if !ok {
		if r.items == nil {
			r.items = map[K]V{}
		}
		item = create()
		r.items[key] = item
	}
	return item
}
