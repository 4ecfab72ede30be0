// Package model is a model server that a test plays by hand, one answer at a
// time. It speaks the streaming formats of Anthropic's Messages, OpenAI's
// Responses and Chat Completions, and Gemini, on loopback.
//
// It shows what a harness sends to a model, and what it does with an answer.
// It cannot show that a real model would obey what it reads.
package model

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Call is the model's answer. The zero Call ends the turn.
type Call struct {
	Tool string
	// Input is the tool's arguments as JSON, or any text if Freeform is set.
	Input string
	// Freeform and Namespace exist only in the Responses format.
	Freeform  bool
	Namespace string
	// Refused answers the request with HTTP 400.
	Refused bool
}

// Args are a tool's arguments, where all are text.
type Args map[string]string

// Use returns a call of a tool.
func Use(tool string, args Args) Call {
	input, _ := json.Marshal(args) // A map of strings always encodes.
	return Call{Tool: tool, Input: string(input)}
}

// A Request waits for the model's answer.
type Request struct {
	// History is the conversation so far, and Tools what is on offer, as JSON.
	History, Tools string

	answer chan Call
}

// Answer sends the answer. A request takes only one.
func (r *Request) Answer(c Call) { r.answer <- c }

// Server holds requests until a test takes and answers them.
type Server struct {
	URL string

	http  *httptest.Server
	holds func(*Request) bool
	ids   atomic.Int64
	aside atomic.Int64

	mu      sync.Mutex
	waiting []*Request
}

// Start starts a server that holds the requests that matter. It ends the
// others at once, such as those for a conversation's title.
func Start(matters func(*Request) bool) *Server {
	s := &Server{holds: matters}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close drops the requests that wait, and stops the server.
func (s *Server) Close() {
	_ = s.http.Listener.Close()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Answered counts the answers so far.
func (s *Server) Answered() int64 { return s.ids.Load() }

// Aside counts those among them to requests that were not held.
func (s *Server) Aside() int64 { return s.aside.Load() }

// Take returns the oldest waiting request that is wanted, or nil.
func (s *Server) Take(wanted func(*Request) bool) *Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, wanted)
	if i < 0 {
		return nil
	}
	r := s.waiting[i]
	s.waiting = slices.Delete(s.waiting, i, i+1)
	return r
}

func (s *Server) serve(w http.ResponseWriter, req *http.Request) {
	var body struct{ Messages, Input, Contents, Tools json.RawMessage }
	data, err := io.ReadAll(req.Body)
	if err != nil || req.Method != http.MethodPost || json.Unmarshal(data, &body) != nil {
		http.NotFound(w, req)
		return
	}
	encode := formatOf(req.URL.Path)
	if encode == nil {
		// All that is left is to count tokens.
		reply(w, "application/json", `{"input_tokens":10,"totalTokens":10}`)
		return
	}
	r := &Request{History: string(slices.Concat(body.Messages, body.Input, body.Contents)), Tools: string(body.Tools), answer: make(chan Call, 1)}
	var call Call
	if s.holds(r) {
		s.mu.Lock()
		s.waiting = append(s.waiting, r)
		s.mu.Unlock()
		select {
		case call = <-r.answer:
		case <-req.Context().Done():
			s.Take(func(other *Request) bool { return other == r })
			return
		}
	} else {
		s.aside.Add(1)
	}
	if call.Refused {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"type":"error","error":{"type":"invalid_request_error","code":400,"message":"scripted refusal"}}`)
		return
	}
	events := encode(s.ids.Add(1), call)
	if strings.HasSuffix(req.URL.Path, ":generateContent") {
		reply(w, "application/json", events[0].data)
		return
	}
	var stream strings.Builder
	for _, e := range events {
		if e.name != "" {
			stream.WriteString("event: " + e.name + "\n")
		}
		stream.WriteString("data: " + e.data + "\n\n")
	}
	reply(w, "text/event-stream", stream.String())
}

func reply(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body) // A harness that has gone fails its test anyway.
}
