package replica

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrMismatch is the error of a replica that is set up otherwise than the leader.
var ErrMismatch = errors.New("every replica needs the same server.key, admin.token and way of being reached")

var errKeyDeleted = errors.New("this replica's election key was deleted")

// Address is where the other replicas reach one, each as HOST:PORT.
type Address struct {
	GRPC string `json:"grpc"`
	HTTP string `json:"http"`
}

// candidate is what a replica puts up for election. Replicas of different
// releases read each other's.
type candidate struct {
	Address Address `json:"address"`
	TLS     bool    `json:"tls"`
	// These let replicas compare their secrets without showing them to etcd.
	KeyProof   []byte `json:"keyProof"`
	TokenProof []byte `json:"tokenProof"`
}

func newCandidate(opts Options) candidate {
	prove := func(text string) []byte {
		mac := hmac.New(sha256.New, opts.Key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	return candidate{opts.Address, opts.TLS, prove("replica key"), prove("replica token " + opts.AdminToken)}
}

func (c candidate) mayJoin(leader candidate) error {
	switch {
	case !hmac.Equal(c.KeyProof, leader.KeyProof):
		return fmt.Errorf("%w, and the leader at %s has another server.key; copy it here", ErrMismatch, leader.Address.GRPC)
	case !hmac.Equal(c.TokenProof, leader.TokenProof):
		return fmt.Errorf("%w, and the leader at %s has another admin.token; copy it here", ErrMismatch, leader.Address.GRPC)
	case c.TLS != leader.TLS:
		return fmt.Errorf("%w, and only one of this replica and the leader at %s has TLS; give both or neither --tls-cert", ErrMismatch, leader.Address.GRPC)
	case c.Address.loopback() != leader.Address.loopback():
		// A replica on loopback has not been allowed to send tokens anywhere else.
		return fmt.Errorf("%w, and only one of %s and the leader at %s is on loopback; check --grpc-addr and --advertise-host", ErrMismatch, c.Address.GRPC, leader.Address.GRPC)
	}
	return nil
}

func (a Address) loopback() bool {
	host, _, _ := net.SplitHostPort(a.GRPC)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// standing is who leads.
type standing struct {
	leader candidate
	lease  clientv3.LeaseID // the leader's, or NoLease if there is none
}

// look reads who leads, and fails if that is a replica which this one must not join.
func (r *Replica) look(ctx context.Context) (s standing, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.opts.TTL/3)
	defer cancel()
	reply, err := r.client.Get(ctx, r.election+"/", clientv3.WithFirstCreate()...)
	if err != nil {
		return s, fmt.Errorf("asking etcd who leads: %w", err)
	}
	if len(reply.Kvs) == 0 {
		return s, nil
	}
	first := reply.Kvs[0]
	s.lease = clientv3.LeaseID(first.Lease)
	if err := json.Unmarshal(first.Value, &s.leader); err != nil {
		return s, fmt.Errorf("etcd key %s is not a replica's: %w", first.Key, err)
	}
	return s, r.self.mayJoin(s.leader)
}

// observe keeps the leader's address current for as long as the lease holds.
// It ends the lease of a replica that was elected and no longer leads.
// Unlike Election.Observe, it also shows when nobody leads.
func (r *Replica) observe(lease *Lease, elected *atomic.Bool) {
	defer r.follow(Address{})
	ctx := clientv3.WithRequireLeader(lease.ctx)
	changed := make(chan struct{}, 1)
	go r.watch(ctx, changed)
	for ctx.Err() == nil {
		led := elected.Load()
		wait := r.opts.TTL / 5 // a watch on a member that has gone silent shows nothing
		switch s, err := r.look(ctx); {
		case errors.Is(err, ErrMismatch):
			lease.end(err)
		case err != nil:
			wait = retryPause
		case led && s.lease != lease.id:
			lease.end(errKeyDeleted)
		case s.leader.Address == r.self.Address: // this replica, or an earlier run of it
			r.follow(Address{})
		default:
			r.follow(s.leader.Address)
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// watch signals once it is watching, and at each change of the candidates.
func (r *Replica) watch(ctx context.Context, changed chan<- struct{}) {
	for going := true; going; going = pause(ctx, retryPause) {
		for range r.client.Watch(ctx, r.election+"/", clientv3.WithPrefix(), clientv3.WithCreatedNotify()) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}
