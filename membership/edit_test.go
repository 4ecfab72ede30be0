package membership

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"
	"testing"
)

// fixture returns a file written by the first release. These never change.
func fixture(t tester, name string) string {
	data, err := os.ReadFile("testdata/format1/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}

func TestFormat1EditsStillRead(t *testing.T) {
	var edits []Edit
	for line := range strings.SplitSeq(fixture(t, "edits.jsonl"), "\n") {
		e, err := ParseEdit(key("root"), []byte(line))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, string(e.Bytes()), line)
		edits = append(edits, e)
	}
	// The edits name each other, so this pins their ids too.
	equal(t, describe(NewRoster(key("root"), edits).Members()), "ana:member ben:admin cy:admin fay:admin mo:member")
}

// body returns an edit by the root without its signature.
func body(t tester) string {
	raw := sign(t, "root", ID{}, "ana", Admin, nil, nil).Bytes()
	return string(raw[:len(raw)-sigSize]) + "}"
}

func TestSignedButMalformedEditIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range maxEditFields {
		fmt.Fprintf(&many, `"x%d":0,`, i)
	}
	for _, c := range []struct{ old, new, want string }{
		{`"v":1`, `"v":2`, "format 2"},
		{`"v":1`, `"role":"member","v":1`, "twice"},
		{`"v":1`, `"r\u006fle":"member","v":1`, "twice"},
		{`"v":1`, `"x":1,"X":2,"v":1`, "twice"},
		{`"v":1`, `"sig":"","v":1`, "twice"},
		{`"v":1`, many.String() + `"v":1`, "more than 64 fields"},
		{`"v":1`, "\n\"v\":1", "one line"},
		{`"v":1`, "\"x\":\"\xff\",\"v\":1", "UTF-8"},
		{`"v":1`, `"x":"` + strings.Repeat("x", MaxEditSize) + `","v":1`, "the limit"},
		{`"role"`, `"Role"`, "should be spelled"},
		{`"ends"`, `"endſ"`, "should be spelled"},
		{`"ends":[],`, ``, "missing"},
		{`"ends":[]`, `"ends":null`, "null"},
		{`"ends":[]`, `"ends":["00"]`, "bad id"},
		{`"admin"`, `"Admin"`, "unknown role"},
		{`"ana"`, `"Ana"`, "should be"},
		{`"ana"`, `"a\u001b"`, "bad name"},
		{`"by":""`, `"by":"` + ID{1}.String() + `"`, "empty for the root"},
		{key("ana").String(), strings.ToUpper(key("ana").String()), "lower-case"},
	} {
		_, err := ParseEdit(key("root"), seal(private("root"), []byte(strings.Replace(body(t), c.old, c.new, 1))))
		wantError(t, err, c.want)
	}
}

func TestForgedEditIsRefused(t *testing.T) {
	text := []byte(body(t))
	_, err := ParseEdit(key("root"), seal(private("eve"), text))
	wantError(t, err, "signature does not hold")

	untagged := fmt.Appendf(nil, `%s,"sig":"%x"}`, text[:len(text)-1], ed25519.Sign(private("root"), text))
	_, err = ParseEdit(key("root"), untagged)
	wantError(t, err, "signature does not hold")

	raw := seal(private("root"), text)
	_, err = ParseEdit(key("other"), raw)
	wantError(t, err, "belongs to team")
	for i := range raw {
		changed := bytes.Clone(raw)
		changed[i] ^= 1
		if _, err := ParseEdit(key("root"), changed); err == nil {
			t.Fatalf("a change to byte %d went unnoticed", i)
		}
	}
}

func TestUnknownFieldsPassThrough(t *testing.T) {
	raw := seal(private("root"), []byte(strings.Replace(body(t), `"v":1`, `"note": {"a":[1, 2]}, "v":1`, 1)))
	e, err := ParseEdit(key("root"), raw)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, NewRoster(key("root"), []Edit{e}).Edits()[0].Bytes(), raw)
}

func TestKeysAndIDsRoundTrip(t *testing.T) {
	k, _ := ParseKey(key("ana").String())
	id, _ := ParseID(ID{1, 2}.String())
	equal(t, k, key("ana"))
	equal(t, id, ID{1, 2})
	_, err := ParseKey(key("ana").Short())
	wantError(t, err, "64 lower-case hex digits")
}

// FuzzParseEdit also signs its input, as an admin could, to get past the
// signature check.
func FuzzParseEdit(f *testing.F) {
	f.Add([]byte(body(f)))
	for line := range strings.SplitSeq(fixture(f, "edits.jsonl"), "\n") {
		f.Add([]byte(line))
	}
	root, r := private("root"), acme(f).Roster
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, raw := range [][]byte{data, seal(root, append([]byte("{"), data[min(1, len(data)):]...))} {
			e, err := ParseEdit(r.Collective(), raw)
			if err != nil {
				continue
			}
			again, err := RestoreEdit(r.Collective(), e.Bytes())
			if err != nil || again.ID() != e.ID() || !bytes.Equal(e.Bytes(), raw) {
				t.Fatalf("%q does not read back: %v", raw, err)
			}
			next := r.With(e)
			equal(t, NewRoster(r.Collective(), next.Edits()).Members(), next.Members())
		}
	})
}
