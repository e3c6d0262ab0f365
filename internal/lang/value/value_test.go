package value

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRepr(t *testing.T) {
	for want, v := range map[string]Value{
		`[1, 2.0, None, True]`:         NewList(1, 2.0, nil, true),
		`{'a': ("it's",), 2: b'\xff'}`: DictOf("a", Tuple{"it's"}, 2, Bytes("\xff")),
		`'é\n\x00\u200b"\''`:           "é\n\x00\u200b\"'",
		`(1e+16, 1e-05, 0.0001, -inf)`: Tuple{1e16, 1e-5, 1e-4, math.Inf(-1)},
		`1180591620717411303424`:       new(big.Int).Lsh(big.NewInt(1), 70),
	} {
		if got := Repr(v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// A dict must act as a plain list of pairs does, on either side of the size at which it is indexed.
func TestDictFollowsModel(t *testing.T) {
	keys := rapid.OneOf(rapid.IntRange(0, 30).AsAny(), rapid.StringMatching("[a-z]").AsAny(),
		rapid.SampledFrom([]Value{true, false, 1.0, 2.5, nil, Tuple{1, "a"}, Tuple{1.0, "a"}}))
	rapid.Check(t, func(t *rapid.T) {
		dict, model := &Dict{}, []Entry{}
		for step := range 150 {
			key := keys.Draw(t, "key")
			at := slices.IndexFunc(model, func(entry Entry) bool { return Equal(entry.Key, key) })
			if got, ok := dict.Lookup(key); ok != (at >= 0) || ok && got != model[at].Value {
				t.Fatalf("Lookup(%v) = %v, %v", key, got, ok)
			}
			switch remove := rapid.IntRange(0, 3).Draw(t, "action") == 0; {
			case remove && at >= 0:
				dict.Delete(key)
				model = slices.Delete(model, at, at+1)
			case at >= 0:
				dict.Set(key, step)
				model[at].Value = step
			default:
				dict.Set(key, step)
				model = append(model, Entry{Key: key, Value: step})
			}
		}
		if Repr(dict) != Repr(&Dict{entries: model}) {
			t.Fatalf("got %s", Repr(dict))
		}
	})
}

func TestLazyDictIsPrivateAndKeepsOrder(t *testing.T) {
	source := DictOf("a", 1, "b", NewList(), "c", 3)
	lazy := NewLazyDict(source)
	lazy.At("b").(*List).Append("x")
	lazy.Set("d", 4)
	if got := Repr(lazy) + Repr(source); got != "{'a': 1, 'b': ['x'], 'c': 3, 'd': 4}{'a': 1, 'b': [], 'c': 3}" {
		t.Error(got)
	}
}

func TestEndlessValuesHitALimit(t *testing.T) {
	cycle := NewList()
	cycle.Append(cycle)
	var bomb Value = NewList(1)
	for range 60 {
		bomb = NewList(bomb, bomb)
	}
	for _, endless := range []Value{cycle, bomb} {
		err := func() (err error) {
			defer Recover(&err)
			Plain(endless)
			return nil
		}()
		if _, ok := errors.AsType[*LimitError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}

func TestTraverse(t *testing.T) {
	root := DictOf("ports", DictOf(80, "http"), "list", NewList("a", DictOf("k", "v")))
	for path, want := range map[string]Value{"ports:80": "http", "list:0": "a", "list:k": "v", "list:-2": "a", "list:5": nil, "ports:80:x": nil} {
		if got, ok := Traverse(root, path, Delimiter); got != want || ok != (want != nil) {
			t.Errorf("%s: got %v, %v", path, got, ok)
		}
	}
}
