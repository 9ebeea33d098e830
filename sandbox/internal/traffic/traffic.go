// Package traffic makes the sandbox's load balancers carry traffic, from a port
// on 127.0.0.1 for each listener to the sample nodes.
package traffic

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"
	"sync/atomic"

	"github.com/lbaas-project/lbaas/sandbox/internal/ca"
	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/world"
)

// Carrier carries the traffic of a sandbox's load balancers. For each new World,
// Bind comes before it is saved and Follow after.
type Carrier struct {
	authority *ca.Authority
	world     atomic.Pointer[world.World]

	mu     sync.Mutex
	doors  map[front]*door
	flows  map[*flow]bool
	closed bool
}

// door is the socket that stands for a front. It outlasts a deleted listener,
// so that a re-created one has the same address.
type door struct {
	front
	socket  *net.TCPListener
	packets net.PacketConn // on the same port; nil for a Classic ELB
	turn    atomic.Uint64  // of the round robin
}

// New returns a Carrier with no sockets yet.
func New(authority *ca.Authority, w *world.World) *Carrier {
	c := &Carrier{authority: authority, doors: map[front]*door{}, flows: map[*flow]bool{}}
	c.world.Store(w)
	return c
}

// World returns the World that the Carrier follows.
func (c *Carrier) World() *world.World { return c.world.Load() }

// Bind opens a socket for each listener of a forked World that lacks one, and
// notes its port there.
func (c *Carrier) Bind(w *world.World) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	var err error
	// Remembered ports go first, lest one be handed out as free.
	for key, ports := range maps.Clone(w.LocalPorts) {
		for port, local := range ports.ByFrontPort {
			err = errors.Join(err, c.bind(w, front{key, port}, local))
		}
	}
	for name, e := range w.ELBs {
		for port := range e.Listeners {
			err = errors.Join(err, c.bind(w, front{name, port}, 0))
		}
	}
	for name, n := range w.NLBs {
		for port := range n.Listeners {
			err = errors.Join(err, c.bind(w, front{world.NLBKey(name), port}, 0))
		}
	}
	return err
}

func (c *Carrier) bind(w *world.World, f front, preferred int) error {
	if c.doors[f] == nil {
		d, err := c.open(w, f, preferred)
		if err != nil {
			return fmt.Errorf("open a local port for %s:%d: %w", f.key, f.port, err)
		}
		c.doors[f] = d
	}
	w.SetLocalPort(f.key, f.port, conns.Port(c.doors[f].socket))
	return nil
}

// open gives every door of an NLB both protocols, since a listener's can change.
func (c *Carrier) open(w *world.World, f front, preferred int) (d *door, err error) {
	d = &door{front: f}
	if _, n := w.Balancer(f.key); n == nil {
		d.socket, err = conns.Listen(preferred)
	} else if d.socket, d.packets, err = conns.ListenBoth(preferred); err == nil {
		go c.receive(d)
	}
	if err == nil {
		go c.accept(d)
	}
	return d, err
}

func (d *door) close() {
	d.socket.Close()
	if d.packets != nil {
		d.packets.Close()
	}
}

// Follow makes traffic obey a World, and cuts what that World does not allow.
func (c *Carrier) Follow(w *world.World) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.world.Store(w)
	for f, d := range c.doors {
		if !w.HasBalancer(f.key) || c.closed {
			d.close()
			delete(c.doors, f)
		}
	}
	for f := range c.flows {
		c.review(f)
	}
}

// Address returns where a listener can be reached.
func (c *Carrier) Address(key string, port int32) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := front{key, port}
	if _, ok := f.find(c.World()); !ok || c.doors[f] == nil {
		return "", false
	}
	return c.doors[f].socket.Addr().String(), true
}

// Close closes every socket and connection.
func (c *Carrier) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.Follow(c.World())
	return nil
}
