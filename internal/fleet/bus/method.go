package bus

import (
	"context"
	"errors"
	"fmt"

	"brine/internal/lang/msgpack"
)

// Method is the name of a request, with the types that travel each way.
type Method[Request, Reply any] string

// Callee answers requests: the other end of a Link, or something that stands for it.
type Callee interface {
	Request(ctx context.Context, method string, body []byte) ([]byte, error)
}

// Call sends a request and waits for its reply. It may have been acted on even if there is an error.
func (m Method[Request, Reply]) Call(ctx context.Context, to Callee, request Request) (reply Reply, err error) {
	body, err := msgpack.Marshal(request)
	if err != nil {
		return reply, &Refusal{err.Error()}
	}
	if body, err = to.Request(ctx, string(m), body); err != nil {
		return reply, err
	}
	return msgpack.Unmarshal[Reply](body)
}

// Retrier runs try on a link to the master, again if need be, until it succeeds or is refused.
type Retrier func(ctx context.Context, try func(*Link) error) error

// Ask is Call through a Retrier. The request must be safe to repeat.
func (m Method[Request, Reply]) Ask(ctx context.Context, retry Retrier, request Request) (reply Reply, err error) {
	err = retry(ctx, func(link *Link) (err error) {
		reply, err = m.Call(ctx, link, request)
		return err
	})
	return reply, err
}

// Tell sends a small request that has no reply, and may be lost.
func (m Method[Request, Reply]) Tell(link *Link, request Request) error {
	body, err := msgpack.Marshal(request)
	if err != nil {
		return err
	}
	if len(body) > MaxInline {
		return fmt.Errorf("the message %q is larger than %d bytes", string(m), MaxInline)
	}
	return link.send(frame{Method: string(m), Body: body})
}

// Refusal is an answer that asking again will not change. Every other error may pass.
type Refusal struct {
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse returns a *Refusal.
func Refuse(format string, args ...any) error {
	return &Refusal{fmt.Sprintf(format, args...)}
}

// Refused reports whether err is a *Refusal.
func Refused(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}

// Handler answers the requests that arrive on one link. ctx ends with the link.
type Handler func(ctx context.Context, method string, body []byte) ([]byte, error)

// Routes holds the methods that a receiver of type T answers.
type Routes[T any] map[string]func(T, context.Context, []byte) ([]byte, error)

// Route adds a method. answer is usually a method expression, such as (*session).claim.
func Route[T, Request, Reply any](routes Routes[T], method Method[Request, Reply], answer func(T, context.Context, Request) (Reply, error)) {
	routes[string(method)] = func(receiver T, ctx context.Context, body []byte) ([]byte, error) {
		request, err := msgpack.Unmarshal[Request](body)
		if err != nil {
			return nil, &Refusal{err.Error()}
		}
		reply, err := answer(receiver, ctx, request)
		if err != nil {
			return nil, err
		}
		return msgpack.Marshal(reply)
	}
}

// Answer has a receiver answer one request.
func (r Routes[T]) Answer(ctx context.Context, receiver T, method string, body []byte) ([]byte, error) {
	answer := r[method]
	if answer == nil {
		return nil, Refuse("unknown request %.40q; upgrade masters before their minions", method)
	}
	return answer(receiver, ctx, body)
}

// For returns the Handler of one receiver.
func (r Routes[T]) For(receiver T) Handler {
	return func(ctx context.Context, method string, body []byte) ([]byte, error) {
		return r.Answer(ctx, receiver, method, body)
	}
}
