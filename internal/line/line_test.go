package line

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"meshd/membership"
	"meshd/steer"
)

func testKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }
func acme() membership.Key        { return membership.Key{1} }

// object is a line's JSON, with its node and date filled in.
func object(fields string) []byte {
	return fmt.Appendf(nil, `{"node":"%s","ms":1000,%s}`, membership.KeyOf(testKey()), fields)
}

const pause = `"v":1,"class":"steer","kind":"pause"`

func accept(raw []byte, collective membership.Key) (*Line, error) {
	l, err := Parse(raw)
	if err == nil {
		err = l.Verify(collective)
	}
	return l, err
}

func TestALineWithAnyByteChangedOrCutIsRefused(t *testing.T) {
	l, err := Sign(testKey(), acme(), steer.Message{Order: steer.Order{Kind: steer.Pause, Text: "a <b>\n"}, MS: 1000}, false)
	if err != nil || l.Verify(acme()) != nil || l.Class != Steer || l.Text != "a <b>\n" {
		t.Fatalf("signed %+v (%v)", l, err)
	}
	for i := range l.Raw {
		if _, err := accept(l.Raw[:i], acme()); err == nil {
			t.Errorf("cut at byte %d, it is accepted", i)
		}
		for _, bit := range []byte{0x01, 0x20} {
			altered := bytes.Clone(l.Raw)
			altered[i] ^= bit
			if _, err := accept(altered, acme()); err == nil {
				t.Errorf("accepted: %s", altered)
			}
		}
	}
	if l.Verify(membership.Key{2}) == nil {
		t.Error("it holds in another collective")
	}
}

func TestALineSignedByAnotherThanItsNodeIsRefused(t *testing.T) {
	forger := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	if _, err := accept(Seal(forger, acme(), object(pause)), acme()); err == nil || !strings.Contains(err.Error(), "bad signature") {
		t.Errorf("got %v", err)
	}
}

func TestASignedLineThatBreaksTheFormatIsRefused(t *testing.T) {
	id := strings.Repeat("a", 64)
	for _, c := range [][2]string{
		{pause + `,"kind":"resume"`, "repeated"},
		{pause + `,"\u006bind":"resume"`, "repeated"},
		{pause + `,"Kind":"resume"`, "lower case"},
		{pause + ",\"\u212aind\":\"resume\"", "lower case"},
		{pause + `,"id":"` + id + `"`, "repeated"},
		{pause + ",\n" + `"text":""`, "one line"},
		{pause + ",\"text\":\"\xff\"", "UTF-8"},
		{pause + `,"text":7`, "malformed"},
		{pause + `,"to":"ben"`, "malformed"},
		{pause + `,"text":"` + strings.Repeat("x", 4001) + `"`, "limit is 4000"},
		{pause + `,"text":"` + strings.Repeat(`\n`, 2001) + `"`, "limit is 4000"},
		{pause + `,"padding":"` + strings.Repeat("x", 32<<10) + `"`, "limit is 32768"},
		{pause + `,"for_ms":86400001`, "needs version 2"},
		{`"v":2,"class":"steer","kind":"pause","for_ms":86400001`, "cannot last"},
		{pause + `,"outlast":-1`, "out of range"},
		{pause + `,"outlast":999999999999`, "cannot end or outlast"},
		{pause + `,"grant":"mine"`, "whole id"},
		{`"v":1,"class":"other","kind":"pause"`, "class"},
		{`"v":1,"class":"steer","kind":"tell"`, "class"},
		{`"v":1,"class":"other","kind":"tell","ends":["` + id + `"]`, "cannot end or outlast"},
		{`"v":1,"class":"steer","kind":"resume","ends":["\npause\tx\tlocal"]`, "whole id"},
		{`"v":1,"class":"steer","kind":"lift","lifts":"7f3a"`, "whole id"},
		{`"v":1,"class":"steer","kind":"lift"`, "must name"},
	} {
		if _, err := accept(Seal(testKey(), acme(), object(c[0])), acme()); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.100s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestWhatThisVersionDoesNotKnowIsAcceptedAndIgnored(t *testing.T) {
	for _, c := range []struct {
		fields string
		kind   steer.Kind
		class  Class
	}{
		{pause + `,"urgency":{"Level":3},"text":"` + strings.Repeat("x", 4000) + `"`, steer.Pause, Steer},
		{pause + `,"role":"local","name":"ana","arrived":5`, steer.Pause, Steer},
		{`"v":1,"class":"steer","kind":"halt","to":{"gpu":1},"text":[]`, "halt", Steer},
		{`"v":1,"class":"bulk","kind":"note"`, "note", Other},
		{`"v":2,"class":"steer","kind":"pause"`, "pause/v2", Steer},
	} {
		l, err := accept(Seal(testKey(), acme(), object(c.fields)), acme())
		if err != nil || l.Kind != c.kind || l.Class != c.class || l.Role != "" || l.Name != "" || l.Arrived != 0 {
			t.Errorf("%.100s: got a %s of class %s from %q as %q (%v)", c.fields, l.Kind, l.Class, l.Name, l.Role, err)
		}
	}
}

// FuzzLine signs what it is given, so that it gets past the signature.
func FuzzLine(f *testing.F) {
	for _, fields := range []string{
		pause + `,"to":"lane:a/b@here","text":"x","for_ms":5,"stays":false`,
		`"v":1,"class":"steer","kind":"resume","outlast":2000,"ends":["` + strings.Repeat("a", 64) + `"]`,
		`"v":1,"class":"steer","kind":"veto","commands":["git push*"]`,
		`"v":1,"class":"other","kind":"tell","to":"session:s@here"`,
		`"v":2,"kind":"halt","to":[]`,
	} {
		f.Add(object(fields))
	}
	key := testKey()
	f.Fuzz(func(t *testing.T, data []byte) {
		if l, _ := Parse(data); l == nil {
			t.Fatal("nothing for the refusal log")
		}
		if len(data) == 0 {
			return
		}
		l, err := accept(Seal(key, acme(), data), acme())
		if err != nil {
			return
		}
		var exact map[string]json.RawMessage
		var node string
		if json.Unmarshal(l.Raw, &exact) != nil || json.Unmarshal(exact["node"], &node) != nil || node != l.Sender.String() {
			t.Errorf("a reader that does not fold case sees another line: %s", l.Raw)
		}
		if acts := l.Kind == steer.Pause || l.Kind == steer.Veto || l.Kind == steer.Tell; acts && l.Expires() > l.MS+steer.TTL.Milliseconds() {
			t.Errorf("it outlives the TTL: %s", l.Raw)
		}
		if l.Kind.Steers() && l.Class != Steer || strings.ContainsAny(l.To.String()+strings.Join(l.Ends, ""), "\t\n") {
			t.Errorf("it does not fit the indexes: %s", l.Raw)
		}
	})
}
