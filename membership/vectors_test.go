package membership

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

type vector struct {
	Name  string
	Edits []struct {
		ID, Signer, By, Key string
		Role                Role
		Ends, Keep          []string
	}
	Withheld []string
	Roster   map[string]Role
}

func (v vector) sign(t *testing.T) []Edit {
	idOf := map[string]ID{}
	resolve := func(names []string) (ids []ID) {
		for _, name := range names {
			ids = append(ids, idOf[name])
		}
		return ids
	}
	var held []Edit
	for _, e := range v.Edits {
		signed := sign(t, e.Signer, idOf[e.By], e.Key, e.Role, resolve(e.Ends), resolve(e.Keep))
		parsed, err := ParseEdit(key("root"), signed.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		idOf[e.ID] = parsed.ID()
		if !slices.Contains(v.Withheld, e.ID) {
			held = append(held, parsed)
		}
	}
	return held
}

func TestVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/roster-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			want := map[Key]Role{}
			for name, role := range v.Roster {
				want[key(name)] = role
			}
			edits, random := v.sign(t), rand.New(rand.NewPCG(1, 2))
			for range 10 {
				random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
				whole := NewRoster(key("root"), edits)
				part := NewRoster(key("root"), edits[:random.IntN(len(edits)+1)])
				equal(t, roles(whole), want)
				equal(t, roles(part.With(edits...)), want)
				equal(t, roles(NewRoster(key("root"), whole.Edits())), want)
			}
		})
	}
}

func roles(r *Roster) map[Key]Role {
	roles := map[Key]Role{}
	for _, e := range r.Members() {
		roles[e.Key] = e.Role
	}
	return roles
}
