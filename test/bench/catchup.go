package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"meshd/internal/catchup"
)

// catchUpCost is the most that an exchange was seen to take.
type catchUpCost struct{ idle, missing, messages int }

func (l *lab) catchUp(context.Context) error {
	const (
		// perMember is room for a member's key, a digest and the bounds of a range.
		perMember = 128
		short     = tellQuota / 100
	)
	teams := pick(l, []int{5, 25, 100}, []int{5, 25})
	figures := table{{"Members", "Lines in the log", "Idle round", "One missing line", "Messages for it"}}
	var growth, idleGrowth float64
	var longest []int
	for _, members := range teams {
		var costs []catchUpCost
		for _, each := range []int{short, 10 * short, tellQuota} {
			cost, err := costOfCatchUp(members, each)
			if err != nil {
				return fmt.Errorf("%d members with %d lines each: %w", members, each, err)
			}
			costs = append(costs, cost)
			figures.add(strconv.Itoa(members), strconv.Itoa(members*each), fmt.Sprintf("%d B", cost.idle), fmt.Sprintf("%d B", cost.missing), strconv.Itoa(cost.messages))
		}
		growth = max(growth, float64(costs[2].missing)/float64(costs[0].missing))
		idleGrowth = max(idleGrowth, float64(costs[2].idle)/float64(costs[0].idle))
		longest = append(longest, costs[2].missing)
	}
	last := len(teams) - 1
	member := float64(longest[last]-longest[0]) / float64(teams[last]-teams[0])
	logarithm := math.Log(tellQuota) / math.Log(short)
	l.say("The bytes of meshd's own catch-up messages in both directions, counted in memory, without the line itself, framing or encryption. " +
		"Each figure is the worst of five places for the missing line, with either side asking.")
	l.print(figures)
	l.print(table{
		{"What", "Result", "Target", "Met"},
		{"One missing line, in a log 100 times as long", times(growth), "a logarithm: at most " + times(logarithm), verdict(growth <= logarithm)},
		{"One missing line, for each further member", fmt.Sprintf("%.0f B", member), fmt.Sprintf("a digest with its key and range: at most %d B", perMember), verdict(member <= perMember)},
		{"An idle round, in a log 100 times as long", times(idleGrowth), "the same", verdict(idleGrowth <= 1)},
	})
	return nil
}

func costOfCatchUp(members, each int) (cost catchUpCost, err error) {
	const horizon, day = 1_800_000_000_000, 86_400_000
	random := rand.NewChaCha8([32]byte{})
	buckets := make([]catchup.Bucket, members)
	for i := range buckets {
		s := catchup.Bucket{Class: 1, Quota: tellQuota, Entries: make([]catchup.Entry, each)}
		_, _ = random.Read(s.Node[:])
		for j := range s.Entries {
			_, _ = random.Read(s.Entries[j].ID[:])
			s.Entries[j].MS = horizon + int64(random.Uint64()%day)
		}
		slices.SortFunc(s.Entries, catchup.Compare)
		buckets[i] = s
	}
	whole := catchup.NewView(nil, nil, buckets, horizon, nil)
	if cost.idle, _, err = exchange(whole, whole, nil); err != nil {
		return cost, err
	}
	for quarter := range 5 {
		at, fewer := (each-1)*quarter/4, slices.Clone(buckets)
		fewer[0].Entries = slices.Delete(slices.Clone(buckets[0].Entries), at, at+1)
		behind := catchup.NewView(nil, nil, fewer, horizon, nil)
		for _, sides := range [][2]*catchup.View{{whole, behind}, {behind, whole}} {
			bytes, messages, err := exchange(sides[0], sides[1], [][32]byte{buckets[0].Entries[at].ID})
			if err != nil {
				return cost, err
			}
			cost.missing, cost.messages = max(cost.missing, bytes), max(cost.messages, messages)
		}
	}
	return cost, nil
}

// exchange runs one catch-up, and fails unless it sends exactly the wanted lines.
func exchange(asker, other *catchup.View, want [][32]byte) (bytes, messages int, err error) {
	var sent [][32]byte
	for message := asker.Open(); message != nil; asker, other = other, asker {
		if bytes, messages = bytes+len(message), messages+1; messages > 2*catchup.MaxTurns {
			return 0, 0, errors.New("the exchange does not end")
		}
		turn, err := other.Answer(message)
		if err != nil {
			return 0, 0, err
		}
		sent, message = append(sent, turn.Send...), turn.Reply
	}
	if !slices.Equal(sent, want) {
		return 0, 0, fmt.Errorf("the exchange sent %x, want %x", sent, want)
	}
	return bytes, messages, nil
}
