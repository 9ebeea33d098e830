// Package rig holds what both benchmarks are made of: a sandbox that counts its
// calls, a server process that works on it, and the Services to ask for.
package rig

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lbaas-project/lbaas/sandbox"
)

// Account is a sandbox on loopback, with no quota that a benchmark would meet.
type Account struct {
	*sandbox.Sandbox

	URL string

	mu    sync.Mutex
	calls Calls
}

// Calls counts calls to AWS. A retry is a call.
type Calls struct{ All, Writes, Throttled int }

// NewAccount returns a seeded account. The caller must close it.
func NewAccount() (*Account, error) {
	sb, err := sandbox.New(sandbox.Options{})
	if err != nil {
		return nil, err
	}
	const plenty = 1 << 20
	sb.SetQuotas(sandbox.Quotas{ELBs: plenty, InstancesPerELB: plenty, Groups: plenty, RecordsPerZone: plenty})
	a := &Account{Sandbox: sb}
	sb.OnCall(a.count)
	if a.URL, err = sb.Listen(""); err != nil {
		return nil, errors.Join(err, sb.Close())
	}
	return a, nil
}

func (a *Account) count(c sandbox.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls.All++
	switch {
	case c.Code == "Throttling" || c.Code == "RequestLimitExceeded":
		a.calls.Throttled++
	case c.Write:
		a.calls.Writes++
	}
}

// TakeCalls returns the calls that have ended since it was last called.
func (a *Account) TakeCalls() Calls {
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := a.calls
	a.calls = Calls{}
	return calls
}

// Settle waits for work in the background to stop, and forgets all calls so far.
func (a *Account) Settle(ctx context.Context) error {
	for a.TakeCalls().All > 0 {
		if err := Pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Env returns all the AWS settings of a program whose AWS is at url. Nothing in
// them could lead to a real account.
func Env(url string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + url,
		"AWS_REGION=" + sandbox.Region,
		"AWS_ACCESS_KEY_ID=fake",
		"AWS_SECRET_ACCESS_KEY=fake",
		"AWS_CONFIG_FILE=/dev/null",
		"AWS_SHARED_CREDENTIALS_FILE=/dev/null",
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Pause waits for d, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Poll calls try until it returns nil. If ctx ends first, the error has try's last.
func Poll(ctx context.Context, every time.Duration, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		if cause := Pause(ctx, every); cause != nil {
			return fmt.Errorf("%w: %w", cause, err)
		}
	}
}
