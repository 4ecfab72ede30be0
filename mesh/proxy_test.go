package mesh

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	manet "github.com/multiformats/go-multiaddr/net"
)

// A proxy stands for the network in front of one node.
type proxy struct {
	addr   string
	target atomic.Pointer[string]
	era    atomic.Int64 // connections of an earlier one are dead
	down   atomic.Bool
	lost   atomic.Int64 // connections made during a partition
}

// behindProxy starts n so that others reach it only through the proxy.
func behindProxy(t testing.TB, n *node) *proxy {
	listener := must(n.team.tcp.listen("127.0.0.1:0"))
	p := &proxy{addr: must(manet.FromNetAddr(listener.Addr())).String()}
	n.cfg.Announce = []string{p.addr}
	p.forwardTo(n.start())

	var accepting, copying sync.WaitGroup
	var conns []net.Conn
	accepting.Go(func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			out, err := n.team.tcp.dial(t.Context(), *p.target.Load())
			if err != nil {
				in.Close()
				continue
			}
			conns = append(conns, in, out)
			era := p.era.Load()
			if p.down.Load() {
				era = -1
				p.lost.Add(1)
			}
			copying.Go(func() { p.copy(out, in, era) })
			copying.Go(func() { p.copy(in, out, era) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		for _, c := range conns {
			c.Close()
		}
		copying.Wait()
	})
	return p
}

func (p *proxy) forwardTo(n *node) {
	addr := must(manet.ToNetAddr(n.host.place.dialable(n.host.swarm.ListenAddresses())[0])).String()
	p.target.Store(&addr)
}

func (p *proxy) copy(to, from net.Conn, era int64) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if p.era.Load() == era {
			_, _ = to.Write(buf[:n])
			if err != nil {
				to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

// silence kills the present connections without telling either end.
func (p *proxy) silence() { p.era.Add(1) }

// partition does the same to all connections until heal.
func (p *proxy) partition() {
	p.down.Store(true)
	p.silence()
}

func (p *proxy) heal() { p.down.Store(false) }
