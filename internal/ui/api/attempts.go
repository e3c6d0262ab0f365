package api

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"brine/internal/fleet/operator"
)

// The limits on wrong logins. They are per address, so that a stranger cannot lock a user out from elsewhere.
const (
	attemptWindow      = time.Minute
	failuresPerUser    = 10
	failuresPerAddress = 100
	checksAtOnce       = 4
)

var errTooMany = statusError{errors.New("too many logins have failed; try again in a minute"), http.StatusTooManyRequests}

type attempter struct{ address, user string }

type failures struct {
	count int
	since time.Time
}

// attempts counts wrong logins.
type attempts struct {
	// checking keeps guesses that are sent together from all passing the limit before any is counted.
	checking chan struct{}
	mutex    sync.Mutex
	failed   map[attempter]failures
	swept    time.Time
}

func newAttempts() *attempts {
	return &attempts{checking: make(chan struct{}, checksAtOnce), failed: map[attempter]failures{}}
}

func (a *attempts) try(ctx context.Context, address, name string, check func() (operator.Principal, error)) (operator.Principal, error) {
	select {
	case a.checking <- struct{}{}:
		defer func() { <-a.checking }()
	case <-ctx.Done():
		return operator.Principal{}, ctx.Err()
	}
	if parsed, err := netip.ParseAddr(address); err == nil && parsed.Unmap().Is6() {
		address = netip.PrefixFrom(parsed, 64).Masked().String() // One machine has all of these.
	}
	everyone, user := attempter{address: address}, attempter{address, ":" + name[:min(len(name), 255)]}
	if a.add(everyone, 0) >= failuresPerAddress || a.add(user, 0) >= failuresPerUser {
		return operator.Principal{}, errTooMany
	}
	principal, err := check()
	if err != nil {
		a.add(everyone, 1)
		a.add(user, 1)
	}
	return principal, err
}

// add returns the failures in the current window, with more added.
func (a *attempts) add(who attempter, more int) int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	now := time.Now()
	if now.Sub(a.swept) > attemptWindow {
		maps.DeleteFunc(a.failed, func(_ attempter, old failures) bool { return now.Sub(old.since) > attemptWindow })
		a.swept = now
	}
	counted := a.failed[who]
	if now.Sub(counted.since) > attemptWindow {
		counted = failures{since: now}
	}
	counted.count += more
	if more > 0 {
		a.failed[who] = counted
	}
	return counted.count
}
