package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/lbaas-project/lbaas/sandbox"
)

// SendDatagram returns a sample node's answer to a datagram from a client of an NLB.
func SendDatagram(ctx context.Context, sb *sandbox.Sandbox, nlbName string, port int32, from string) (sandbox.Answer, error) {
	address, ok := sb.LocalAddress(nlbName, port)
	if !ok {
		return sandbox.Answer{}, fmt.Errorf("%s has no listener on port %d", nlbName, port)
	}
	conn, err := sandbox.DialUDPFrom(ctx, from, address)
	if err != nil {
		return sandbox.Answer{}, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second)) // a dropped datagram has no other sign
	if _, err := conn.Write([]byte("hello")); err != nil {
		return sandbox.Answer{}, err
	}
	line := make([]byte, 512)
	n, err := conn.Read(line)
	if err != nil {
		return sandbox.Answer{}, err
	}
	return sandbox.ParseAnswer(string(line[:n]))
}
