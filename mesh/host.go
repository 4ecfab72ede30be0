package mesh

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	libp2ptcp "github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"
	"github.com/quic-go/quic-go"
)

// By default libp2p dials 8 of a peer's addresses at a time. If those are silent,
// the dial times out before the rest, and the relays, have had their turn. This
// variable is its only setting for that.
func init() { swarm.DefaultPerPeerRateLimit = max(swarm.DefaultPerPeerRateLimit, maxDialAddrs) }

// A quietHost is a libp2p host without identify or connection trimming. The
// stock host would tell anyone who connects its addresses and protocols, and
// trim connections that a full mesh needs.
type quietHost struct {
	*blankhost.BlankHost
	swarm   *swarm.Swarm
	key     crypto.PrivKey
	lag     lag
	place   place
	closers []io.Closer // closed last to first
}

func newQuietHost(private ed25519.PrivateKey, tcp newTransport) (*quietHost, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(private)
	if err != nil {
		return nil, fmt.Errorf("read this machine's identity: %w", err)
	}
	s := &quietHost{key: key}
	s.place.look()
	if err := s.assemble(tcp); err != nil {
		return nil, errors.Join(fmt.Errorf("set up the network: %w", err), s.Close())
	}
	return s, nil
}

func (s *quietHost) assemble(tcp newTransport) error {
	id, err := peer.IDFromPrivateKey(s.key)
	if err != nil {
		return err
	}
	peers, err := pstoremem.NewPeerstore(pstoremem.WithMaxAddressesPerPeer(maxDialAddrs))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, peers)
	if err := peers.AddPrivKey(id, s.key); err != nil {
		return err
	}
	resources, err := newResources()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, resources)
	sockets, err := newQUICSockets(s.key, resources)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, sockets)
	tuneQUIC(sockets)

	bus := eventbus.NewBus()
	s.swarm, err = swarm.NewSwarm(id, peers, bus,
		swarm.WithResourceManager(resources),
		swarm.WithDialRanker(func(addrs []ma.Multiaddr) []network.AddrDelay {
			return rankAddrs(addrs, s.lag.times(dialTrips))
		}),
		swarm.WithDialTimeoutLocal(handshakeTimeout),
		// Redialling absent members would look like a network without UDP or IPv6.
		swarm.WithUDPBlackHoleSuccessCounter(nil),
		swarm.WithIPv6BlackHoleSuccessCounter(nil))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.swarm)
	s.BlankHost = blankhost.NewBlankHost(s.swarm, blankhost.WithEventBus(bus))
	if s.BlankHost == nil {
		return errors.New("libp2p made no host")
	}
	return s.addTransports(tcp, resources, sockets)
}

func (s *quietHost) addTransports(tcp newTransport, resources network.ResourceManager, sockets *quicreuse.ConnManager) error {
	muxer := *yamux.DefaultTransport
	muxer.MaxStreamWindowSize = 1 << 20
	// Links are probed in turn. A timer for each would be most of an idle node's work.
	muxer.EnableKeepAlive, muxer.MeasureRTTInterval = false, time.Hour
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &muxer}}
	// Noise has no certificates, so TCP works however wrong a clock is.
	security, err := noise.New(noise.ID, s.key, muxers)
	if err != nil {
		return err
	}
	up, err := upgrader.New([]sec.SecureTransport{security}, muxers, nil, resources, nil,
		upgrader.WithAcceptTimeout(handshakeTimeout))
	if err != nil {
		return err
	}
	overTCP, err := tcp(up, resources)
	if err != nil {
		return err
	}
	overQUIC, err := libp2pquic.NewTransport(s.key, sockets, nil, nil, resources)
	if err != nil {
		return err
	}
	return errors.Join(s.swarm.AddTransport(overTCP), s.swarm.AddTransport(overQUIC), client.AddTransport(s, up))
}

type newTransport func(transport.Upgrader, network.ResourceManager) (transport.Transport, error)

func newTCP(up transport.Upgrader, resources network.ResourceManager) (transport.Transport, error) {
	// With port reuse, a second daemon would bind the same port without an error.
	return libp2ptcp.NewTCPTransport(up, resources, nil, libp2ptcp.DisableReuseport(), libp2ptcp.WithConnectionTimeout(connectTimeout))
}

// newQUICSockets counts a QUIC connection against the limits before its handshake.
func newQUICSockets(key crypto.PrivKey, resources network.ResourceManager) (*quicreuse.ConnManager, error) {
	// The same reset key after a restart ends peers' old connections at once.
	secret, err := key.Raw()
	if err != nil {
		return nil, err
	}
	keys, err := hkdf.Key(sha256.New, secret, nil, "meshd quic reset and token keys", 64)
	if err != nil {
		return nil, err
	}
	return quicreuse.NewConnManager(quic.StatelessResetKey(keys[:32]), quic.TokenGeneratorKey(keys[32:]),
		quicreuse.VerifySourceAddress(resources.VerifySourceAddress),
		quicreuse.ConnContext(func(ctx context.Context, info *quic.ClientInfo) (context.Context, error) {
			addr, err := quicreuse.ToQuicMultiaddr(info.RemoteAddr, quic.Version1)
			if err != nil {
				return ctx, err
			}
			scope, err := resources.OpenConnection(network.DirInbound, false, addr)
			if err != nil {
				return ctx, err
			}
			context.AfterFunc(ctx, scope.Done)
			return network.WithConnManagementScope(ctx, scope), nil
		}))
}

func newResources() (network.ResourceManager, error) {
	limits := rcmgr.PartialLimitConfig{
		System:    rcmgr.ResourceLimits{ConnsInbound: maxConns},
		Transient: rcmgr.ResourceLimits{ConnsInbound: maxHandshakes},
		PeerDefault: rcmgr.ResourceLimits{
			ConnsInbound:    maxConnsPerKey,
			StreamsInbound:  maxStreams,
			StreamsOutbound: maxStreams,
			Memory:          maxMemberMemory,
		},
	}.Build(rcmgr.InfiniteLimits)
	const v4, v6 = 32, 56 // the prefix that counts as one address
	pace := rate.Limit{RPS: connsPerSecond, Burst: maxConnsPerAddress}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: v4, ConnCount: maxConnsPerAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: v6, ConnCount: maxConnsPerAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{
			NetworkPrefixLimits: []rate.PrefixLimit{
				{Prefix: netip.MustParsePrefix("127.0.0.0/8")},
				{Prefix: netip.MustParsePrefix("::1/128")},
			},
			SubnetRateLimiter: rate.SubnetLimiter{
				IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: v4, Limit: pace}},
				IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: v6, Limit: pace}},
				GracePeriod:      time.Minute,
			},
		}))
}

// dial tries exactly addrs, however recently they failed.
func (s *quietHost) dial(ctx context.Context, id peer.ID, addrs []ma.Multiaddr) (network.Conn, error) {
	s.Peerstore().ClearAddrs(id)
	s.Peerstore().AddAddrs(id, addrs, peerstore.TempAddrTTL)
	s.swarm.Backoff().Clear(id)
	return s.swarm.DialPeer(ctx, id)
}

// Connect serves hole punching. Unlike the method that it hides, it is not
// content with a relayed connection when ctx asks for a direct one.
func (s *quietHost) Connect(ctx context.Context, to peer.AddrInfo) error {
	s.Peerstore().AddAddrs(to.ID, to.Addrs, peerstore.TempAddrTTL)
	_, err := s.swarm.DialPeer(ctx, to.ID)
	return err
}

// NewStream serves libp2p's relay and hole punching. Unlike the method that it
// hides, it gives up on a peer that does not answer.
func (s *quietHost) NewStream(ctx context.Context, id peer.ID, protos ...protocol.ID) (network.Stream, error) {
	stream, err := s.swarm.NewStream(ctx, id)
	if err != nil {
		return nil, err
	}
	return negotiate(ctx, stream, protos[0])
}

func (s *quietHost) Close() error {
	var errs []error
	for _, c := range slices.Backward(s.closers) {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}

func openStream(ctx context.Context, conn network.Conn, proto protocol.ID) (network.Stream, error) {
	s, err := conn.NewStream(ctx)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", proto, err)
	}
	return negotiate(ctx, s, proto)
}

func negotiate(ctx context.Context, s network.Stream, proto protocol.ID) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	defer resetWhenDone(ctx, s)()
	if err := errors.Join(s.SetProtocol(proto), multistream.SelectProtoOrFail(proto, s)); err != nil {
		_ = s.Reset()
		return nil, fmt.Errorf("open %s: %w", proto, err)
	}
	return s, nil
}

// resetWhenDone interrupts whatever waits on s when ctx ends, until stop is called.
func resetWhenDone(ctx context.Context, s network.Stream) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = s.Reset() })
}
