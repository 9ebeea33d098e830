package sandbox

import (
	"time"

	"golang.org/x/time/rate"
)

// conditions are the ways in which AWS is less than ideal. All start off, and
// none is kept across a restart.
type conditions struct {
	latency   time.Duration
	readLag   time.Duration
	groupHold time.Duration
	warmUp    time.Duration
	pageSize  int
}

// SetLatency makes every call take d. A call takes effect halfway through.
func (sb *Sandbox) SetLatency(d time.Duration) {
	sb.locked(func() { sb.conditions.latency = d })
}

// SetThrottling turns AWS's documented rate limits on, with full buckets, or off.
func (sb *Sandbox) SetThrottling(on bool) {
	sb.locked(func() {
		sb.buckets = nil
		if on {
			sb.buckets = map[string]*rate.Limiter{}
		}
	})
}

// SetReadLag makes ELB, ELBv2 and EC2 reads show the account as it was d ago;
// what was visible already stays so. For as long, a write that names something
// new fails as if it were not there (but deleting a load balancer or a target
// group works), and what was let go of is still taken: a target group, an
// Elastic IP, and a Classic ELB's listener port and zone.
func (sb *Sandbox) SetReadLag(d time.Duration) {
	sb.locked(func() {
		sb.seen(time.Now())
		sb.conditions.readLag = d
	})
}

// SetGroupHold keeps a group in use for d after a load balancer lets go of it, so that
// deleting it fails with DependencyViolation.
func (sb *Sandbox) SetGroupHold(d time.Duration) {
	sb.locked(func() { sb.conditions.groupHold = d })
}

// SetWarmUp keeps a new NLB provisioning for d, with no traffic and no DNS name,
// and a target initial for d after an NLB begins to check it. SettleHealth
// ends both. Without it, only the reply to the create says provisioning.
func (sb *Sandbox) SetWarmUp(d time.Duration) {
	sb.locked(func() { sb.conditions.warmUp = d })
}

// SetPageSize makes every listing return at most n items a page, whatever was
// asked for. Zero lifts the cap.
func (sb *Sandbox) SetPageSize(n int) {
	sb.locked(func() { sb.conditions.pageSize = n })
}

func (sb *Sandbox) locked(f func()) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	f()
}
