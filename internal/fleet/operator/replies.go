package operator

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// gatherTime is how long a reply waits for others to be sent with.
const gatherTime = 2 * time.Millisecond

// replies writes a request's replies, many at a time when they come fast.
type replies struct {
	mutex  sync.Mutex
	buffer *bufio.Writer
	// due says that a flush is coming.
	due bool
}

func newReplies(to io.Writer) *replies {
	return &replies{buffer: bufio.NewWriterSize(to, 32<<10)}
}

// sendSoon sends one of many replies. message is a reply, or a smaller struct with some of its fields.
func sendSoon[T any](r *replies, message T) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.due {
		r.due = true
		time.AfterFunc(gatherTime, func() { _ = r.flush() }) // The buffer keeps the error for the next write.
	}
	return write(r.buffer, message)
}

func (r *replies) sendNow(message reply) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := write(r.buffer, message); err != nil {
		return err
	}
	return r.buffer.Flush()
}

func (r *replies) flush() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.due = false
	return r.buffer.Flush()
}
