// Package batch merges concurrent work into batches, and splits a batch that
// fails to find out which items are at fault.
package batch

import (
	"context"
	"slices"
	"sync"
)

// Queue hands items to one flush at a time, in the order submitted. A lone item
// is flushed at once; items that arrive during a flush share the next.
type Queue[T any] struct {
	// Flush returns one error, or nil, for each item.
	Flush func(items []T) []error

	mu       sync.Mutex
	items    []T
	tickets  []*Ticket
	flushing bool
}

// Ticket stands for a submitted item.
type Ticket struct {
	done chan struct{}
	err  error
}

// Submit queues an item without blocking.
func (q *Queue[T]) Submit(item T) *Ticket {
	ticket := &Ticket{done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items, q.tickets = append(q.items, item), append(q.tickets, ticket)
	if !q.flushing {
		q.flushing = true
		go q.drain()
	}
	return ticket
}

func (q *Queue[T]) drain() {
	for {
		q.mu.Lock()
		items, tickets := q.items, q.tickets
		q.items, q.tickets, q.flushing = nil, nil, len(items) > 0
		q.mu.Unlock()
		if len(items) == 0 {
			return
		}
		for i, err := range q.Flush(items) {
			tickets[i].err = err
			close(tickets[i].done)
		}
	}
}

// Wait returns the item's outcome. If ctx ends first the item stays queued.
func (t *Ticket) Wait(ctx context.Context) error {
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Isolate makes an all-or-nothing call for the items and returns each item's
// outcome. While the call fails in a way that one item may have caused, it is
// made again for each half.
func Isolate[T any](items []T, call func([]T) error, oneItemsFault func(error) bool) []error {
	if len(items) == 0 {
		return nil
	}
	err := call(items)
	if err == nil || len(items) == 1 || !oneItemsFault(err) {
		return slices.Repeat([]error{err}, len(items))
	}
	half := len(items) / 2
	return append(Isolate(items[:half], call, oneItemsFault), Isolate(items[half:], call, oneItemsFault)...)
}
