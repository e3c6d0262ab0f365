package bus

import (
	"cmp"
	"sync"
)

// Line holds one link after another, for those who need whichever is up. Its zero value has none.
type Line struct {
	mutex sync.Mutex
	link  *Link
	// changed, if someone waits, is closed when there is a new link.
	changed chan struct{}
	fault   error
}

// Set gives the line a link or, with nil, the reason that it has none.
func (l *Line) Set(link *Link, fault error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.link, l.fault = link, fault
	if link != nil && l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Current returns the link or, if there is none, what to wait on and why.
func (l *Line) Current() (*Link, <-chan struct{}, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.link != nil && l.link.ctx.Err() == nil {
		return l.link, nil, nil
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return nil, l.changed, cmp.Or(l.fault, ErrClosed)
}
