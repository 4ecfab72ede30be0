package mesh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"meshd/internal/catchup"
	"meshd/internal/sys"
	"meshd/membership"
)

// Config says how to run a node. Key, Members, Log and Events are required.
type Config struct {
	Key ed25519.PrivateKey
	// Listen lists addresses that must all be bound, at once or as soon as the
	// machine has them. The default is port 7433 on all interfaces, TCP and QUIC,
	// with IPv6 where the machine has it.
	Listen []string
	// Announce, if set, is what others are told to dial instead of Listen.
	Announce []string
	// Relay carries traffic between members that cannot reach each other.
	Relay bool
	// LAN finds members, and announces this one, by multicast DNS.
	LAN bool
	// Round is the time between catch-ups. The default is 5 s.
	Round  time.Duration
	Logger *slog.Logger

	Members   Members
	Log       Log
	Events    Events
	Addresses AddressBook
	// Guests, if set, hears of the guests that [Visit] this node. They can be told notes, and get nothing else but the roster and addresses.
	Guests Events
	// Candidate, if set, answers [Enlist].
	Candidate Candidate

	// outside tells the addresses worth punching a hole for. Only tests, which
	// have nothing but loopback, set it.
	outside func(ma.Multiaddr) bool
	system  system
}

// system is where a running node waits on the operating system, apart from QUIC and
// the LAN. Tests replace it, since testing/synctest's clock stands still during such a wait.
type system struct {
	tcp            newTransport
	watchAddresses func(ctx context.Context, changed func())
}

// Members holds the roster. Its methods are called concurrently.
type Members interface {
	// Roster is called for every message. It must be cheap, and return the
	// same pointer until the roster changes.
	Roster() *membership.Roster
	// AddEdits stores edits durably. Roster shows them on return.
	AddEdits(ctx context.Context, edits []membership.Edit) error
	// Redeem admits joiner and returns the edits that it needs. The text of
	// an error goes to the joiner, who may be anyone.
	Redeem(ctx context.Context, joiner membership.Key, secret []byte, name string) ([]membership.Edit, error)
}

// An Entry names a line by its ID, and gives its time in MS.
type Entry = catchup.Entry

// A Shelf is a snapshot of one member's lines in one quota class. It has the
// member's Node; the Class, which is 0 for steers and 1 for the rest; the Quota
// of lines that it keeps; and its Entries, sorted by MS and then ID, which are
// never written to again.
type Shelf = catchup.Bucket

// Log holds the lines. Its methods are called concurrently.
type Log interface {
	// Shelves returns the lines to share, and the time in ms below which this
	// node wants none.
	Shelves() (buckets []Shelf, horizon int64)
	// Line returns a line as it was signed.
	Line(id [32]byte) ([]byte, bool)
	// Offer is the one way in, for gossip and catch-up alike. It must verify
	// the line's origin: from is only the member that handed it over. It may
	// keep line, and block until ctx ends. It reports whether to pass the line on.
	Offer(ctx context.Context, from membership.Key, line []byte) (forward bool)
}

// Events hears about members. For one member the calls come one at a time:
// Connected, any notes, Disconnected, and so on again, however quick the
// reconnect. They may call the [Mesh], apart from Close, and must not block.
type Events interface {
	Connected(peer membership.Key)
	Disconnected(peer membership.Key)
	// Note delivers what peer passed to [Mesh.Tell]. It may keep body.
	Note(peer membership.Key, body []byte)
}

// An AddressBook keeps members' signed addresses across restarts.
type AddressBook interface {
	// Load returns what was last saved, or what [Join] returned, or nothing.
	Load() ([]byte, error)
	Save(book []byte) error
}

func (c Config) withDefaults() (Config, error) {
	switch {
	case len(c.Key) != ed25519.PrivateKeySize:
		return c, fmt.Errorf("the key has %d bytes, want %d", len(c.Key), ed25519.PrivateKeySize)
	case c.Members == nil || c.Log == nil || c.Events == nil:
		return c, errors.New("the config needs Members, Log and Events")
	case c.Round < 0:
		return c, fmt.Errorf("the round is %v, want more than 0", c.Round)
	case c.Round == 0:
		c.Round = defaultRound
	}
	if len(c.Listen) == 0 {
		c.Listen = everywhere()
	}
	if c.outside == nil {
		c.outside = manet.IsPublicAddr
	}
	if c.system.tcp == nil {
		c.system = system{tcp: newTCP, watchAddresses: sys.WatchAddresses}
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	return c, nil
}

func everywhere() []string { return []string{"0.0.0.0", "::"} }
