package membership

import (
	"crypto/ed25519"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/blake2b"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed unless -rapid.seed asks for another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// tester is what testing.T, testing.B and rapid.T have in common.
type tester = rapid.TB

func private(name string) ed25519.PrivateKey {
	seed := blake2b.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func key(name string) Key { return KeyOf(private(name)) }

// A history is one node's roster, edited by people known by name.
type history struct {
	t tester
	*Roster
}

// acme is where most tests start:
//
//	root ─ fay ┬ ana ┬ cy (admin)
//	           │     └ mo (member)
//	           └ ben ─ sam (steer)
func acme(t tester) *history {
	h := &history{t, NewRoster(key("root"), nil)}
	h.admit("root", "fay", Admin)
	h.admit("fay", "ana", Admin)
	h.admit("fay", "ben", Admin)
	h.admit("ana", "cy", Admin)
	h.admit("ana", "mo", Member)
	h.admit("ben", "sam", Steer)
	return h
}

// fork returns another node's copy, cut off from this one.
func (h *history) fork() *history { return &history{h.t, h.Roster} }

func (h *history) add(edits ...Edit) { h.Roster = h.With(edits...) }

func (h *history) admit(signer, name string, role Role) Edit {
	h.t.Helper()
	e, err := h.Admit(private(signer), key(name), name, role)
	if err != nil {
		h.t.Fatal(err)
	}
	h.add(e)
	return e
}

func (h *history) set(signer, name string, role Role) Outcome {
	h.t.Helper()
	return h.undo(signer, name, role, nil)
}

func (h *history) undo(signer, name string, role Role, undo func(Edit) bool) Outcome {
	h.t.Helper()
	e, out, err := h.Change(private(signer), key(name), role, undo)
	if err != nil {
		h.t.Fatal(err)
	}
	h.add(e)
	return out
}

// since selects the edits that h does not hold yet.
func (h *history) since() func(Edit) bool {
	before := h.Roster
	return func(e Edit) bool { _, _, held := before.Grant(e.ID()); return !held }
}

func (h *history) grant(name string) ID {
	e, _ := h.Member(key(name))
	return e.Grant
}

func (h *history) want(roster string) {
	h.t.Helper()
	if got := describe(h.Members()); got != roster {
		h.t.Fatalf("the roster is\n\t%s\nwant\n\t%s", got, roster)
	}
}

func describe(entries []Entry) string {
	var words []string
	for _, e := range entries {
		words = append(words, e.Name+":"+string(e.Role))
	}
	return strings.Join(words, " ")
}

// sign makes any edit, honest or not.
func sign(t tester, signer string, by ID, name string, role Role, ends, keep []ID) Edit {
	t.Helper()
	e, err := signEdit(key("root"), private(signer), draft{by, key(name), strings.ToLower(name), role, ends, keep, false, ID{}, nil})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func ids(edits []Edit) []ID {
	var ids []ID
	for _, e := range edits {
		ids = append(ids, e.ID())
	}
	return ids
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func wantError(t tester, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}
