package operator

import (
	"errors"

	"brine/internal/fleet/acl"
	"brine/internal/job"
)

// This is how an error crosses the socket, and still matches the one that it wrapped.

// refusal is an error's text, with the one error that it matches, if any.
type refusal struct {
	text  string
	cause error
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.cause }

func (r *reply) fail(err error) {
	r.Error = err.Error()
	r.Lost = errors.Is(err, ErrLost)
	r.NoMatch = errors.Is(err, job.ErrNoMatch)
	r.Denied = errors.Is(err, acl.ErrDenied)
	r.NotFound = errors.Is(err, job.ErrNotFound)
}

func (r *reply) failure() error {
	switch {
	case r.Lost:
		return refusal{r.Error, ErrLost}
	case r.NoMatch:
		return job.ErrNoMatch
	case r.Denied:
		return refusal{r.Error, acl.ErrDenied}
	case r.NotFound:
		return refusal{r.Error, job.ErrNotFound}
	}
	return refusal{text: r.Error}
}
