package membership

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/blake2b"
)

const (
	editFormat = 1
	// editTag keeps a signature on an edit from passing for any other.
	editTag = "meshd/edit/1\n"

	// The signature is the last field, so that the signed bytes can be cut
	// out of a line without encoding anything again.
	sigOpen  = `,"sig":"`
	sigClose = `"}`
	sigSize  = len(sigOpen) + 2*ed25519.SignatureSize + len(sigClose)
)

// An Edit is a signed change to the roster. Its signature holds; whether it
// counts is for a [Roster] to say. The zero Edit is no edit.
type Edit struct{ d *edit }

type edit struct {
	draft
	id         ID
	collective Key
	signer     Key
	raw        string
}

// A draft is what an edit says.
type draft struct {
	By   ID // the signer's admin grant; zero for the root
	Key  Key
	Name string
	Role Role // Revoked makes a revocation, any other a grant
	Ends []ID // grants to Key that this edit ends
	Keep []ID // edits signed under those grants that still count
	Pass bool // Key is a pass, not a member
	// Ticket is, on a grant, the ticket of several uses that Key came in with. A
	// revocation that has it also ends the grants under it that Keep does not list.
	Ticket ID
	// Rules is the content of a version of the rules, whose Ends are the versions that it replaces.
	Rules json.RawMessage
}

type wireEdit struct {
	V          int    `json:"v"`
	Collective Key    `json:"collective"`
	Signer     Key    `json:"signer"`
	By         string `json:"by"`
	Key        Key    `json:"key"`
	Name       string `json:"name"`
	Role       Role   `json:"role"`
	Ends       []ID   `json:"ends"`
	Keep       []ID   `json:"keep"`
	Nonce      string `json:"nonce"`
	// These are raw so that no value of them makes an edit bad which release 1 takes.
	Pass   json.RawMessage `json:"pass,omitempty"`
	Ticket json.RawMessage `json:"ticket,omitempty"`
	Rules  json.RawMessage `json:"rules,omitempty"`
}

// ID returns the name by which other edits refer to this one.
func (e Edit) ID() ID {
	if e.d == nil {
		return ID{}
	}
	return e.d.id
}

// Bytes returns the edit exactly as it was signed: one line of JSON, without
// a newline.
func (e Edit) Bytes() []byte {
	if e.d == nil {
		return nil
	}
	return []byte(e.d.raw)
}

// signEdit signs a draft as it is, whether or not it would count. Commands
// use [Roster.Admit] and [Roster.Change], which refuse what would not.
func signEdit(collective Key, signer ed25519.PrivateKey, d draft) (Edit, error) {
	w := wireEdit{
		V: editFormat, Collective: collective, Signer: KeyOf(signer),
		Key: d.Key, Name: d.Name, Role: d.Role,
		Ends: append([]ID{}, d.Ends...), Keep: append([]ID{}, d.Keep...),
		Nonce: rand.Text(), Rules: d.Rules,
	}
	if d.Pass {
		w.Pass = json.RawMessage("true")
	}
	if d.Ticket != (ID{}) {
		w.Ticket = json.RawMessage(`"` + d.Ticket.String() + `"`)
	}
	if d.By != (ID{}) {
		w.By = d.By.String()
	}
	body, err := json.Marshal(w)
	if err != nil {
		return Edit{}, fmt.Errorf("encoding an edit: %w", err)
	}
	return RestoreEdit(collective, seal(signer, body))
}

// seal adds the signature to a JSON object.
func seal(signer ed25519.PrivateKey, body []byte) []byte {
	sig := ed25519.Sign(signer, slices.Concat([]byte(editTag), body))
	return fmt.Appendf(nil, "%s%s%x%s", body[:len(body)-1], sigOpen, sig, sigClose)
}

// ParseEdit checks an edit's form, collective and signature. Fields that it
// does not know are signed, kept and ignored.
func ParseEdit(collective Key, raw []byte) (Edit, error) {
	e, signed, sig, err := decodeEdit(collective, raw)
	if err == nil {
		err = checkFields(signed[len(editTag):])
	}
	if err != nil {
		return Edit{}, fmt.Errorf("bad edit: %w", err)
	}
	if !ed25519.Verify(e.signer[:], signed, sig) {
		return Edit{}, errors.New("bad edit: the signature does not hold")
	}
	return Edit{e}, nil
}

// RestoreEdit reads again the very bytes that [ParseEdit] once accepted. It
// does not check the signature, so it is only for a caller's own storage.
func RestoreEdit(collective Key, raw []byte) (Edit, error) {
	e, _, _, err := decodeEdit(collective, raw)
	if err != nil {
		return Edit{}, fmt.Errorf("bad edit: %w", err)
	}
	return Edit{e}, nil
}

func decodeEdit(collective Key, raw []byte) (e *edit, signed, sig []byte, err error) {
	if signed, sig, err = unseal(raw); err != nil {
		return nil, nil, nil, err
	}
	var w wireEdit
	if err := json.Unmarshal(signed[len(editTag):], &w); err != nil {
		return nil, nil, nil, err
	}
	d, err := w.draft(collective)
	if err != nil {
		return nil, nil, nil, err
	}
	return &edit{d, blake2b.Sum256(signed), collective, w.Signer, string(raw)}, signed, sig, nil
}

// unseal splits a line into what was signed, tag included, and the signature.
func unseal(raw []byte) (signed, sig []byte, err error) {
	if len(raw) > MaxEditSize {
		return nil, nil, fmt.Errorf("%d bytes, and the limit is %d", len(raw), MaxEditSize)
	}
	cut := len(raw) - sigSize
	if cut < 1 || raw[0] != '{' || !bytes.HasPrefix(raw[cut:], []byte(sigOpen)) || !bytes.HasSuffix(raw, []byte(sigClose)) {
		return nil, nil, errors.New("not a JSON object that ends with its signature")
	}
	if bytes.IndexByte(raw, '\n') >= 0 || bytes.IndexByte(raw, '\r') >= 0 || !utf8.Valid(raw) {
		return nil, nil, errors.New("not one line of UTF-8")
	}
	sig = make([]byte, ed25519.SignatureSize)
	digits := raw[cut+len(sigOpen):][:hex.EncodedLen(len(sig))]
	return slices.Concat([]byte(editTag), raw[:cut], []byte("}")), sig, unhex(sig, digits, "signature")
}

func (w *wireEdit) draft(collective Key) (draft, error) {
	d := draft{Key: w.Key, Name: w.Name, Role: w.Role, Ends: w.Ends, Keep: w.Keep, Rules: w.Rules, Pass: w.Role == Revoked && string(w.Pass) == "true"}
	if len(w.Ticket) > 0 && json.Unmarshal(w.Ticket, &d.Ticket) != nil {
		d.Ticket = ID{}
	}
	switch {
	case w.V != editFormat:
		return d, fmt.Errorf("format %d, and this meshd knows only format %d", w.V, editFormat)
	case w.Collective != collective:
		return d, fmt.Errorf("it belongs to team %s, not %s", w.Collective.Short(), collective.Short())
	case (w.By == "") != (w.Signer == collective):
		return d, errors.New(`"by" must be empty for the root, and only for the root`)
	case w.Key == collective || w.Key == Key{}:
		return d, fmt.Errorf("machine %s cannot be a member", w.Key.Short())
	case w.Role != Revoked && w.Role.level() == 0:
		return d, fmt.Errorf("unknown role %.40q", w.Role)
	case len(w.Ends)+len(w.Keep) > MaxEdits:
		return d, fmt.Errorf("it names %d edits, and the limit is %d", len(w.Ends)+len(w.Keep), MaxEdits)
	case w.Nonce == "":
		return d, errors.New("no nonce")
	}
	if name, err := CleanName(w.Name); err != nil {
		return d, err
	} else if name != w.Name {
		return d, fmt.Errorf("name %.40q should be %q", w.Name, name)
	}
	if w.By == "" {
		return d, nil
	}
	err := d.By.UnmarshalText([]byte(w.By))
	return d, err
}

// checkFields refuses an object that two JSON parsers could read differently.
func checkFields(body []byte) error {
	required := []string{"v", "collective", "signer", "by", "key", "name", "role", "ends", "keep", "nonce"}
	seen := map[string]bool{"sig": true}
	dec := json.NewDecoder(bytes.NewReader(body))
	if _, err := dec.Token(); err != nil {
		return err
	}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return err
		}
		field, _ := token.(string)
		// Going through upper case folds the long s too, as encoding/json does.
		folded := strings.ToLower(strings.ToUpper(field))
		known := slices.Contains(required, folded)
		switch {
		case seen[folded]:
			return fmt.Errorf("field %.40q appears twice", field)
		case known && field != folded:
			return fmt.Errorf("field %q should be spelled %q", field, folded)
		case known && string(value) == "null":
			return fmt.Errorf("field %q is null", field)
		case len(seen) >= maxEditFields:
			return fmt.Errorf("more than %d fields", maxEditFields)
		}
		seen[folded] = true
	}
	for _, field := range required {
		if !seen[field] {
			return fmt.Errorf("field %q is missing", field)
		}
	}
	return nil
}

func (e *edit) fromRoot() bool { return e.signer == e.collective }
