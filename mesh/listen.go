package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/quic-go/quic-go"

	"meshd/internal/sys"
)

// listen binds addresses one by one, because libp2p is content if any one binds.
// It returns those that the machine does not have yet, such as a VPN's.
func (s *quietHost) listen(addrs []ma.Multiaddr) (awaited []ma.Multiaddr, err error) {
	for _, a := range addrs {
		switch err := s.swarm.AddListenAddr(a); {
		case err == nil:
		case manet.IsIPUnspecified(a) && a[0].Code() == ma.P_IP6 && !errors.Is(err, sys.ErrAddressInUse) && len(s.swarm.ListenAddresses()) > 0:
			// A machine may have no IPv6.
		case errors.Is(err, sys.ErrAddressUnavailable):
			awaited = append(awaited, a)
		default:
			return nil, fmt.Errorf("cannot listen on %s: %w", a, err)
		}
	}
	return awaited, nil
}

// listenLate binds the addresses that the machine did not have before.
func (m *Mesh) listenLate() {
	before := *m.awaited.Load()
	awaited, err := m.host.listen(before)
	if err != nil {
		m.log.Warn(err.Error())
	} else if len(awaited) < len(before) {
		m.awaited.Store(&awaited)
		m.log.Info("listening", "addrs", m.host.place.dialable(m.host.swarm.ListenAddresses()))
	}
}

// Awaited returns the addresses of [Config.Listen] that the machine does not
// have. The node listens on each as soon as it appears, and dials out meanwhile.
func (m *Mesh) Awaited() []string { return texts(*m.awaited.Load()) }

// tuneQUIC changes what libp2p has no option for.
func tuneQUIC(sockets *quicreuse.ConnManager) {
	for _, c := range []*quic.Config{sockets.ClientConfig(), serverConfig(sockets)} {
		// With their headers, the usual first packets do not fit an MTU of 1280, such as Tailscale's.
		c.InitialPacketSize = 1200
		// Links are pinged sooner than this unless there are very many, and a NAT forgets after 30 s.
		c.KeepAlivePeriod, c.MaxIdleTimeout = 29*time.Second, 90*time.Second
	}
}

func serverConfig(sockets *quicreuse.ConnManager) *quic.Config {
	return (*quic.Config)(reflect.ValueOf(sockets).Elem().FieldByName("serverConfig").UnsafePointer())
}

// Dialable returns what a node that listens and announces as in a [Config] has to tell
// others, the best first. It tells them the first [MaxAddrs].
func Dialable(listen, announce []string) ([]string, error) {
	if len(listen) == 0 {
		listen = everywhere()
	}
	bound, err := parseAddrs(listen)
	if i := slices.IndexFunc(bound, isNamed); i >= 0 {
		return nil, fmt.Errorf("cannot listen on a name, %s: give an address of this machine, and announce the name", bound[i][0].Value())
	}
	told, bad := parseAnnounced(announce)
	if len(announce) == 0 {
		var here place
		here.look()
		told = here.dialable(bound)
	}
	return texts(told), cmp.Or(err, bad)
}
