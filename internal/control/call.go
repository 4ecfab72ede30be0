package control

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"

	"meshd/internal/store"
)

// Ask sends a request and returns its first answer.
func (route Route[Request, Answer]) Ask(ctx context.Context, dir store.Dir, r Request) (answer Answer, err error) {
	err = route.post(ctx, dir, r, func(answers io.Reader) (err error) {
		answer, err = readAnswers[Answer](answers)()
		return err
	})
	return answer, err
}

// Stream sends a request and hands each answer to each, until that returns false or ctx ends.
func (route Route[Request, Answer]) Stream(ctx context.Context, dir store.Dir, r Request, each func(Answer) (more bool)) error {
	return route.post(ctx, dir, r, func(answers io.Reader) error {
		for next := readAnswers[Answer](answers); ; {
			a, err := next()
			if err = cmp.Or(err, ctx.Err()); err != nil || !each(a) {
				return err
			}
		}
	})
}

// post makes one request on a connection of its own. It uses no [http.Client],
// because the request must go out even if ctx has ended, so that a wake is never lost.
func (route Route[Request, Answer]) post(ctx context.Context, dir store.Dir, r Request, read func(io.Reader) error) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://meshd"+string(route), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	conn, err := dial(ctx, dir)
	if err != nil {
		return ErrDown
	}
	defer conn.Close()
	_ = request.Write(conn) // A failure shows in the response.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // That would read a stream to its end. The connection is closed.
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), whyHungUp(ctx, dir))
	case response.StatusCode != http.StatusOK:
		return ErrNotUnderstood
	case read(response.Body) != nil:
		return cmp.Or(ctx.Err(), ErrDown)
	}
	return nil
}

// whyHungUp tells a daemon that has just ended from one that still listens.
func whyHungUp(ctx context.Context, dir store.Dir) error {
	conn, err := dial(ctx, dir)
	if err != nil {
		return ErrDown
	}
	_ = conn.Close()
	return ErrNotUnderstood
}

func dial(ctx context.Context, dir store.Dir) (net.Conn, error) {
	path := dir.Path(store.Socket)
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	return new(net.Dialer).DialContext(context.WithoutCancel(ctx), "unix", path)
}
