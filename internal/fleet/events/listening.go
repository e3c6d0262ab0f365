package events

import "context"

type listeningKey struct{}

// OnListening returns a context in which ready is called once a stream of events has been allowed and will miss none.
func OnListening(ctx context.Context, ready func() error) context.Context {
	return context.WithValue(ctx, listeningKey{}, ready)
}

// Listening calls the context's ready, if it has one.
func Listening(ctx context.Context) error {
	if ready, ok := ctx.Value(listeningKey{}).(func() error); ok {
		return ready()
	}
	return nil
}
