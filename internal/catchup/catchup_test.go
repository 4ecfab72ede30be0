package catchup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type item struct {
	bucketName
	Entry
}

func newItem(tier Tier, node, serial int, ms int64) item {
	name := bucketName{tier: tier}
	if tier >= Steers {
		name.node = sha256.Sum256(fmt.Append(nil, node))
	}
	return item{name, Entry{ID: sha256.Sum256(fmt.Append(nil, tier, node, serial)), MS: ms}}
}

// A replica keeps lines as a node's log does: the newest of each bucket, up to a quota.
type replica struct {
	quota   int
	horizon int64
	buckets map[bucketName][]Entry
	cache   Cache
}

func (r *replica) add(items ...item) {
	changed := map[bucketName][]Entry{}
	for _, it := range items {
		changed[it.bucketName] = append(changed[it.bucketName], it.Entry)
	}
	if r.buckets == nil {
		r.buckets = map[bucketName][]Entry{}
	}
	for name, more := range changed {
		all := slices.Compact(slices.SortedFunc(slices.Values(append(more, r.buckets[name]...)), Compare))
		if q := r.bucket(name).Quota; q > 0 {
			all = all[max(0, len(all)-q):]
		}
		r.buckets[name] = all
	}
}

func (r *replica) bucket(name bucketName) tiered {
	s := tiered{name.tier, Bucket{Node: name.node, Class: int(name.tier) - int(Steers), Entries: r.buckets[name]}}
	if name.tier >= Steers {
		s.Quota = r.quota
	}
	return s
}

func (r *replica) view() *View {
	var lines []Bucket
	for name := range r.buckets {
		if name.tier >= Steers {
			lines = append(lines, r.bucket(name).Bucket)
		}
	}
	return NewView(r.buckets[bucketName{tier: Edits}], r.buckets[bucketName{tier: Addresses}], lines, r.horizon, &r.cache)
}

func (r *replica) items() map[[32]byte]item {
	items := map[[32]byte]item{}
	for name, entries := range r.buckets {
		for _, e := range entries {
			items[e.ID] = item{name, e}
		}
	}
	return items
}

type tally struct {
	bytes, messages, items int
	partial                bool
}

// reconcile runs one exchange, and checks all that must hold of any.
func reconcile(t rapid.TB, a, b *replica) (sum tally) {
	sides, views := [2]*replica{a, b}, [2]*View{a.view(), b.view()}
	held := [2]map[[32]byte]item{a.items(), b.items()}
	var sent [2][]item
	var tier Tier
	for i, msg := 1, views[0].Open(); msg != nil; i = 1 - i {
		sum.bytes += len(msg)
		if sum.messages++; sum.messages > MaxTurns {
			t.Fatal("the exchange does not end")
		}
		turn, err := views[i].Answer(msg)
		if err != nil {
			t.Fatal(err)
		}
		for _, id := range turn.Send {
			it, to := held[i][id], sides[1-i]
			if _, has := held[1-i][id]; has {
				t.Fatal("sent an item that the other side has")
			}
			kept := to.buckets[it.bucketName]
			if it.tier >= Steers && (it.MS < to.horizon || to.quota > 0 && len(kept) == to.quota && Compare(it.Entry, kept[0]) < 0) {
				t.Fatal("sent a line that the other side would prune")
			}
			if it.tier < tier || it.tier != turn.Tier {
				t.Fatal("sent tiers out of order")
			}
			tier, sent[i] = it.tier, append(sent[i], it)
		}
		msg, sum.partial = turn.Reply, sum.partial || turn.Partial
	}
	a.add(sent[1]...)
	b.add(sent[0]...)
	sum.items = len(sent[0]) + len(sent[1])
	return sum
}

func TestOneExchangeConvergesAndTheNextIsQuiet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quota := rapid.SampledFrom([]int{1, 5, 40, 500}).Draw(t, "quota")
		spread := rapid.SampledFrom([]int64{1, 10, 1000}).Draw(t, "spread of times")
		times := rapid.Int64Range(-spread, spread)
		a := &replica{quota: quota, horizon: times.Draw(t, "horizon") - spread/2}
		b := &replica{quota: quota, horizon: times.Draw(t, "horizon") - spread/2}
		union := &replica{quota: quota}
		for node := range rapid.IntRange(0, 6).Draw(t, "buckets") {
			tier := Tier(rapid.IntRange(0, int(tiers-1)).Draw(t, "tier"))
			holders := rapid.IntRange(0, rapid.SampledFrom([]int{0, 1, 2, 50}).Draw(t, "overlap"))
			var mine, theirs []item
			for i := range rapid.SampledFrom([]int{1, 16, 17, 300}).Draw(t, "size") {
				it, holder := newItem(tier, node%3, node*1000+i, times.Draw(t, "ms")), holders.Draw(t, "holder")
				if holder != 0 {
					mine = append(mine, it)
				}
				if holder != 1 {
					theirs = append(theirs, it)
				}
			}
			a.add(mine...)
			b.add(theirs...)
			union.add(append(mine, theirs...)...)
		}
		if rapid.Bool().Draw(t, "swap") {
			a, b = b, a
		}
		reconcile(t, a, b)
		live := func(r *replica) map[[32]byte]item {
			items := r.items()
			maps.DeleteFunc(items, func(_ [32]byte, it item) bool { return it.tier >= Steers && it.MS < max(a.horizon, b.horizon) })
			return items
		}
		if want := live(union); !maps.Equal(live(a), want) || !maps.Equal(live(b), want) {
			t.Fatalf("the sides hold %d and %d live items, want %d", len(live(a)), len(live(b)), len(want))
		}
		for _, again := range []tally{reconcile(t, a, b), reconcile(t, b, a)} {
			if again.items > 0 || again.bytes > 160 {
				t.Fatalf("not quiet afterwards: %+v", again)
			}
		}
	})
}

// equalReplicas returns two replicas with the same lines.
func equalReplicas(members, lines int) (a, b *replica) {
	var items []item
	for node := range members {
		for i := range lines {
			items = append(items, newItem(Others, node, i, 1_800_000_000_000+int64(i)*2))
		}
	}
	a, b = &replica{}, &replica{}
	a.add(items...)
	b.add(items...)
	return a, b
}

func TestIdleRoundCostsTheSameWhateverTheLog(t *testing.T) {
	for _, lines := range []int{0, 2000} {
		a, b := equalReplicas(25, lines)
		if got, want := reconcile(t, a, b), (tally{bytes: 68, messages: 2}); got != want {
			t.Errorf("with %d lines each: %+v, want %+v", lines, got, want)
		}
	}
}

func TestOneMissingLineCostsADigestPerMemberAndALogarithm(t *testing.T) {
	const members, perMember, perLevel, fixed = 10, 80, 350, 800
	for levels, lines := range []int{15, 120, 1000, 8000} {
		for _, ms := range []int64{1, int64(lines) + 1, 2 * int64(lines)} {
			a, b := equalReplicas(members, lines)
			a.add(newItem(Others, 3, -1, 1_800_000_000_000+ms))
			if got, most := reconcile(t, a, b), fixed+members*perMember+levels*perLevel; got.items != 1 || got.bytes > most {
				t.Errorf("one of %d lines: %+v, want at most %d bytes", lines, got, most)
			}
		}
	}
}

func TestDifferenceTooLargeForAMessageTakesSeveralExchanges(t *testing.T) {
	a, b := equalReplicas(40, 1000)
	var extra []item
	for node := range 40 {
		for i := range 200 {
			extra = append(extra, newItem(Others, node, -1-i, 1_800_000_000_001+int64(i)*10))
		}
	}
	a.add(extra...)
	exchanges := 1
	for ; reconcile(t, b, a).partial && exchanges < 10; exchanges++ {
	}
	if exchanges == 1 || !maps.Equal(a.items(), b.items()) {
		t.Errorf("after %d exchanges the sides hold %d and %d lines", exchanges, len(a.items()), len(b.items()))
	}
}

func TestMessageCannotAskForTheSameLinesTwice(t *testing.T) {
	a, _ := equalReplicas(1, 100)
	all := span{node: newItem(Others, 0, 0, 0).node, lo: start(), hi: end(), mode: modeHave}
	once, err := a.view().Answer(message{kind: kindSpans, tier: Others, spans: []span{all}}.encode())
	if err != nil || len(once.Send) != 100 {
		t.Fatalf("asking once: %d lines, %v", len(once.Send), err)
	}
	if _, err := a.view().Answer(message{kind: kindSpans, tier: Others, spans: []span{all, all}}.encode()); err == nil {
		t.Error("asking twice was answered")
	}
}

func FuzzAnswer(f *testing.F) {
	a, b := equalReplicas(3, 200)
	a.add(newItem(Others, 1, -1, 1_800_000_000_101), newItem(Edits, 0, 0, 0))
	b.add(newItem(Others, 2, -1, 1_800_000_000_101))
	b.horizon = 7
	views := [2]*View{a.view(), b.view()}
	for i, msg := 1, views[0].Open(); msg != nil; i = 1 - i {
		f.Add(msg)
		turn, _ := views[i].Answer(msg)
		msg = turn.Reply
	}
	held := a.items()
	f.Fuzz(func(t *testing.T, msg []byte) {
		turn, err := views[0].Answer(msg)
		if err != nil {
			return
		}
		unsent := maps.Clone(held)
		for _, id := range turn.Send {
			if _, ok := unsent[id]; !ok {
				t.Fatal("sent an item twice, or one that is not held")
			}
			delete(unsent, id)
		}
		if _, err := decode(turn.Reply); turn.Reply != nil && err != nil {
			t.Fatalf("the reply is malformed: %v", err)
		}
	})
}

func BenchmarkIdleRound(b *testing.B) {
	x, y := equalReplicas(100, 2000)
	for b.Loop() {
		if turn, err := y.view().Answer(x.view().Open()); err != nil || !turn.Done {
			b.Fatal(turn, err)
		}
	}
}
