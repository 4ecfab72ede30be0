package mesh

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// onFakeClock runs a test with a team that is not yet running, whose TCP is in memory.
// Every timer of the mesh and of libp2p is then on the clock of testing/synctest, which
// jumps ahead whenever all goroutines wait. So time.Sleep drives them, and costs nothing.
func onFakeClock(t *testing.T, size int, test func(t *testing.T, n []*node)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		tm, nodes := newTeam(t, size)
		pipes := &pipeNetwork{listeners: map[string]*pipeListener{}}
		tm.tcp = pipes
		for _, n := range nodes {
			n.cfg.system = system{
				tcp: func(up transport.Upgrader, resources network.ResourceManager) (transport.Transport, error) {
					return &pipeTransport{pipes, up, resources}, nil
				},
				watchAddresses: func(ctx context.Context, _ func()) { <-ctx.Done() },
			}
		}
		test(t, nodes)
	})
}

// A tcpNetwork is loopback, or a stand-in for it.
type tcpNetwork interface {
	listen(addr string) (net.Listener, error)
	dial(ctx context.Context, addr string) (net.Conn, error)
}

type loopback struct{}

func (loopback) listen(addr string) (net.Listener, error) { return net.Listen("tcp", addr) }

func (loopback) dial(ctx context.Context, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

// A pipeNetwork has the addresses of loopback, and connects them with net.Pipe.
type pipeNetwork struct {
	mu        sync.Mutex
	lastPort  uint16
	listeners map[string]*pipeListener
}

// newAddr needs p.mu.
func (p *pipeNetwork) newAddr() netip.AddrPort {
	p.lastPort++
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), p.lastPort)
}

func (p *pipeNetwork) listen(addr string) (net.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := netip.MustParseAddrPort(addr)
	if at.Port() == 0 {
		at = p.newAddr()
	}
	l := &pipeListener{addr: net.TCPAddrFromAddrPort(at), incoming: make(chan net.Conn)}
	l.open, l.close = context.WithCancel(context.Background())
	p.listeners[at.String()] = l
	return l, nil
}

func (p *pipeNetwork) dial(ctx context.Context, addr string) (net.Conn, error) {
	p.mu.Lock()
	l, from := p.listeners[addr], net.TCPAddrFromAddrPort(p.newAddr())
	p.mu.Unlock()
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	near, far := net.Pipe()
	select {
	case l.incoming <- pipeConn{far, l.addr, from}:
		return pipeConn{near, from, l.addr}, nil
	case <-l.open.Done():
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type pipeListener struct {
	addr     net.Addr
	incoming chan net.Conn
	open     context.Context
	close    context.CancelFunc
}

func (l *pipeListener) Addr() net.Addr { return l.addr }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.incoming:
		return c, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.close()
	return nil
}

type pipeConn struct {
	net.Conn
	local, remote net.Addr
}

func (c pipeConn) LocalAddr() net.Addr  { return c.local }
func (c pipeConn) RemoteAddr() net.Addr { return c.remote }

// A pipeTransport is libp2p's TCP on a pipeNetwork. Encryption, streams and limits are the real ones.
type pipeTransport struct {
	pipes     *pipeNetwork
	up        transport.Upgrader
	resources network.ResourceManager
}

func (*pipeTransport) Protocols() []int            { return []int{ma.P_TCP} }
func (*pipeTransport) Proxy() bool                 { return false }
func (*pipeTransport) CanDial(a ma.Multiaddr) bool { return len(a) == 2 && a[1].Code() == ma.P_TCP }

func (p *pipeTransport) Dial(ctx context.Context, a ma.Multiaddr, id peer.ID) (transport.CapableConn, error) {
	conn, err := p.pipes.dial(ctx, must(manet.ToNetAddr(a)).String())
	if err != nil {
		return nil, err
	}
	scope := must(p.resources.OpenConnection(network.DirOutbound, true, a))
	return p.up.Upgrade(ctx, p, must(manet.WrapNetConn(conn)), network.DirOutbound, id, scope)
}

func (p *pipeTransport) Listen(a ma.Multiaddr) (transport.Listener, error) {
	l := must(p.pipes.listen(must(manet.ToNetAddr(a)).String()))
	return p.up.UpgradeGatedMaListener(p, p.up.GateMaListener(must(manet.WrapNetListener(l)))), nil
}
