package render

import "sync"

const (
	// maxCachedText bounds the text whose results one cache keeps. They take several times as much memory.
	maxCachedText = 8 << 20
	// entryOverhead is added to each entry's size, so that many tiny ones are bounded too.
	entryOverhead = 256
)

// cache keeps what was made from texts. When full it starts afresh: refilling costs no more than one cold run.
type cache[Key comparable, Result any] struct {
	lock    sync.RWMutex
	results map[Key]Result
	size    int
}

// get returns the result for a text of the given size, and calls build if there is none.
func (c *cache[Key, Result]) get(key Key, size int, build func() (Result, error)) (Result, error) {
	c.lock.RLock()
	result, found := c.results[key]
	c.lock.RUnlock()
	if found {
		return result, nil
	}
	result, err := build()
	size += entryOverhead
	if err != nil || size > maxCachedText {
		return result, err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.size += size
	if c.results == nil || c.size > maxCachedText {
		c.results = map[Key]Result{}
		c.size = size
	}
	c.results[key] = result
	return result, nil
}
