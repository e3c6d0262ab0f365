// Package events passes a master's events to whoever is listening. They are not stored: the job store is the record.
package events

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// A listener that has this much unread is ended, so that it cannot fill the master's memory.
const (
	maxUnreadEvents = 200_000
	maxUnreadBytes  = 600 << 20
)

// ErrBehind ends a listener that does not keep up. No event is ever dropped without it.
var ErrBehind = errors.New("events came faster than they were read, and some were missed")

// Event is one thing that happened.
type Event struct {
	Tag  string      `msg:"tag"`
	Data *value.Dict `msg:"data"`
}

type unread struct {
	tag  string
	at   time.Time
	size int
	data func() *value.Dict
}

// Hub is safe for concurrent use, and its zero value is ready.
type Hub struct {
	mutex     sync.Mutex
	listeners map[*Listener]struct{}
}

// Listener receives, in order, the events that were published after it was made.
type Listener struct {
	hub      *Hub
	patterns []string
	wake     chan struct{}
	queue    []unread
	bytes    int
	behind   bool
}

// Publish never waits. data is called once for each listener that reads the event, and must return a dict of its own.
// size is about how many bytes data holds on to.
func (h *Hub) Publish(tag string, size int, data func() *value.Dict) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for listener := range h.listeners {
		if listener.behind || !Matches(listener.patterns, tag) {
			continue
		}
		listener.behind = len(listener.queue) >= maxUnreadEvents || listener.bytes+size > maxUnreadBytes
		if !listener.behind {
			listener.queue = append(listener.queue, unread{tag, time.Now(), size, data})
			listener.bytes += size
		}
		select {
		case listener.wake <- struct{}{}:
		default:
		}
	}
}

// HasListeners lets a caller spare itself the making of events that nobody would hear.
func (h *Hub) HasListeners() bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return len(h.listeners) > 0
}

// Send publishes a small event whose data is at hand. The caller must not change it afterwards.
func (h *Hub) Send(tag string, data *value.Dict) {
	h.Publish(tag, 0, data.Clone)
}

// Not goes before a glob, to make it fit every other tag.
const Not = "!"

// Matches reports whether a tag fits one of the globs.
func Matches(patterns []string, tag string) bool {
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, Not); glob.Match(pattern, tag) != negated {
			return true
		}
	}
	return false
}

// Listen returns a listener for the tags that fit one of the globs. Close it after use.
func (h *Hub) Listen(patterns ...string) *Listener {
	listener := &Listener{hub: h, patterns: patterns, wake: make(chan struct{}, 1)}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.listeners == nil {
		h.listeners = map[*Listener]struct{}{}
	}
	if len(patterns) > 0 {
		h.listeners[listener] = struct{}{}
	}
	return listener
}

// Close ends the listening.
func (l *Listener) Close() {
	l.hub.mutex.Lock()
	defer l.hub.mutex.Unlock()
	delete(l.hub.listeners, l)
}

// Next waits for an event. It gives ErrBehind at the place where some were missed, and can then be called again.
func (l *Listener) Next(ctx context.Context) (Event, error) {
	for {
		next, err := l.take()
		if err != nil {
			return Event{}, err
		}
		if next.data != nil {
			data := next.data()
			data.Set("_stamp", next.at.UTC().Format("2006-01-02T15:04:05.000000"))
			return Event{next.tag, data}, nil
		}
		select {
		case <-l.wake:
		case <-ctx.Done():
			return Event{}, context.Cause(ctx)
		}
	}
}

func (l *Listener) take() (next unread, err error) {
	l.hub.mutex.Lock()
	defer l.hub.mutex.Unlock()
	if len(l.queue) > 0 {
		next = l.queue[0]
		l.queue[0] = unread{}
		l.queue = l.queue[1:]
		l.bytes -= next.size
	} else if l.behind {
		l.behind, err = false, ErrBehind
	}
	return next, err
}
