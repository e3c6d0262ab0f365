package filter

import (
	"hash/maphash"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// index finds values quickly, also the lists and dicts that cannot be keys.
type index struct {
	runtime *py.Runtime
	seed    maphash.Seed
	keys    value.Dict
	others  map[uint64][]Value
}

func newIndex(runtime *py.Runtime) *index {
	return &index{runtime: runtime, seed: maphash.MakeSeed(), others: map[uint64][]Value{}}
}

func (x *index) has(item Value) bool {
	if py.IsHashable(item) {
		return x.runtime.Contains(&x.keys, item)
	}
	return x.runtime.Contains(value.Tuple(x.others[x.hash(item, &value.Walk{})]), item)
}

func (x *index) add(item Value) {
	if py.IsHashable(item) {
		x.keys.Set(py.Key(item), nil)
		return
	}
	sum := x.hash(item, &value.Walk{})
	x.others[sum] = append(x.others[sum], item)
}

// hash is the same for equal values.
func (x *index) hash(item Value, walk *value.Walk) (sum uint64) {
	if text, ok := py.Text(item); ok {
		x.runtime.Work(len(text))
		return maphash.String(x.seed, text)
	}
	if number, ok := py.Float(item); ok {
		return maphash.Comparable(x.seed, number)
	}
	items, _ := value.Items(item)
	dict, _ := item.(*value.Dict)
	x.runtime.Work(len(items) + dict.Len())
	walk.Enter(len(items) + dict.Len())
	defer walk.Leave()
	for _, each := range items {
		sum = maphash.Comparable(x.seed, [2]uint64{sum, x.hash(each, walk)})
	}
	// Equal dicts may differ in order, which adding forgets.
	for key, each := range dict.All() {
		sum += maphash.Comparable(x.seed, [2]uint64{x.hash(key, walk), x.hash(each, walk)})
	}
	return sum
}
