package value

// Source supplies the entries of a lazy dict. *Dict is one.
type Source interface {
	// Get returns the value under one key.
	Get(name string) (Value, bool)
	// Entries returns every entry, in order.
	Entries() []Entry
}

// NewLazyDict returns a private copy of source that is made a key at a time, as keys are read.
// It lets a job change its own grains or pillar, and pay only for what it uses.
func NewLazyDict(source Source) *Dict {
	return &Dict{source: source}
}

// Stored is a Source that holds no Object, and makes its entries afresh each time that it is asked.
type Stored interface {
	Source
	Stored()
}

// IsStored reports whether all of the dict is still in a Stored source. Such a dict shares nothing, and is within the limits.
func (d *Dict) IsStored() bool {
	if d == nil || len(d.entries) > 0 {
		return false
	}
	_, stored := d.source.(Stored)
	return stored
}

// Peek returns the dict for a caller that only reads. One that is still Stored stays so, which takes far less memory,
// and the caller gets a copy.
func (d *Dict) Peek() *Dict {
	if d.IsStored() {
		return &Dict{entries: d.source.Entries()}
	}
	return d
}

func (d *Dict) load(name string) (Value, bool) {
	found, ok := d.source.Get(name)
	if ok {
		found = Clone(found)
		d.add(Entry{Key: name, Value: found})
	}
	return found, ok
}

// loadAll lays the keys out in the source's order, so that order never depends on what was read first.
func (d *Dict) loadAll() {
	entries := d.source.Entries()
	held := *d
	_, fresh := held.source.(Stored)
	held.source = nil
	*d = Dict{entries: make([]Entry, 0, len(entries))}
	for _, entry := range entries {
		if !fresh && held.find(entry.Key) < 0 {
			entry.Value = Clone(entry.Value)
		}
		d.add(entry)
	}
	d.Update(&held)
}
