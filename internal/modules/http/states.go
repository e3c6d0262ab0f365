package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/pyre"
	"brine/internal/modules/fetch"
)

// Expectation is a request, and what its answer must be like.
type Expectation struct {
	Request
	// Match is a text that the body must hold.
	Match *string `salt:"match"`
	// MatchType is string or pcre.
	MatchType string `salt:"match_type" default:"string"`
	// Status is the status code, or a list of codes.
	Status []string `salt:"status"`
	// StatusType is string, list or pcre.
	StatusType string `salt:"status_type" default:"string"`
	// RequestInterval is the seconds between tries.
	RequestInterval time.Duration `salt:"request_interval" default:"0.25"`

	_ bind.Ignored `salt:"decode decode_type text headers,keyword"`
}

func search(pattern, text string) (bool, error) {
	compiled, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false, err
	}
	match, err := compiled.Search(text)
	return match != nil, err
}

func (e Expectation) try(ctx context.Context, env *call.Env) error {
	got, err := e.send(ctx, env)
	if err != nil {
		return err
	}
	status := strconv.Itoa(got.status)
	found := len(e.Status) == 0 || slices.Contains(e.Status, status)
	if !found && e.StatusType == "pcre" {
		found, err = search(e.Status[0], status)
	}
	switch {
	case !found:
		return cmp.Or(err, fmt.Errorf("the status was %s, not %s", status, strings.Join(e.Status, " or ")))
	case e.Match == nil:
		return nil
	case len(e.Status) == 0 && got.status >= http.StatusBadRequest:
		return fmt.Errorf("the status was %s", status)
	}
	found = strings.Contains(got.body, *e.Match)
	if e.MatchType == "pcre" {
		found, err = search(*e.Match, got.body)
	}
	if !found {
		return cmp.Or(err, fmt.Errorf("the match %q was not found", *e.Match))
	}
	return nil
}

// plan sends nothing, since a request may change things.
func (e Expectation) plan(env *call.Env, patience time.Duration) (call.Plan, error) {
	if e.Match == nil && len(e.Status) == 0 {
		return call.Plan{}, errors.New("either match or status is required")
	} else if e.MatchType != "string" && e.MatchType != "pcre" || !slices.Contains([]string{"string", "list", "pcre"}, e.StatusType) {
		return call.Plan{}, errors.New("match_type must be string or pcre, and status_type string, list or pcre")
	}
	address := fetch.Redact(e.Name)
	return call.Action{Would: address + " would be queried", Did: address + " answered as expected", Do: func(ctx context.Context) error {
		deadline := time.Now().Add(patience)
		if patience > 0 {
			e.Timeout = cmp.Or(e.Timeout, patience)
		}
		for {
			err := e.try(ctx, env)
			if err == nil || !time.Now().Before(deadline) {
				return err
			}
			select {
			case <-ctx.Done():
				return err
			case <-time.After(e.RequestInterval):
			}
		}
	}}.Plan()
}

// Check makes a request, and fails unless the answer is as expected.
type Check struct {
	Expectation
	// WaitFor is how many seconds to keep trying.
	WaitFor time.Duration `salt:"wait_for"`
}

// Plan implements call.State.
func (a Check) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(env, a.WaitFor)
}

// Wait repeats a request until the answer is as expected.
type Wait struct {
	Expectation
	// WaitFor is how many seconds to keep trying.
	WaitFor time.Duration `salt:"wait_for" default:"300"`
}

// Plan implements call.State.
func (a Wait) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(env, a.WaitFor)
}
