package traffic

import (
	"net"
	"time"

	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// fate tells whether a World ends a flow, and when; the zero time is now.
type fate func(*world.World) (ends bool, at time.Time)

// flow is an open connection, to a client or to a node, that a later World may end.
type flow struct {
	net.Conn
	carrier *Carrier
	fate    fate
	timer   *time.Timer // guarded by carrier.mu
}

func (c *Carrier) track(conn net.Conn, fate fate) net.Conn {
	f := &flow{Conn: conn, carrier: c, fate: fate}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flows[f] = true
	c.review(f)
	return f
}

// review cuts a flow, or sets or calls off its cut. It needs c.mu.
func (c *Carrier) review(f *flow) {
	f.reprieve()
	switch ends, at := f.fate(c.World()); {
	case c.closed, ends && !time.Now().Before(at):
		delete(c.flows, f)
		f.Conn.Close()
	case ends:
		f.timer = time.AfterFunc(time.Until(at), func() { f.Close() })
	}
}

func (f *flow) reprieve() {
	if f.timer != nil {
		f.timer.Stop()
	}
}

func (f *flow) Close() error {
	f.carrier.mu.Lock()
	defer f.carrier.mu.Unlock()
	f.reprieve()
	delete(f.carrier.flows, f)
	return f.Conn.Close()
}

// idler closes a connection over which nothing has passed for too long.
type idler struct {
	net.Conn
	timeout time.Duration
	timer   *time.Timer
}

func closeWhenIdle(conn net.Conn, timeout time.Duration) net.Conn {
	return idler{conn, timeout, time.AfterFunc(timeout, func() { conn.Close() })}
}

func (i idler) Read(p []byte) (int, error)  { return i.active(i.Conn.Read(p)) }
func (i idler) Write(p []byte) (int, error) { return i.active(i.Conn.Write(p)) }

func (i idler) active(n int, err error) (int, error) {
	if n > 0 {
		i.timer.Reset(i.timeout)
	}
	return n, err
}

func (i idler) Close() error {
	i.timer.Stop()
	return i.Conn.Close()
}
