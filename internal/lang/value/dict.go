package value

import (
	"iter"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Up to this size a scan is quicker than a hash table.
const maxUnindexed = 16

// Entry is one key of a Dict and its value.
type Entry struct {
	Key   Value
	Value Value
	// Offset is the key's byte offset in the text that it was parsed from.
	Offset int
}

// Dict is a map that keeps its keys in the order they were first set.
// A nil *Dict reads as empty. Several goroutines may read one that is not lazy.
type Dict struct {
	entries []Entry
	names   map[string]int // set once there are more than maxUnindexed entries
	others  map[any]int    // the same for keys that are not text
	source  Source         // set while a lazy dict has keys left to load
	// dropped is added to each position in names and others, so that the first entry can go without a change to the rest.
	dropped int32

	// Ordered marks Python's OrderedDict, whose keys YAML and nested output do not sort.
	Ordered bool
}

// NewDict makes a dict with room for size entries.
func NewDict(size int) *Dict {
	return &Dict{entries: make([]Entry, 0, size)}
}

// DictOf makes a dict from keys and values in turn.
func DictOf(pairs ...Value) *Dict {
	dict := NewDict(len(pairs) / 2)
	for i := 0; i < len(pairs); i += 2 {
		dict.Set(pairs[i], pairs[i+1])
	}
	return dict
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	return len(d.Entries())
}

// Entries returns the entries in order. The slice is the dict's own: only values may be assigned.
func (d *Dict) Entries() []Entry {
	if d == nil {
		return nil
	}
	if d.source != nil {
		d.loadAll()
	}
	return d.entries
}

// All yields each key and value in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, entry := range d.Entries() {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (d *Dict) Keys() []Value {
	keys := make([]Value, d.Len())
	for i, entry := range d.Entries() {
		keys[i] = entry.Key
	}
	return keys
}

// Names returns the keys in order, as text.
func (d *Dict) Names() []string {
	names := make([]string, d.Len())
	for i, entry := range d.Entries() {
		names[i] = Str(entry.Key)
	}
	return names
}

// Get returns the value under a text key.
func (d *Dict) Get(name string) (Value, bool) {
	if d == nil {
		return nil, false
	}
	if i := d.findName(name); i >= 0 {
		return d.entries[i].Value, true
	}
	if d.source != nil {
		return d.load(name)
	}
	return nil, false
}

// At returns the value under a text key, or nil.
func (d *Dict) At(name string) Value {
	found, _ := d.Get(name)
	return found
}

// Has reports whether a text key is set.
func (d *Dict) Has(name string) bool {
	_, ok := d.Get(name)
	return ok
}

// Lookup returns the value under a key of any type. As in Python, 1, 1.0 and true are one key.
func (d *Dict) Lookup(key Value) (Value, bool) {
	if name, ok := key.(string); ok {
		return d.Get(name)
	}
	entry, ok := d.Entry(key)
	return entry.Value, ok
}

// Entry returns the whole entry under key.
func (d *Dict) Entry(key Value) (Entry, bool) {
	if d.Len() > 0 {
		if i := d.find(key); i >= 0 {
			return d.entries[i], true
		}
	}
	return Entry{}, false
}

// Set stores item under key, which must be Hashable.
func (d *Dict) Set(key, item Value) {
	if i := d.find(key); i >= 0 {
		d.entries[i].Value = item
		return
	}
	d.add(Entry{Key: key, Value: item})
}

// Put is Set with the entry's offset. It reports whether the key was set already.
func (d *Dict) Put(entry Entry) (replaced bool) {
	if i := d.find(entry.Key); i >= 0 {
		d.entries[i].Value, d.entries[i].Offset = entry.Value, entry.Offset
		return true
	}
	d.add(entry)
	return false
}

// Update sets every entry of other.
func (d *Dict) Update(other *Dict) {
	for _, entry := range other.Entries() {
		d.Put(entry)
	}
}

// Delete removes key and returns the value that it had.
func (d *Dict) Delete(key Value) (Value, bool) {
	if d.Len() == 0 {
		return nil, false
	}
	i := d.find(key)
	if i < 0 {
		return nil, false
	}
	removed := d.entries[i]
	if d.names == nil {
		d.entries = slices.Delete(d.entries, i, i+1)
		return removed.Value, true
	}
	if name, ok := removed.Key.(string); ok {
		delete(d.names, name)
	} else {
		delete(d.others, hashKey(removed.Key))
	}
	d.closeGap(i)
	return removed.Value, true
}

// closeGap moves whichever side of an indexed dict's entry is shorter over it.
func (d *Dict) closeGap(at int) {
	if at >= len(d.entries)/2 || d.dropped == math.MaxInt32 {
		d.entries = slices.Delete(d.entries, at, at+1)
		d.index(at, len(d.entries))
		return
	}
	copy(d.entries[1:], d.entries[:at])
	d.entries[0] = Entry{}
	d.entries = d.entries[1:]
	d.dropped++
	d.index(0, at)
}

// Clear removes every entry.
func (d *Dict) Clear() {
	*d = Dict{}
}

// Copy returns a new dict with the same keys and values.
func (d *Dict) Copy() *Dict {
	copied := &Dict{entries: slices.Clone(d.Entries()), Ordered: d != nil && d.Ordered}
	if len(copied.entries) > maxUnindexed {
		copied.index(0, len(copied.entries))
	}
	return copied
}

// Clone copies the dict and everything in it.
func (d *Dict) Clone() *Dict {
	copied, _ := Clone(d).(*Dict)
	return copied
}

func (d *Dict) add(entry Entry) {
	d.entries = append(d.entries, entry)
	if d.names != nil {
		d.index(len(d.entries)-1, len(d.entries))
	} else if len(d.entries) > maxUnindexed {
		d.index(0, len(d.entries))
	}
}

func (d *Dict) index(first, end int) {
	if d.names == nil {
		d.names = make(map[string]int, cap(d.entries))
	}
	for i := first; i < end; i++ {
		if name, ok := d.entries[i].Key.(string); ok {
			d.names[name] = i + int(d.dropped)
			continue
		}
		if d.others == nil {
			d.others = map[any]int{}
		}
		d.others[hashKey(d.entries[i].Key)] = i + int(d.dropped)
	}
}

func (d *Dict) findName(name string) int {
	if d.names != nil {
		if i, ok := d.names[name]; ok {
			return i - int(d.dropped)
		}
		return -1
	}
	for i := range d.entries {
		if key, ok := d.entries[i].Key.(string); ok && key == name {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key Value) int {
	if name, ok := key.(string); ok {
		return d.findName(name)
	}
	if d.names == nil {
		return slices.IndexFunc(d.entries, func(entry Entry) bool { return Equal(entry.Key, key) })
	}
	if i, ok := d.others[hashKey(key)]; ok {
		return i - int(d.dropped)
	}
	return -1
}

// Hashable reports whether v may be the key of a dict.
func Hashable(v Value) bool {
	switch v := v.(type) {
	case *List, *Dict:
		return false
	case Tuple:
		return !slices.ContainsFunc(v, func(item Value) bool { return !Hashable(item) })
	}
	return true
}

// spelledKey stands in a Go map for a key that Go cannot hash.
type spelledKey string

func hashKey(key Value) any {
	switch key := key.(type) {
	case bool:
		return boolToInt(key)
	case float64:
		if key == math.Trunc(key) && math.Abs(key) < math.MaxInt64 {
			return int(key)
		}
	case Tuple:
		parts := make([]string, len(key))
		for i, item := range key {
			hashed := hashKey(item)
			if spelled, ok := hashed.(spelledKey); ok {
				parts[i] = string(spelled)
			} else {
				parts[i] = Repr(hashed)
			}
		}
		return spelledKey("(" + strings.Join(parts, ",") + ")")
	case *big.Int, *List, *Dict, Object:
		return spelledKey(Repr(key))
	}
	return key
}
