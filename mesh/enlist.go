package mesh

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"meshd/membership"
)

// An enlistRequest is sent twice: first to ask, and then after the roster's edits and addresses.
type enlistRequest struct {
	Secret     []byte         `json:"secret"`
	Collective membership.Key `json:"collective"`
	Name       string         `json:"name"`
}

// A Candidate is a node that has made an offer, and waits for an admin to dial it.
// The text of its errors goes to the caller, who may be anyone.
type Candidate interface {
	// Offered returns an error unless the secret is that of an offer which still stands.
	Offered(secret []byte) error
	// Enter takes up the offer. The edits make this node a member of the collective.
	Enter(ctx context.Context, secret []byte, collective membership.Key, name string, edits []membership.Edit, addressBook []byte) error
}

// Enlist dials the node that made an offer, without listening on any port. If
// the offer stands it calls admit, which returns a roster with that node on it, and
// what [AddressBook.Load] returns here. Its own addresses are given to admit for
// [Mesh.Introduce]. After an error it is safe to try again.
func Enlist(ctx context.Context, o membership.Offer, collective membership.Key, name string,
	admit func(theirAddresses []byte) (roster *membership.Roster, addressBook []byte, err error),
) error {
	// The node's own key would take the place of its daemon on a shared relay.
	_, key, _ := ed25519.GenerateKey(nil)
	w, hangUp, err := call(ctx, key, o.Node, o.Addrs, protoEnlist)
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", o.Name, err)
	}
	defer hangUp()
	ask := func(with ...frame) (parcel, error) {
		err := w.send(append(with, jsonFrame(kindEnlist, enlistRequest{o.Secret, collective, name}))...)
		answer, p, lost := readParcel[joinAnswer](w.frameReader, kindAnswer, 2*maxRecord)
		if err = cmp.Or(err, lost); err != nil {
			return p, fmt.Errorf("the answer of %s was lost: %s\nhint: run this again", o.Name, gist(err))
		} else if !answer.Granted {
			return p, fmt.Errorf("%s refused: %s", o.Name, printableLines(answer.Reason))
		}
		return p, nil
	}
	p, err := ask()
	if err != nil {
		return err
	}
	var theirs []byte
	for _, raw := range p.records {
		theirs = frame{kindRecord, raw}.appendTo(theirs)
	}
	roster, saved, err := admit(theirs)
	if err != nil {
		return err
	}
	known := newBook()
	_ = known.load(saved) // The members bring what is damaged.
	_, err = ask(append(editFrames(roster.Edits()), known.frames(roster)...)...)
	return err
}

func (m *Mesh) serveEnlist(l *link, w wire) error {
	_ = w.stream.SetReadDeadline(time.Now().Add(stallTimeout))
	refuse := func(why error) error {
		defer w.finish()
		return w.send(jsonFrame(kindAnswer, joinAnswer{Reason: why.Error()}))
	}
	granted := jsonFrame(kindAnswer, joinAnswer{Granted: true})
	request, _, err := readParcel[enlistRequest](w.frameReader, kindEnlist, maxJoin)
	if err != nil {
		return err
	}
	candidate := m.cfg.Candidate
	if candidate == nil {
		return refuse(errors.New("it is in a team already, and an offer works once\nhint: to move it, run meshd leave and then meshd init --relay there"))
	}
	if err := m.gate.work(l.ctx, m.gate.joiners, 0, func() error { return candidate.Offered(request.Secret) }); err != nil {
		return refuse(err)
	}
	if err := w.send(frame{kindRecord, m.book.get(m.self).raw}, granted); err != nil {
		return err
	}
	request, p, err := readParcel[enlistRequest](w.frameReader, kindEnlist, maxEdits)
	if err != nil {
		return err
	}
	m.entering.Lock()
	defer m.entering.Unlock()
	edits, addresses, err := checkGrant(request.Collective, m.self, p)
	if err == nil {
		err = candidate.Enter(l.ctx, request.Secret, request.Collective, request.Name, edits, addresses)
	}
	if err != nil {
		return refuse(err)
	}
	defer w.finish()
	return w.send(granted)
}
