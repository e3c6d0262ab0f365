// Package bus carries requests between a master and its minions, over NATS with mutual TLS.
//
// Each connection may publish on one subject and subscribe to one other, both derived from the key that
// it proved. So the subject says who spoke, and an answer can go nowhere but back: NATS's reply subjects are not used.
package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/lang/msgpack"
)

const (
	// MaxInline is the largest body that travels in its own message. The receiver pulls a larger one in parts.
	MaxInline = 640 << 10
	// maxCalls is how many requests a link has under way, and maxServing how many it answers before it says that it is busy.
	maxCalls   = 32
	maxServing = 4 * maxCalls
	// patience is how long a request waits for any sign of its answer.
	patience = 5 * time.Minute
)

// ErrClosed means that the connection is gone.
var ErrClosed = errors.New("the connection was lost")

// frame is one message. A request has a Method, and a reply does not. Only a request with an ID is answered.
type frame struct {
	ID     uint64 `msg:"id"`
	Method string `msg:"m"`
	Body   []byte `msg:"b"`
	// Parcel and Size stand in for a large body.
	Parcel uint64 `msg:"parcel"`
	Size   int    `msg:"size"`
	// Pull asks for the next part of that parcel.
	Pull    uint64 `msg:"pull"`
	Error   string `msg:"error"`
	Refused bool   `msg:"refused"`
}

// Link is one end of a connection. It is safe for concurrent use, and never reconnects.
type Link struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	publish  func([]byte) error
	handler  Handler
	patience time.Duration
	// limits is nil at a minion's end.
	limits *limits
	// inline is the largest body that this end sends in its own message.
	inline int

	maxBody    atomic.Int64
	serving    atomic.Int32
	maxServing int32
	// calls bounds the requests under way, pulling the large requests being read, and parts the parts on their way here.
	calls, pulling, parts gate

	mutex   sync.Mutex
	lastID  uint64
	waiting map[uint64]chan frame
	parcels map[uint64]*parcel
}

// gate bounds how many goroutines do something at once. A nil one lets all in.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	if g == nil {
		return nil
	}
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g gate) leave() {
	if g != nil {
		<-g
	}
}

func newLink(publish func([]byte) error, maxBody int) *Link {
	link := &Link{
		publish: publish, patience: patience, inline: MaxInline, maxServing: maxServing,
		calls: make(gate, maxCalls), pulling: make(gate, 1), waiting: map[uint64]chan frame{},
	}
	link.ctx, link.cancel = context.WithCancelCause(context.Background())
	link.SetMaxBody(maxBody)
	return link
}

// SetMaxBody sets the size of the largest body that the other end may send.
func (l *Link) SetMaxBody(size int) {
	l.maxBody.Store(int64(size))
}

// Context ends when the link does. Its cause says why.
func (l *Link) Context() context.Context {
	return l.ctx
}

// Close ends the link. Requests that are under way fail.
func (l *Link) Close() {
	l.cancel(ErrClosed)
}

func (l *Link) send(message frame) error {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	data, err := msgpack.Append(make([]byte, 0, len(message.Body)+64), message)
	if err != nil {
		return err
	}
	return l.publish(data)
}

// Request implements Callee.
func (l *Link) Request(ctx context.Context, method string, body []byte) ([]byte, error) {
	if err := l.calls.enter(ctx); err != nil {
		return nil, err
	}
	defer l.calls.leave()
	request := frame{Method: method, Body: body}
	held := l.hold(&request)
	defer l.release(held)
	reply, err := l.exchange(ctx, request, held)
	if err != nil {
		return nil, err
	}
	return l.bodyOf(ctx, reply)
}

// exchange sends one frame and waits for the one that answers it.
func (l *Link) exchange(ctx context.Context, request frame, held *parcel) (frame, error) {
	answer := make(chan frame, 1)
	l.mutex.Lock()
	l.lastID++
	request.ID = l.lastID
	l.waiting[request.ID] = answer
	l.mutex.Unlock()
	defer func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.waiting, request.ID)
	}()
	if err := l.send(request); err != nil {
		return frame{}, err
	}
	timer := time.NewTimer(l.patience)
	defer timer.Stop()
	for {
		select {
		case reply := <-answer:
			return reply, reply.fault()
		case <-held.pulled():
			timer.Reset(l.patience)
		case <-timer.C:
			return frame{}, fmt.Errorf("there was no answer in %s", l.patience)
		case <-ctx.Done():
			return frame{}, context.Cause(ctx)
		case <-l.ctx.Done():
			return frame{}, context.Cause(l.ctx)
		}
	}
}

func (f frame) fault() error {
	switch {
	case f.Refused:
		return &Refusal{f.Error}
	case f.Error != "":
		return errors.New(f.Error)
	}
	return nil
}

// receive takes one message, and never waits. It reports false for one that a sound peer seldom sends.
func (l *Link) receive(data []byte) bool {
	message, err := msgpack.Unmarshal[frame](data)
	switch {
	case err != nil:
		return false
	case message.Pull != 0:
		return l.sendPart(message)
	case message.Method == "":
		l.mutex.Lock()
		answer := l.waiting[message.ID]
		delete(l.waiting, message.ID)
		l.mutex.Unlock()
		if answer != nil {
			answer <- message
		}
		return answer != nil
	case l.serving.Add(1) > l.maxServing:
		l.serving.Add(-1)
		l.reply(message, nil, errors.New("there are too many requests at once"))
		return false
	}
	go l.serve(message)
	return true
}

func (l *Link) serve(request frame) {
	defer l.serving.Add(-1)
	defer func() {
		if cause := recover(); cause != nil {
			l.reply(request, nil, Refuse("a fault in Brine, please report it: %v", cause))
		}
	}()
	body, err := l.requestBody(request)
	if err == nil {
		body, err = l.handler(l.ctx, request.Method, body)
	}
	if err == nil {
		err = l.limits.spend(l.ctx, 0, len(body))
	}
	l.reply(request, body, err)
}

func (l *Link) requestBody(request frame) ([]byte, error) {
	if err := l.limits.spend(l.ctx, 1, len(request.Body)); err != nil || request.Parcel == 0 {
		return l.checked(request.Body, err)
	}
	if err := l.pulling.enter(l.ctx); err != nil {
		return nil, err
	}
	defer l.pulling.leave()
	return l.bodyOf(l.ctx, request)
}

func (l *Link) checked(body []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return body, l.checkSize(len(body))
}

func (l *Link) checkSize(size int) error {
	if limit := l.maxBody.Load(); size < 0 || int64(size) > limit {
		return Refuse("a message of %d bytes is past the limit of %d", size, limit)
	}
	return nil
}

// reply answers a request. It returns once a large body has been pulled, which keeps the request counted until then.
func (l *Link) reply(request frame, body []byte, err error) {
	const maxError = 16 << 10
	if request.ID == 0 {
		return
	}
	reply := frame{ID: request.ID, Body: body}
	if err != nil {
		reply = frame{ID: request.ID, Error: fmt.Sprintf("%.*s", maxError, err), Refused: Refused(err)}
	}
	held := l.hold(&reply)
	defer l.release(held)
	if l.send(reply) == nil && held != nil {
		l.awaitPulled(held)
	}
}
