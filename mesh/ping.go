package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	madns "github.com/multiformats/go-multiaddr-dns"

	"meshd/internal/sys"
	"meshd/membership"
)

// Ping times a round trip to a member. If there is no connection it tries every
// address, and unless that brings one it returns what went wrong at each.
func (m *Mesh) Ping(ctx context.Context, key membership.Key) (p Peer, failures map[string]string) {
	if !m.isMember(key) || key == m.self || !m.tasks.enter() {
		return Peer{Key: key}, nil
	}
	defer m.tasks.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	if !m.answers(ctx, key) {
		m.dialNow(key)
		failures = m.diagnose(ctx, key)
		if !m.answers(ctx, key) {
			p = m.Peer(key)
			p.Addr = ""
			return p, failures
		}
	}
	return m.Peer(key), nil
}

// answers reports whether a member's link is alive, and waits for the pong.
func (m *Mesh) answers(ctx context.Context, key membership.Key) bool {
	l := m.link(key)
	if l == nil || !l.usable() {
		return false
	}
	l.ping()
	l.probe()
	return poll(ctx, func() bool { return l.pinged.Load() == nil || !l.usable() }) && l.usable()
}

// diagnose tries each of a member's addresses, until all have failed or there is a link.
func (m *Mesh) diagnose(ctx context.Context, key membership.Key) map[string]string {
	m.mu.Lock()
	c := m.contact(key)
	m.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	linked := func() bool { l := m.link(key); return l != nil && l.usable() }
	m.tasks.Go(func() {
		poll(ctx, linked)
		cancel()
	})
	failures := m.host.try(ctx, peerID(key), m.addrsOf(c, everything, false))
	if slices.Contains(slices.Collect(maps.Values(failures)), noWelcome) {
		await(ctx, time.After(minDialTimeout))
	}
	return failures
}

// noWelcome is what is wrong with an address that works, if no link comes of it.
const noWelcome = "it answers, but does not take this machine for a member"

// try dials every address apart, because a dial of them all hides the errors when it times out.
func (s *quietHost) try(ctx context.Context, id peer.ID, addrs []ma.Multiaddr) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout+s.lag.times(dialTrips))
	defer cancel()
	outcomes := make([]string, len(addrs))
	var dials sync.WaitGroup
	for i, a := range addrs {
		dials.Go(func() {
			outcomes[i] = noWelcome
			err := s.tryOne(ctx, id, a)
			// Of two dials at once through one relay, libp2p tells only the first why it failed.
			for err != nil && strings.Contains(err.Error(), "concurrent active dial") && ctx.Err() == nil {
				err = s.tryOne(ctx, id, a)
			}
			if err != nil {
				outcomes[i] = printable(gist(err))
			}
		})
	}
	dials.Wait()
	failures := map[string]string{}
	for i, a := range addrs {
		failures[plain(a)] = outcomes[i]
	}
	return failures
}

func (s *quietHost) tryOne(ctx context.Context, id peer.ID, a ma.Multiaddr) error {
	resolved, err := madns.Resolve(ctx, a)
	if err != nil || len(resolved) == 0 {
		return cmp.Or(err, errors.New("the name has no address"))
	}
	for _, a := range resolved {
		var conn transport.CapableConn
		if conn, err = s.swarm.TransportForDialing(a).Dial(ctx, a, id); err == nil {
			return conn.Close()
		}
	}
	return err
}

// plain writes an address as people do.
func plain(a ma.Multiaddr) string {
	direct, relay := splitRelayed(a)
	var text string
	if isDirect(direct) {
		text = net.JoinHostPort(direct[0].Value(), direct[1].Value()) + "/" + direct[1].Protocol().Name
	}
	if relay != "" {
		key, _ := keyOf(relay)
		return "the relay " + cmp.Or(text, key.Short())
	}
	return cmp.Or(text, a.String())
}

// gist says in a few words what libp2p says in many.
func gist(err error) string {
	var timeout net.Error
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "the name is not known"
	case sys.SystemError(err) != nil:
		return sys.SystemError(err).Error()
	case errors.As(err, &timeout) && timeout.Timeout():
		return "no answer"
	case errors.As(err, new(sec.ErrPeerIDMismatch)):
		return "another node answers there"
	case strings.Contains(err.Error(), "NO_RESERVATION"), strings.Contains(err.Error(), "CONNECTION_FAILED"):
		return "not connected to the relay"
	case strings.Contains(err.Error(), "PERMISSION_DENIED"):
		return "turned away by the relay"
	}
	// QUIC keeps only the text of the system's error.
	if _, cause, ok := strings.Cut(err.Error(), "sendmsg: "); ok {
		cause, _, _ = strings.Cut(cause, "\n")
		return cause
	}
	if all, ok := errors.AsType[*swarm.DialError](err); ok && len(all.DialErrors) > 0 {
		return gist(all.DialErrors[0].Cause)
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.120s", first)
}
