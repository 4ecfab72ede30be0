// Package line encodes, signs and verifies the lines of the log.
//
// A line is one JSON object that begins {"id":"…","sig":"…", and its signature
// covers a domain tag, the collective and the exact bytes of the rest. Lines
// are never encoded again, so fields and kinds from later versions pass
// through whole.
//
// What is signed is "meshd line 1", a zero byte, the team's 32 bytes, and the line's bytes without id
// and sig. A line that stays on its machine is signed for a team of zeros. The id is the BLAKE2b-256
// hash of that, and sig its Ed25519 signature. Top-level keys are made of a-z, 0-9 and _, and each
// appears once.
//
// Every version of the format must keep id, sig, v, class, stays, kind, node, ms and outlast as they
// are, so that all releases prune alike. An unknown class counts as other.
package line

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/blake2b"

	"meshd/membership"
	"meshd/steer"
)

// MaxSize is the most bytes that a line may take.
const MaxSize = 32 << 10

const (
	domain = "meshd line 1\x00"
	// maxMS keeps sums of dates far from overflow and exact in any JSON reader.
	maxMS = 1 << 47

	idOpen   = `{"id":"`
	sigOpen  = `","sig":"`
	sigClose = `",`
	idEnd    = len(idOpen) + 2*blake2b.Size256
	sigStart = idEnd + len(sigOpen)
	sigEnd   = sigStart + 2*ed25519.SignatureSize
	bodyAt   = sigEnd + len(sigClose)
)

// Class is the quota that a line counts against. It is signed, so that nodes
// which do not know a kind still prune alike.
type Class uint8

// The classes. One that is not listed here counts as Other.
const (
	Other Class = iota
	Steer
)

func (c Class) String() string { return [...]string{Other: "other", Steer: "steer"}[c] }

// Line is a parsed line with its exact bytes.
type Line struct {
	// Message has only the id, sender, dates and kind of a line that is not
	// understood, whose kind is then marked so that it does nothing.
	steer.Message
	Hash   [blake2b.Size256]byte
	Sender membership.Key
	Class  Class
	// LocalOnly is set on a line that never leaves its sender's machine.
	LocalOnly bool
	// Keep is set on a keep line.
	Keep *Keep
	Raw  []byte
}

// header is what the encoding adds to a message.
type header struct {
	V         int    `json:"v"`
	Class     string `json:"class"`
	LocalOnly bool   `json:"stays,omitempty"`
}

type body struct {
	header
	steer.Message
}

// envelope is what every line has, of whatever version and kind.
type envelope struct {
	header
	Kind    steer.Kind `json:"kind"`
	Node    string     `json:"node"`
	MS      int64      `json:"ms"`
	Outlast int64      `json:"outlast"`
}

// Sign makes a line. One that is local only is signed for no collective, so that it
// outlives a change of collective and verifies on no other machine.
func Sign(key ed25519.PrivateKey, collective membership.Key, m steer.Message, localOnly bool) (*Line, error) {
	m.ID, m.Name, m.Role, m.Arrived, m.Lag = "", "", "", 0, 0
	m.Rule, m.Hours, m.OffUntil, m.Limit = "", steer.Hours{}, 0, steer.Figures{}
	m.Node = membership.KeyOf(key).String()
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(body{header{versionOf(&m.Order), classOf(m.Kind).String(), localOnly}, m}); err != nil {
		return nil, err
	}
	if localOnly {
		collective = membership.Key{}
	}
	return Parse(Seal(key, collective, bytes.TrimSpace(buf.Bytes())))
}

// Seal signs a JSON object as it stands, and puts the id and signature in front.
func Seal(key ed25519.PrivateKey, collective membership.Key, object []byte) []byte {
	signed := signedBytes(collective, object[1:])
	id := blake2b.Sum256(signed)
	return fmt.Appendf(nil, "%s%x%s%x%s%s", idOpen, id, sigOpen, ed25519.Sign(key, signed), sigClose, object[1:])
}

func signedBytes(collective membership.Key, rest []byte) []byte {
	return bytes.Join([][]byte{[]byte(domain), collective[:], {'{'}, rest}, nil)
}

// versionOf returns the first version that obeys an order as it is meant. An
// earlier one stores and passes on a line of a later version, and does nothing.
func versionOf(o *steer.Order) int {
	if o.To.Repo != "" || o.Long() {
		return 2
	}
	return 1
}

func classOf(kind steer.Kind) Class {
	if kind.Steers() {
		return Steer
	}
	return Other
}

// Parse reads a line and checks its limits, but not its origin. With an error
// it still returns what the line claims, for the refusal log.
func Parse(raw []byte) (*Line, error) {
	l := &Line{Raw: raw}
	var b body
	understood := json.Unmarshal(raw[:min(len(raw), 4*MaxSize)], &b)
	l.Message = b.Message
	l.Name, l.Role, l.Arrived, l.Lag = "", "", 0, 0
	l.Rule, l.Hours, l.OffUntil, l.Limit = "", steer.Hours{}, 0, steer.Figures{}
	if len(raw) > MaxSize {
		return l, fmt.Errorf("the line takes %d bytes, and the limit is %d", len(raw), MaxSize)
	}
	if len(raw) <= bodyAt || !bytes.HasPrefix(raw, []byte(idOpen)) ||
		string(raw[idEnd:sigStart]) != sigOpen || string(raw[sigEnd:bodyAt]) != sigClose {
		return l, errors.New("the line does not begin with an id and a signature")
	}
	l.ID = string(raw[len(idOpen):idEnd])
	known := b.V == versionOf(&b.Order) && b.Kind.Known()
	if understood != nil || !known {
		var e envelope
		if err := json.Unmarshal(raw, &e); err != nil {
			return l, fmt.Errorf("the line is malformed: %w", err)
		}
		b.header, l.Message = e.header, steer.Message{ID: l.ID, Node: e.Node, MS: e.MS, Outlast: e.Outlast}
		l.Kind = e.Kind
		if e.Kind.Known() {
			if e.V == 1 {
				return l, fmt.Errorf("the line is malformed: %w", cmp.Or(understood, errors.New("its address or its lifetime needs version 2")))
			}
			l.Kind = steer.Kind(fmt.Sprintf("%s/v%d", e.Kind, e.V))
		}
	} else if b.Class != classOf(b.Kind).String() {
		return l, fmt.Errorf("a %s cannot be of the class %q", b.Kind, b.Class)
	}
	l.Class, l.LocalOnly = Other, b.LocalOnly
	if b.Class == Steer.String() {
		l.Class = Steer
	}
	if l.Kind == keepKind && b.V == 1 && l.Class == Steer {
		var err error
		if l.Keep, err = parseKeep(raw); err != nil {
			return l, err
		}
	}
	return l, l.checkEnvelope()
}

func (l *Line) checkEnvelope() error {
	if !decodeHex(l.Hash[:], l.ID) || !decodeHex(l.Sender[:], l.Node) {
		return errors.New("the line's id or node is not lower-case hexadecimal")
	}
	if l.MS <= 0 || l.MS > maxMS || l.Outlast < 0 || l.Outlast > maxMS {
		return errors.New("the line's date is out of range")
	}
	return errors.Join(l.checkReferences(), l.Check())
}

// checkReferences holds the fields that name other things to the form of an id,
// since they are copied into files that are not JSON.
func (l *Line) checkReferences() error {
	var id [blake2b.Size256]byte
	notID := func(s string) bool { return !decodeHex(id[:], s) }
	if l.Grant != "" && notID(l.Grant) || l.Lifts != "" && notID(l.Lifts) || l.Repeats != "" && notID(l.Repeats) ||
		slices.ContainsFunc(slices.Concat(l.Ends, l.Outranks), notID) {
		return errors.New("the line's grant, lifts, repeats, ends or outranks is not a whole id")
	}
	// Any other line would count for longer than the TTL.
	var outlast int64
	if l.Long() {
		outlast = l.MS + l.ForMS
	}
	if l.Kind.Known() && !l.Kind.Traits().Ends && (l.Outlast != outlast || len(l.Ends) > 0) {
		return fmt.Errorf("a %s cannot end or outlast another line", l.Kind)
	}
	return nil
}

// decodeHex accepts one spelling only, so that a line has one form.
func decodeHex(dst []byte, s string) bool {
	if len(s) != 2*len(dst) || strings.ContainsAny(s, "ABCDEF") {
		return false
	}
	_, err := hex.Decode(dst, []byte(s))
	return err == nil
}

// Verify checks that the node which the line names signed it for the
// collective, and that every reader of JSON sees the same line.
func (l *Line) Verify(collective membership.Key) error {
	if l.LocalOnly {
		collective = membership.Key{}
	}
	signed := signedBytes(collective, l.Raw[bodyAt:])
	var sig [ed25519.SignatureSize]byte
	if blake2b.Sum256(signed) != l.Hash || !decodeHex(sig[:], string(l.Raw[sigStart:sigEnd])) ||
		!ed25519.Verify(l.Sender[:], signed, sig[:]) {
		return errors.New("bad signature: the line was forged, altered or made for another team")
	}
	if !utf8.Valid(l.Raw) || bytes.ContainsAny(l.Raw, "\r\n") || l.Raw[len(l.Raw)-1] != '}' {
		return errors.New("the line is not one line of UTF-8")
	}
	return checkKeys(l.Raw)
}

// checkKeys refuses the keys that readers disagree about. Go's reader folds
// case, so only lower-case ASCII keys are allowed, each once.
func checkKeys(raw []byte) error {
	dec := json.NewDecoder(bytes.NewReader(raw))
	if _, err := dec.Token(); err != nil {
		return err
	}
	seen := map[string]bool{}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if seen[key] || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			return fmt.Errorf("the key %q is repeated or not in lower case", key)
		}
		seen[key] = true
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return err
		}
	}
	return nil
}
