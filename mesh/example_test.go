package mesh_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log"
	"sync"

	"meshd/membership"
	"meshd/mesh"
)

// A member keeps its roster in memory, and no log.
type member struct {
	key       ed25519.PrivateKey
	book      []byte
	connected chan membership.Key
	lines     chan []byte

	mu     sync.Mutex
	roster *membership.Roster
}

func newMember(collective membership.Key) *member {
	_, key, _ := ed25519.GenerateKey(nil)
	return &member{
		key: key, roster: membership.NewRoster(collective, nil),
		connected: make(chan membership.Key, 8), lines: make(chan []byte, 8),
	}
}

func (m *member) Roster() *membership.Roster {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.roster
}

func (m *member) AddEdits(_ context.Context, edits []membership.Edit) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.roster = m.roster.With(edits...)
	return nil
}

func (m *member) Redeem(ctx context.Context, joiner membership.Key, secret []byte, name string) ([]membership.Edit, error) {
	if string(secret) != "not much of a secret" {
		return nil, errors.New("no such invite")
	}
	grant, err := m.Roster().Admit(m.key, joiner, name, membership.Steer)
	if err == nil {
		err = m.AddEdits(ctx, []membership.Edit{grant})
	}
	return m.Roster().Edits(), err
}

func (m *member) Offer(_ context.Context, _ membership.Key, line []byte) bool {
	m.lines <- line // a real log checks the line's signature first
	return true
}

func (m *member) Shelves() ([]mesh.Shelf, int64) { return nil, 0 }
func (m *member) Line([32]byte) ([]byte, bool)   { return nil, false }
func (m *member) Connected(peer membership.Key)  { m.connected <- peer }
func (m *member) Disconnected(membership.Key)    {}
func (m *member) Note(membership.Key, []byte)    {}
func (m *member) Load() ([]byte, error)          { return m.book, nil }
func (m *member) Save([]byte) error              { return nil }

func (m *member) start(ctx context.Context, edits ...membership.Edit) *mesh.Mesh {
	m.roster = m.roster.With(edits...)
	node, err := mesh.Start(ctx, mesh.Config{
		Key: m.key, Listen: []string{"/ip4/127.0.0.1/tcp/0"},
		Members: m, Log: m, Events: m, Addresses: m,
	})
	if err != nil {
		log.Fatal(err)
	}
	return node
}

// Ana founds a collective. Ben joins it and publishes a line.
func Example() {
	ctx := context.Background()
	_, root, _ := ed25519.GenerateKey(nil)
	collective := membership.KeyOf(root)
	ana, ben := newMember(collective), newMember(collective)

	founding, err := ana.roster.Admit(root, membership.KeyOf(ana.key), "ana", membership.Admin)
	if err != nil {
		log.Fatal(err)
	}
	anasNode := ana.start(ctx, founding)
	defer anasNode.Close()

	edits, book, err := mesh.Join(ctx, ben.key, membership.Ticket{
		Collective: collective,
		Inviter:    membership.KeyOf(ana.key),
		Addrs:      anasNode.Addrs(),
		Secret:     []byte("not much of a secret"),
	}, "ben")
	if err != nil {
		log.Fatal(err)
	}
	ben.book = book
	bensNode := ben.start(ctx, edits...)
	defer bensNode.Close()

	fmt.Println("connected to", ben.Roster().Name(<-ben.connected))
	if err := bensNode.Publish(ctx, []byte("hello")); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ana got %s\n", <-ana.lines)
	// Output:
	// connected to ana
	// ana got hello
}
