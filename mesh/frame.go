package mesh

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"golang.org/x/time/rate"

	"meshd/membership"
)

const (
	protoLink    = "/meshd/link/1"
	protoGossip  = "/meshd/gossip/1"
	protoCatchUp = "/meshd/catchup/1"
	protoJoin    = "/meshd/join/1"
	protoGuest   = "/meshd/guest/1"
	protoEnlist  = "/meshd/enlist/1"
)

// A frame is a varint length, a kind and a body. Readers skip the kinds, and
// the JSON fields, that they do not know.
type frame struct {
	kind kind
	body []byte
}

type kind byte

// The numbers are on the wire.
const (
	kindEdit    kind = 1
	kindRecord  kind = 2
	kindLine    kind = 3
	kindCompare kind = 4 // a catch-up message
	kindHello   kind = 5
	kindVerdict kind = 6
	kindNote    kind = 7
	kindPing    kind = 8
	kindPong    kind = 9
	kindGoodbye kind = 10
	kindJoin    kind = 11
	kindAnswer  kind = 12
	kindNudge   kind = 13 // keeps a NAT open, and wants no answer
	kindEnlist  kind = 14
	kindVisa    kind = 15
)

func (f frame) appendTo(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(1+len(f.body)))
	return append(append(b, byte(f.kind)), f.body...)
}

func pack(frames ...frame) []byte {
	var b []byte
	for _, f := range frames {
		b = f.appendTo(b)
	}
	return b
}

// A message is the JSON in a frame.
type message interface {
	hello | verdict | joinRequest | joinAnswer | enlistRequest | visa
}

func jsonFrame[T message](k kind, v T) frame {
	body, _ := json.Marshal(v) // these types always encode
	return frame{k, body}
}

func editFrames(edits []membership.Edit) []frame {
	frames := make([]frame, len(edits))
	for i, e := range edits {
		frames[i] = frame{kindEdit, e.Bytes()}
	}
	return frames
}

// A frameReader reads frames, each into memory of its own.
type frameReader struct {
	r interface {
		io.Reader
		io.ByteScanner
	}
}

// next refuses a body over limit before it reads any of it.
func (fr frameReader) next(limit int) (frame, error) {
	n, err := binary.ReadUvarint(fr.r)
	if err != nil {
		return frame{}, err
	}
	if n == 0 || n-1 > uint64(max(0, min(limit, maxFrame))) {
		return frame{}, fmt.Errorf("a frame of %d bytes, want 1 to %d", n, min(limit, maxFrame)+1)
	}
	b := make([]byte, n)
	if _, err := io.ReadFull(fr.r, b); err != nil {
		return frame{}, fmt.Errorf("a frame was cut short: %w", err)
	}
	return frame{kind(b[0]), b[1:]}, nil
}

// A parcel is the edits, records and lines that came with a frame of another kind.
type parcel struct {
	edits, records, lines [][]byte
	size                  int
}

// add reports whether f belongs in a parcel. Any frame counts toward its size.
func (p *parcel) add(f frame) bool {
	p.size += len(f.body) + frameCost
	switch f.kind {
	case kindEdit:
		p.edits = append(p.edits, f.body)
	case kindRecord:
		p.records = append(p.records, f.body)
	case kindLine:
		p.lines = append(p.lines, f.body)
	default:
		return false
	}
	return true
}

// readParcel reads up to limit bytes, ending with a frame of kind last, which it decodes.
func readParcel[T message](fr frameReader, last kind, limit int) (v T, p parcel, err error) {
	for p.size < limit {
		f, err := fr.next(limit - p.size)
		if err != nil {
			return v, p, err
		}
		if !p.add(f) && f.kind == last {
			return v, p, json.Unmarshal(f.body, &v)
		}
	}
	return v, p, fmt.Errorf("more than %d bytes", limit)
}

// unpack returns the frames in b, as far as they are whole.
func unpack(b []byte) (frames []frame, err error) {
	r := bytes.NewReader(b)
	for fr := (frameReader{r}); r.Len() > 0; {
		f, err := fr.next(r.Len())
		if err != nil {
			return frames, err
		}
		frames = append(frames, f)
	}
	return frames, nil
}

// A wire is a stream of frames.
type wire struct {
	frameReader
	stream network.Stream
}

func newWire(s network.Stream) wire {
	return wire{frameReader{bufio.NewReaderSize(s, 512)}, s}
}

func (w wire) send(frames ...frame) error { return w.write(pack(frames...)) }

// write allows each part of b the stall timeout, so a slow link is not a stalled one.
func (w wire) write(b []byte) error {
	for part := range slices.Chunk(b, 64<<10) {
		if err := w.stream.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
			return err
		}
		if _, err := w.stream.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// awaitFrame waits, for however long, until there is something to read.
func (w wire) awaitFrame() error {
	_ = w.stream.SetReadDeadline(time.Time{})
	if _, err := w.r.ReadByte(); err != nil {
		return err
	}
	return w.r.UnreadByte()
}

// finish waits for the other side to close too. Closing a connection any
// sooner could discard what was last written.
func (w wire) finish() {
	_ = w.stream.CloseWrite()
	_ = w.stream.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = w.next(0)
	w.stream.Close()
}

// pay waits until a limiter allows n bytes.
func pay(ctx context.Context, l *rate.Limiter, n int) error {
	return l.WaitN(ctx, min(n, l.Burst()))
}
