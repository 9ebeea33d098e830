package traffic

import (
	"bytes"
	"cmp"
	"errors"
	"net"

	"github.com/lbaas-project/lbaas/sandbox/internal/conns"
	"github.com/lbaas-project/lbaas/sandbox/internal/node"
)

// receive answers the datagrams that come to a door, until it is closed.
func (c *Carrier) receive(d *door) {
	buffer := make([]byte, 64<<10)
	for {
		n, peer, err := d.packets.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		if answer, ok := c.deliver(d, peer, buffer[:n]); ok {
			_, _ = d.packets.WriteTo([]byte(answer.String()+"\n"), peer) // UDP promises nothing
		}
	}
}

// deliver returns the node's answer to a datagram, unless that is dropped. All
// those from one address and port go to the same target.
func (c *Carrier) deliver(d *door, peer net.Addr, datagram []byte) (node.Answer, bool) {
	w := c.World()
	l, ok := d.find(w)
	client := cmp.Or(conns.StatedSource(datagram), l.assumedSource(peer))
	if !ok || !l.udp || !w.Welcomes(l.Placement, client.Addr(), "udp", d.port) {
		return node.Answer{}, false
	}
	r, answer, err := l.reach(w, "udp", client.Addr(), hash(client))
	if err != nil {
		return node.Answer{}, false
	}
	var forwarded bytes.Buffer // without the payload, which a sample node ignores
	if r.proxy != 0 && conns.SendDatagramProxy(&forwarded, client, uint16(d.port)) != nil {
		return node.Answer{}, false
	}
	return node.Receive(forwarded.Bytes(), answer), true
}
