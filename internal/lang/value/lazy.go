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
	entries, held := d.source.Entries(), *d
	held.source = nil
	*d = Dict{entries: make([]Entry, 0, len(entries))}
	for _, entry := range entries {
		if held.find(entry.Key) < 0 {
			entry.Value = Clone(entry.Value)
		}
		d.add(entry)
	}
	d.Update(&held)
}
