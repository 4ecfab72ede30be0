package mesh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

var (
	errUnreachable = errors.New("cannot reach the inviter")
	errRefused     = errors.New("the inviter refused")
)

type joinRequest struct {
	Secret []byte `json:"secret"`
	Name   string `json:"name"`
}

// A joinAnswer follows the roster's edits and the members' addresses, unless it is a refusal.
type joinAnswer struct {
	Granted bool   `json:"granted,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Join redeems a ticket for key under the given name, without listening on any
// port. It returns edits by which key is a member of the ticket's collective,
// and what [AddressBook.Load] must return for the newcomer to find the others.
// After an error it is safe to try again with the same key.
func Join(ctx context.Context, key ed25519.PrivateKey, t membership.Ticket, name string) (edits []membership.Edit, addressBook []byte, err error) {
	host, err := newQuietHost(key)
	if err != nil {
		return nil, nil, err
	}
	defer host.Close()
	host.swarm.SetStreamHandler(func(s network.Stream) { _ = s.Reset() })

	answer, p, err := askToJoin(ctx, host, t, name)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, nil, fmt.Errorf("%w: %w", errUnreachable, ctx.Err())
	case err != nil:
		return nil, nil, fmt.Errorf("%w: %w", errUnreachable, err)
	case !answer.Granted:
		return nil, nil, fmt.Errorf("%w: %s", errRefused, printable(answer.Reason))
	}
	return checkGrant(t.Collective, membership.KeyOf(key), p)
}

func askToJoin(ctx context.Context, host *quietHost, t membership.Ticket, name string) (joinAnswer, parcel, error) {
	var addrs []ma.Multiaddr
	for _, s := range t.Addrs {
		// A later version may add kinds of address.
		if a, err := ma.NewMultiaddr(s); err == nil {
			addrs = append(addrs, a)
		}
	}
	if len(addrs) == 0 {
		return joinAnswer{}, parcel{}, errors.New("the ticket has no usable address")
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout+greetTimeout)
	defer cancel()
	conn, err := host.dial(network.WithDialPeerTimeout(ctx, handshakeTimeout), peerID(t.Inviter), addrs)
	if err != nil {
		return joinAnswer{}, parcel{}, dialFailure{t.Addrs, err}
	}
	s, err := openStream(ctx, conn, protoJoin)
	if err != nil {
		return joinAnswer{}, parcel{}, err
	}
	defer s.Close()
	defer resetWhenDone(ctx, s)()
	w := newWire(s)
	if err := w.send(jsonFrame(kindJoin, joinRequest{t.Secret, name})); err != nil {
		return joinAnswer{}, parcel{}, err
	}
	answer, p, err := readParcel[joinAnswer](w.frameReader, kindAnswer, maxEdits)
	if err != nil {
		return joinAnswer{}, parcel{}, fmt.Errorf("its answer was lost: %w", err)
	}
	return answer, p, nil
}

// A dialFailure says in one line what libp2p says in many.
type dialFailure struct {
	addrs []string
	err   error
}

func (f dialFailure) Unwrap() error { return f.err }

func (f dialFailure) Error() string {
	var all *swarm.DialError
	if !errors.As(f.err, &all) || len(all.DialErrors) == 0 {
		return "no answer from " + printable(strings.Join(f.addrs, ", "))
	}
	var each []string
	for _, e := range all.DialErrors {
		each = append(each, fmt.Sprintf("%s (%s)", e.Address, gist(e.Cause)))
	}
	return "tried " + printable(strings.Join(each, ", "))
}

func gist(err error) string {
	var errno syscall.Errno
	var timeout net.Error
	switch {
	case errors.As(err, &errno):
		return errno.Error()
	case errors.As(err, &timeout) && timeout.Timeout():
		return "no answer"
	case errors.As(err, new(sec.ErrPeerIDMismatch)):
		return "another node answers there"
	}
	return err.Error()
}

// printable keeps another machine's words from steering a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s[:min(len(s), maxJoin)])
}

// checkGrant trusts the collective's signatures, not the inviter's word.
func checkGrant(collective, self membership.Key, p parcel) ([]membership.Edit, []byte, error) {
	edits := make([]membership.Edit, len(p.edits))
	for i, raw := range p.edits {
		var err error
		if edits[i], err = membership.ParseEdit(collective, raw); err != nil {
			return nil, nil, fmt.Errorf("the inviter sent a bad edit: %w", err)
		}
	}
	roster := membership.NewRoster(collective, edits)
	if !isMember(roster, self) {
		return nil, nil, errors.New("the inviter's edits do not make this node a member")
	}
	var book []byte
	for _, raw := range p.records {
		if r, err := parseRecord(raw); err == nil && isMember(roster, r.key) {
			book = frame{kindRecord, r.raw}.appendTo(book)
		}
	}
	return roster.Edits(), book, nil
}

func (m *Mesh) serveJoin(l *link, w wire) error {
	_ = w.stream.SetReadDeadline(time.Now().Add(stallTimeout))
	request, _, err := readParcel[joinRequest](w.frameReader, kindJoin, maxJoin)
	if err != nil {
		return err
	}
	var answer []frame
	err = m.gate.work(l.ctx, m.gate.joiners, 0, func() error {
		answer = m.redeem(l, request)
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.send(answer...); err != nil {
		return err
	}
	return w.stream.Close()
}

func (m *Mesh) redeem(l *link, request joinRequest) []frame {
	edits, err := m.cfg.Members.Redeem(l.ctx, l.key, request.Secret, request.Name)
	if err != nil {
		return []frame{jsonFrame(kindAnswer, joinAnswer{Reason: err.Error()})}
	}
	m.RosterChanged()
	answer := editFrames(edits)
	for _, r := range m.book.all() {
		if m.isMember(r.key) {
			answer = append(answer, frame{kindRecord, r.raw})
		}
	}
	return append(answer, jsonFrame(kindAnswer, joinAnswer{Granted: true}))
}
