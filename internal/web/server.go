// Package web serves the page, the HTTP API, Alertmanager's webhook and the metrics.
//
// It acts through package client, as a command does, and so has its member's
// rights and no more. Only a bearer token authorises a request. There is no
// cookie and no CORS header, so no other site can make a browser use it.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"meshd/internal/client"
)

//go:embed page
var page embed.FS

// policy allows the page its own files, and no way to turn a text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

type server struct {
	client *client.Client
	// public is for the history, which is served without what never leaves the machine, and for the lesser tokens.
	public  *client.Client
	logger  *slog.Logger
	feed    *feed
	metrics *metrics
	limits  map[budget]*rate.Limiter
}

// A budget is a share of the requests. Those with no good token have one of their own.
type budget struct {
	right   Right
	changes bool
}

// Serve answers on a listener until ctx ends, and closes it.
func Serve(ctx context.Context, l net.Listener, c *client.Client, logger *slog.Logger) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newServer(c, logger)
	srv := &http.Server{
		Handler: s.routes(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: readWait, WriteTimeout: maxWait + writeWait, IdleTimeout: readWait, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	tasks.Go(func() { s.feed.run(ctx) })
	tasks.Go(func() { c.TimeConfirmations(ctx, s.metrics.confirmed) })
	tasks.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if srv.Shutdown(grace) != nil {
			_ = srv.Close()
		}
	})
	if err := srv.Serve(netutil.LimitListener(l, maxConns)); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("cannot serve the page: %w", err)
	}
	return nil
}

func newServer(c *client.Client, logger *slog.Logger) *server {
	public := c.Public()
	s := &server{client: c, public: public, logger: logger, feed: newFeed(c, public), metrics: newMetrics(public), limits: map[budget]*rate.Limiter{}}
	for _, right := range append(rights(), "") {
		s.limits[budget{right, false}] = rate.NewLimiter(readRate, readBurst)
		s.limits[budget{right, true}] = rate.NewLimiter(changeRate, changeBurst)
	}
	return s
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	for route, file := range map[string]string{"{$}": "index.html", "app.js": "app.js", "app.css": "app.css", "icon.svg": "icon.svg"} {
		mux.HandleFunc("GET /"+route, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/"+file) })
	}
	mux.Handle("GET /board", s.guard(s.stream(boardEvent)))
	mux.Handle("GET /board/history", s.guard(s.moreHistory))
	mux.Handle("POST /board", s.guard(s.act))
	mux.Handle("GET /api/v1/events", s.guard(takes(s.stream(statusEvent, sessionsEvent, receiptsEvent, historyEvent))))
	mux.Handle("GET /api/v1/status", s.guard(takes(s.status)))
	mux.Handle("GET /api/v1/sessions", s.guard(takes(s.sessions, "all")))
	mux.Handle("GET /api/v1/rules", s.guard(takes(s.rules)))
	mux.Handle("GET /api/v1/history", s.guard(takes(s.history, "since", "until", "line", "session", "rule", "brief", "limit", "before")))
	mux.Handle("GET /api/v1/history/{id}", s.guard(takes(s.story, "zone")))
	mux.Handle("GET /api/v1/receipts/{id}", s.guard(takes(s.receipts)))
	mux.Handle("GET /api/v1/requests", s.guard(takes(s.requests)))
	mux.Handle("POST /api/v1/requests/{id}", s.guard(takes(s.answer)))
	// A stray parameter must not keep a stop or an alert from being sent.
	mux.Handle("POST /api/v1/steers", s.guard(s.asSeenByToken((*server).steers), Alerts))
	mux.Handle("POST /api/v1/alertmanager", s.guard(s.asSeenByToken((*server).alertmanager), Alerts))
	mux.Handle("GET /metrics", s.guard(s.metrics.serve, Metrics))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cache-Control", "no-store")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		mux.ServeHTTP(w, r)
	})
}

// A request is one that its token allows.
type request struct {
	*http.Request
	right Right
}

// A handler answers, or returns an error before it has written anything.
type handler func(http.ResponseWriter, request) error

// asSeenByToken has a route see the sessions that the team is not told of only for the full token.
func (s *server) asSeenByToken(route func(*server, http.ResponseWriter, request) error) handler {
	return func(w http.ResponseWriter, r request) error {
		view := *s
		if r.right != Full {
			view.client = s.public
		}
		return route(&view, w, r)
	}
}

// guard lets through the full token, and those of the other rights given.
func (s *server) guard(next handler, also ...Right) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		right := rightOf(s.client.Dir(), r.Header.Get("Authorization"))
		var err error
		switch {
		case !s.limits[budget{right, r.Method == http.MethodPost}].Allow():
			w.Header().Set("Retry-After", "1")
			err = refuse(http.StatusTooManyRequests, "too many requests\nhint: try again in a second")
		case right == "":
			w.Header().Set("WWW-Authenticate", `Bearer realm="meshd"`)
			err = refuse(http.StatusUnauthorized, "the token is missing, wrong or replaced\nhint: send Authorization: Bearer TOKEN; meshd web token prints it")
		case right != Full && !slices.Contains(also, right):
			err = refuse(http.StatusForbidden, "the %s is not for this route", strings.ReplaceAll(string(right), "-", " "))
		default:
			err = next(w, request{r, right})
		}
		if err != nil {
			s.fail(w, err)
		}
	})
}

// A refusal is an error with its HTTP status. Any other error is the server's own.
type refusal struct {
	code int
	error
}

func refuse(code int, format string, args ...any) error {
	return refusal{code, fmt.Errorf(format, args...)}
}

// bad blames the request for an error, if there is one.
func bad(err error) error {
	_, barred := errors.AsType[client.RoleError](err)
	switch {
	case err == nil:
		return nil
	case barred: // Not 403, which says that the token is of no use.
		return refusal{http.StatusConflict, err}
	case errors.Is(err, client.ErrNoLine), errors.Is(err, client.ErrNoRequest):
		return refusal{http.StatusNotFound, err}
	}
	return refusal{http.StatusBadRequest, err}
}

func (s *server) fail(w http.ResponseWriter, err error) {
	code := http.StatusInternalServerError
	if r, ok := errors.AsType[refusal](err); ok {
		code = r.code
	} else if errors.Is(err, client.ErrFull) {
		code = http.StatusServiceUnavailable
	}
	if code >= http.StatusInternalServerError {
		s.logger.Warn("a request failed", "error", err)
	}
	cause, hint, _ := strings.Cut(err.Error(), "\nhint: ")
	_ = reply(w, code, struct {
		Error string `json:"error"`
		Hint  string `json:"hint,omitempty"`
	}{cause, hint})
}

func reply[T any](w http.ResponseWriter, code int, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(data, '\n')) // The caller may have gone.
	return nil
}
