package line

import (
	"fmt"
	"testing"

	"meshd/steer"
)

func TestAKeepLineDropsOnlyTheEarlierLinesThatItDoesNotName(t *testing.T) {
	dated := func(n int, ms int64) *Line {
		return &Line{Message: steer.Message{ID: fmt.Sprintf("%012d%052d", n, 0), MS: ms}}
	}
	keep := Keep{Through: 10}
	for n := 1000; n > 0; n-- {
		keep.Add(dated(n, 10))
	}
	signed, err := SignKeep(testKey(), acme(), keep, 20, 30, false)
	if err != nil {
		t.Fatal(err)
	}
	l, err := accept(signed.Raw, acme())
	if err != nil || l.Kept() != 30 || l.Class != Steer {
		t.Fatalf("got %+v, %v", l, err)
	}
	if l.Keep.Drops(dated(7, 10)) || !l.Keep.Drops(dated(1001, 10)) || l.Keep.Drops(dated(1001, 11)) {
		t.Errorf("it drops the wrong lines: %s", l.Raw)
	}
}

func TestAMalformedKeepLineIsRefused(t *testing.T) {
	for _, fields := range []string{`"through":"soon"`, `"through":1,"keeps":["b","a"]`} {
		if _, err := accept(Seal(testKey(), acme(), object(`"v":1,"class":"steer","kind":"keep",`+fields)), acme()); err == nil {
			t.Errorf("%s was accepted", fields)
		}
	}
}
