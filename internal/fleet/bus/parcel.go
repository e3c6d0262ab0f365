package bus

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// PartSize is how much of a large body or a file travels in one message.
	PartSize     = 512 << 10
	partPatience = time.Minute
)

// parcel is a large body that the other end pulls, each part once and in order. A receiver that
// sets the pace cannot fall so far behind that NATS drops messages.
type parcel struct {
	id   uint64
	rest []byte
	// progress is signalled after each part, and done is closed after the last.
	progress, done chan struct{}
}

func (p *parcel) pulled() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.progress
}

// hold replaces a large body with a parcel. It returns nil for a small one.
func (l *Link) hold(message *frame) *parcel {
	if len(message.Body) <= l.inline {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lastID++
	held := &parcel{id: l.lastID, rest: message.Body, progress: make(chan struct{}, 1), done: make(chan struct{})}
	if l.parcels == nil {
		l.parcels = map[uint64]*parcel{}
	}
	l.parcels[held.id] = held
	message.Body = nil
	message.Parcel = held.id
	message.Size = len(held.rest)
	return held
}

func (l *Link) release(held *parcel) {
	if held != nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.parcels, held.id)
	}
}

func (l *Link) awaitPulled(held *parcel) {
	for {
		select {
		case <-held.progress:
		case <-held.done:
			return
		case <-time.After(partPatience):
			return
		case <-l.ctx.Done():
			return
		}
	}
}

func (l *Link) sendPart(request frame) bool {
	reply := frame{ID: request.ID, Error: "the large message is no longer held"}
	l.mutex.Lock()
	held := l.parcels[request.Pull]
	if held != nil {
		size := min(PartSize, len(held.rest))
		reply = frame{ID: request.ID, Body: held.rest[:size]}
		held.rest = held.rest[size:]
		if len(held.rest) == 0 {
			delete(l.parcels, held.id)
			close(held.done)
		}
		select {
		case held.progress <- struct{}{}:
		default:
		}
	}
	l.mutex.Unlock()
	_ = l.send(reply) // If the link is gone, both ends learn it anyway.
	return held != nil
}

func (l *Link) bodyOf(ctx context.Context, message frame) ([]byte, error) {
	if message.Parcel == 0 {
		return l.checked(message.Body, nil)
	}
	if err := l.checkSize(message.Size); err != nil {
		return nil, err
	}
	done, err := l.limits.admit(ctx, message.Size)
	if err != nil {
		return nil, err
	}
	defer done()
	// Memory is taken as the parts arrive, and not on the other end's word.
	var parts [][]byte
	for left := message.Size; left > 0; left -= PartSize {
		part, err := l.pullPart(ctx, message.Parcel)
		if err == nil && len(part.Body) != min(left, PartSize) {
			err = errors.New("a part of a large message has the wrong size")
		}
		if err == nil {
			err = l.limits.spend(ctx, 0, PartSize)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part.Body)
	}
	return slices.Concat(parts...), nil
}

func (l *Link) pullPart(ctx context.Context, parcel uint64) (frame, error) {
	if err := l.parts.enter(ctx); err != nil {
		return frame{}, err
	}
	defer l.parts.leave()
	ctx, cancel := context.WithTimeout(ctx, partPatience)
	defer cancel()
	return l.exchange(ctx, frame{Pull: parcel}, nil)
}
