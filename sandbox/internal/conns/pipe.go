package conns

import (
	"errors"
	"net"
	"time"
)

// End is an end of an in-memory connection. Unlike net.Pipe's, it can stop
// writing and go on reading, as a TCP socket can.
type End struct {
	net.Conn // for reading
	out      net.Conn
}

// Pipe returns the ends of a new connection.
func Pipe() (End, End) {
	aIn, bOut := net.Pipe()
	bIn, aOut := net.Pipe()
	return End{aIn, aOut}, End{bIn, bOut}
}

func (e End) Write(p []byte) (int, error) { return e.out.Write(p) }

// CloseWrite gives the other end EOF.
func (e End) CloseWrite() error { return e.out.Close() }

// Close closes both directions.
func (e End) Close() error { return errors.Join(e.Conn.Close(), e.out.Close()) }

// SetWriteDeadline implements net.Conn.
func (e End) SetWriteDeadline(t time.Time) error { return e.out.SetWriteDeadline(t) }

// SetDeadline implements net.Conn.
func (e End) SetDeadline(t time.Time) error {
	return errors.Join(e.SetReadDeadline(t), e.SetWriteDeadline(t))
}
