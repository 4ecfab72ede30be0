package mesh

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// A route is one way to a node: its own addresses, or those through one relay.
type route struct {
	relay peer.ID // empty for the node's own
	addrs []ma.Multiaddr
}

// routesOf groups addresses by relay. The node's own come first.
func routesOf(addrs []ma.Multiaddr) []route {
	routes := []route{{}}
	for _, a := range addrs {
		_, relay := splitRelayed(a)
		i := slices.IndexFunc(routes, func(r route) bool { return r.relay == relay })
		if i < 0 {
			i, routes = len(routes), append(routes, route{relay: relay})
		}
		routes[i].addrs = append(routes[i].addrs, a)
	}
	return slices.DeleteFunc(routes, func(r route) bool { return len(r.addrs) == 0 })
}

// call opens one stream to a node, by whichever route works first, without listening on any port.
//
// Each route has a host of its own. One host tries a node's relays one at a
// time, so a few that are silent would use up the time of the one that works.
func call(ctx context.Context, key ed25519.PrivateKey, to membership.Key, at []string, proto protocol.ID) (w wire, hangUp func(), err error) {
	routes := routesOf(parseKnown(at))
	if len(routes) == 0 {
		return w, nil, errors.New("there is no usable address")
	}
	race, decide := context.WithCancel(ctx)
	defer decide()
	var first sync.Once
	var attempts sync.WaitGroup
	failures := make([]error, len(routes))
	stagger := min(routeStagger, handshakeTimeout/time.Duration(len(routes)))
	for i, r := range routes {
		attempts.Go(func() {
			if i > 0 && !sleep(race, time.Duration(i+1)*stagger) {
				failures[i] = dialFailure{r.addrs, race.Err()}
				return
			}
			host, stream, err := r.open(race, key, peerID(to), proto)
			if err != nil {
				failures[i] = err
				return
			}
			won := false
			first.Do(func() { won = true })
			if !won {
				host.Close()
				return
			}
			decide()
			talk, cancel := context.WithTimeout(ctx, handshakeTimeout+greetTimeout)
			resetWhenDone(talk, stream)
			w, hangUp = newWire(stream), func() { stream.Close(); cancel(); host.Close() }
		})
	}
	attempts.Wait()
	if hangUp == nil {
		return w, nil, whyNoRoute(failures)
	}
	return w, hangUp, nil
}

// open returns a stream by this route, and the host to close after it.
func (r route) open(ctx context.Context, key ed25519.PrivateKey, to peer.ID, proto protocol.ID) (*quietHost, network.Stream, error) {
	host, err := newQuietHost(key, newTCP)
	if err != nil {
		return nil, nil, err
	}
	host.swarm.SetStreamHandler(func(s network.Stream) { _ = s.Reset() })
	conn, err := r.dial(network.WithDialPeerTimeout(ctx, handshakeTimeout), host, to)
	if err != nil {
		host.Close()
		return nil, nil, dialFailure{r.addrs, cmp.Or(ctx.Err(), err)}
	}
	stream, err := openStream(ctx, conn, proto)
	if err != nil {
		host.Close()
		return nil, nil, brief{err}
	}
	return host, stream, nil
}

// dial connects to the relay first, so that all of its addresses are tried together.
func (r route) dial(ctx context.Context, host *quietHost, to peer.ID) (network.Conn, error) {
	if r.relay == "" {
		return host.dial(ctx, to, r.addrs)
	}
	direct := make([]ma.Multiaddr, len(r.addrs))
	for i, a := range r.addrs {
		direct[i], _ = splitRelayed(a)
	}
	if _, err := host.dial(ctx, r.relay, direct); err != nil {
		return nil, err
	}
	return host.dial(ctx, to, []ma.Multiaddr{through(r.relay)})
}

// whyNoRoute returns one error for all routes. One that got past the dial says the most.
func whyNoRoute(failures []error) error {
	var relayed, direct dialFailures
	for _, err := range failures {
		dial, ok := errors.AsType[dialFailure](err)
		if !ok {
			return err
		}
		if isRelayed(dial.addrs[0]) {
			relayed = append(relayed, dial)
		} else {
			direct = append(direct, dial)
		}
	}
	// The relays come first, since a long list is cut.
	return append(relayed, direct...)
}

// A brief is an error in a few words.
type brief struct{ err error }

func (b brief) Unwrap() error { return b.err }
func (b brief) Error() string { return printable(gist(b.err)) }

// A dialFailure says in one short line what libp2p says in many.
type dialFailure struct {
	addrs []ma.Multiaddr
	err   error
}

func (f dialFailure) Unwrap() error { return f.err }
func (f dialFailure) Error() string { return dialFailures{f}.Error() }

// cause says what went wrong at one of the addresses.
func (f dialFailure) cause(addr ma.Multiaddr) string {
	cause := "no answer"
	all, ok := errors.AsType[*swarm.DialError](f.err)
	if !ok {
		return cause
	}
	a, _ := splitRelayed(addr)
	if len(a) > 0 && isNamed(a) && errors.Is(all.Cause, swarm.ErrNoGoodAddresses) {
		return "the name is not known"
	}
	for _, e := range all.DialErrors {
		// A name is reported as the address that it stands for.
		sameAddr := a.Equal(e.Address) || len(a) > 0 && isNamed(a) && a[1:].Equal(e.Address[1:])
		// What a relay answers holds for all of its addresses.
		if sameAddr || isRelayed(e.Address) {
			cause = gist(e.Cause)
		}
	}
	return cause
}

// dialFailures are those of several routes to one node.
type dialFailures []dialFailure

func (all dialFailures) Unwrap() (errs []error) {
	for _, f := range all {
		errs = append(errs, f.err)
	}
	return errs
}

func (all dialFailures) Error() string {
	const most = 12
	var hosts, causes []string
	for _, f := range all {
		for _, a := range f.addrs {
			// TCP and QUIC go to the same place, and TCP's error says more.
			host, _, _ := strings.Cut(plain(a), "/")
			if !slices.Contains(hosts, host) {
				hosts, causes = append(hosts, host), append(causes, host+" ("+f.cause(a)+")")
			}
		}
	}
	if len(causes) > most {
		causes = append(causes[:most], fmt.Sprintf("and %d more", len(causes)-most))
	}
	return "tried " + printable(strings.Join(causes, ", "))
}
