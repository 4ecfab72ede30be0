// Package control is the Unix socket over which a command wakes its store's
// daemon and asks what only the daemon knows, or knows sooner. Nothing that changes the store
// goes through it.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/membership"
)

// Version is that of this protocol. Release 1 named none, and counts as 0: its
// daemon knows no subscription, and is silent while a watched line has no news.
const Version = 1

// Heartbeat is the longest that a daemon leaves a subscriber without an answer.
const Heartbeat = time.Second

// maxPath is the longest path of a socket that every platform takes.
const maxPath = 103

// maxRequest has room for the largest line.
const maxRequest = 256 << 10

// ErrDown means that no daemon runs on the store.
var ErrDown = errors.New("the daemon is not running")

// Request is the one message of a command.
type Request struct {
	Version int `json:"v,omitempty"`
	// Wake has the daemon take up the store's files before it answers.
	Wake bool `json:"wake,omitempty"`
	// Subscribe has it answer again whenever a line, a session, a peer or a receipt changes.
	Subscribe bool `json:"subscribe,omitempty"`
	// Watch is the id of a line whose receipts are wanted. That subscribes too,
	// but leaves the peers' sessions out unless Subscribe is set.
	Watch string `json:"watch,omitempty"`
	// Again has it ask for those receipts again, and mark as stale each that has yet to come.
	Again bool `json:"again,omitempty"`
	// History asks for the other members' part of it.
	History *history.Window `json:"history,omitempty"`
	// Ping has it ping these members before it answers.
	Ping []membership.Key `json:"ping,omitempty"`
	// Leave has it tell the members that this machine is leaving.
	Leave bool `json:"leave,omitempty"`
	// Query has it work out what the command would have to read the whole store for. It is package client's.
	Query json.RawMessage `json:"query,omitempty"`
}

// Answer is what the daemon knows.
type Answer struct {
	Version  int                               `json:"v,omitempty"`
	Network  status.Network                    `json:"view"`
	Receipts map[membership.Key]status.Receipt `json:"receipts,omitempty"`
	History  *History                          `json:"history,omitempty"`
	Pings    []status.Ping                     `json:"pings,omitempty"`
	// Told is set if a member has heard of the leaving.
	Told bool `json:"told,omitempty"`
	// Result answers a query. Without one, the command is to read the store itself.
	Result []byte `json:"result,omitempty"`
}

// History is the other members' events, with the names of those whose part is missing.
type History struct {
	Events  []history.Event `json:"events"`
	Missing []string        `json:"missing"`
}

// Handler answers a request until it has no more to say, send fails, or ctx
// ends because the command has gone.
type Handler func(ctx context.Context, r Request, send func(Answer) error)

// Server is a store's listening socket.
type Server struct {
	listener net.Listener
	link     string
	temp     string
}

// Listen opens the socket. The caller holds the daemon's lock. In a store whose
// path is too long for a socket, the name is a link to one in a private folder.
func Listen(dir store.Dir) (*Server, error) {
	s := &Server{link: dir.Path(store.Socket)}
	path := s.link
	err := store.Remove(s.link)
	if err == nil && len(path) > maxPath {
		if s.temp, err = os.MkdirTemp(sys.ShortTempDir, "meshd-"); err == nil {
			path = filepath.Join(s.temp, "socket")
			err = os.Symlink(path, s.link)
		}
	}
	if err == nil {
		s.listener, err = net.Listen("unix", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the control socket: %w", err)
	}
	return s, nil
}

// Serve answers commands until ctx ends, and then removes the socket.
func (s *Server) Serve(ctx context.Context, handle Handler) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns.Go(func() {
		<-ctx.Done()
		_ = s.listener.Close()
		if s.temp != "" {
			_ = os.Remove(s.link)
			_ = os.Remove(s.temp)
		}
	})
	for {
		conn, err := s.listener.Accept()
		if ctx.Err() != nil && err != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("the control socket failed: %w", err)
		}
		conns.Go(func() { serve(ctx, conn, handle) })
	}
}

func serve(ctx context.Context, conn net.Conn, handle Handler) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var r Request
	if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r) != nil {
		return
	}
	watcher.Go(func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	})
	enc := json.NewEncoder(conn)
	handle(ctx, r, func(a Answer) error {
		a.Version = Version
		return enc.Encode(a)
	})
}

// Call sends a request and hands each answer to each, until that returns false
// or ctx ends.
func Call(ctx context.Context, dir store.Dir, r Request, each func(Answer) (more bool)) error {
	path := dir.Path(store.Socket)
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "unix", path)
	if err != nil {
		return ErrDown
	}
	defer conn.Close()
	r.Version = Version
	// The request goes out even if ctx is over, so that a wake is never lost.
	if err := json.NewEncoder(conn).Encode(r); err != nil {
		return ErrDown
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for dec := json.NewDecoder(conn); ; {
		var a Answer
		if err := dec.Decode(&a); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return ErrDown
		}
		a.Network.Running = true
		if !each(a) {
			return nil
		}
	}
}

// Wake tells the daemon, if there is one, that the store has changed, and does
// not wait. It is a hint: every round looks anyway.
func Wake(ctx context.Context, dir store.Dir) (running bool) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return !errors.Is(Call(ctx, dir, Request{Wake: true}, nil), ErrDown)
}
