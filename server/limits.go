package server

import (
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	maxRequest  = 1 << 20
	maxNodeList = 8 << 20 // fits 5,000 nodes with all their labels
	// maxValues bounds a request before it is decoded, since a value can take two
	// bytes on the wire and a hundred in memory.
	maxValues = 200_000
)

// budget is what one caller may use at a time: a cluster, with all its tokens,
// or any other token. One that floods the server uses up only its own.
type budget struct {
	rate    *rate.Limiter
	calls   *semaphore.Weighted
	streams *semaphore.Weighted
	// reading bounds the requests that are being read and decoded, and so the
	// memory. The others wait in the network's buffers.
	reading *semaphore.Weighted

	// refusals keeps a flood from pushing all else out of the audit log.
	refusals   *rate.Limiter
	unrecorded atomic.Int64
}

func newBudget(perSecond rate.Limit, calls, streams int64) *budget {
	return &budget{
		rate:     rate.NewLimiter(perSecond, max(1, int(min(10*perSecond, 1<<30)))),
		calls:    semaphore.NewWeighted(calls),
		streams:  semaphore.NewWeighted(streams),
		reading:  semaphore.NewWeighted(2),
		refusals: rate.NewLimiter(10, 1000),
	}
}

// begin takes a place for a call, to be given back with the function returned.
func (b *budget) begin() (end func(), err error) {
	if !b.rate.Allow() {
		return nil, status.Errorf(codes.ResourceExhausted, "this caller makes more than %g calls a second; slow down, and try again", b.rate.Limit())
	}
	return take(b.calls, "calls under way; wait for some to end")
}

func take(places *semaphore.Weighted, tooMany string) (release func(), err error) {
	if !places.TryAcquire(1) {
		return nil, status.Error(codes.ResourceExhausted, "this caller has too many "+tooMany)
	}
	return func() { places.Release(1) }, nil
}

func tooLarge(limit int) error {
	return status.Errorf(codes.ResourceExhausted, "the request is over the limit of %d MiB; send less", limit>>20)
}

// checkWire refuses a message that is too large or has too many values.
func checkWire(wire []byte, kind protoreflect.MessageDescriptor, limit int) error {
	if len(wire) > limit {
		return tooLarge(limit)
	}
	if countValues(wire, kind) > maxValues {
		return status.Errorf(codes.ResourceExhausted, "the request has over %d values; send fewer", maxValues)
	}
	return nil
}

// countValues leaves a malformed message for the decoder to refuse. No message
// of the API holds its own kind, so the recursion is shallow.
func countValues(wire []byte, kind protoreflect.MessageDescriptor) (values int) {
	for len(wire) > 0 && values <= maxValues {
		number, encoding, size := protowire.ConsumeField(wire)
		if size < 0 {
			break
		}
		if field := kind.Fields().ByNumber(number); field != nil && field.Message() != nil && !field.IsMap() && encoding == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(wire)
			inner, _ := protowire.ConsumeBytes(wire[tag:])
			values += countValues(inner, field.Message())
		}
		values, wire = values+1, wire[size:]
	}
	return values
}
