package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// maxPath is the longest path of a socket that every platform takes.
	maxPath = 103
	// maxRequest has room for the largest line.
	maxRequest = 256 << 10
	// headerWait is how long a command has to send its request's header.
	headerWait = 10 * time.Second
)

// Handle adds a route. Its handler answers until it has no more to say, send
// fails, or ctx ends because the command has gone.
func (route Route[Request, Answer]) Handle(mux *http.ServeMux, handle func(ctx context.Context, r Request, send func(Answer) error)) {
	mux.HandleFunc(http.MethodPost+" "+string(route), func(w http.ResponseWriter, request *http.Request) {
		// The server notices that a command has gone only once the body is read to its end.
		body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxRequest))
		var r Request
		if err := cmp.Or(err, json.Unmarshal(body, &r)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/x-ndjson")
		flush := http.NewResponseController(w).Flush
		_ = flush() // A wake waits only for the header, and counts even if its command has gone.
		handle(request.Context(), r, func(a Answer) error { return errors.Join(writeAnswer(w, a), flush()) })
	})
}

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

// Serve answers commands until ctx ends. Then it removes the socket, and waits for the handlers.
func (s *Server) Serve(ctx context.Context, routes http.Handler) error {
	var conns sync.WaitGroup
	server := &http.Server{
		Handler: routes, ReadHeaderTimeout: headerWait,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateClosed:
				conns.Done()
			}
		},
	}
	// The listener closes before the connections, so that a command which is cut off finds no daemon.
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })()
	err := server.Serve(s.listener)
	_ = server.Close()
	conns.Wait()
	if s.temp != "" {
		_ = os.Remove(s.link)
		_ = os.Remove(s.temp)
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the control socket failed: %w", err)
}
