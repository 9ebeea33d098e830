package rig

import (
	"net"
	"testing"
)

// FreeAddress returns a loopback address for a process that cannot report a port
// of its own choosing. The port is left in TIME_WAIT: for the next minute Linux
// gives it to nobody who asks for any port, yet a Go listener can bind it by number.
func FreeAddress(t testing.TB) string {
	t.Helper()
	l := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer l.Close()
	client := Must(net.Dial("tcp", l.Addr().String()))(t)
	defer client.Close()
	Check(t, Must(l.Accept())(t).Close()) // the side that closes first waits
	return l.Addr().String()
}
