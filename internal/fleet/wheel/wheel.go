// Package wheel has Salt's "wheel" functions on keys, for orchestration, the reactor and the API.
package wheel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

type arguments struct {
	Match           bind.CommaList `salt:"match"`
	IncludeRejected bool           `salt:"include_rejected,keyword"`
	IncludeAccepted bool           `salt:"include_accepted,keyword"`
	IncludeDenied   bool           `salt:"include_denied,keyword"`
}

// Call runs one function. The service decides what its user may do.
func Call(ctx context.Context, service operator.Service, wanted job.Call) (value.Value, error) {
	known := []string{"key.list_all", "key.list", "key.name_match", "key.finger", "key.print", "key.accept", "key.reject", "key.delete"}
	if !slices.Contains(known, wanted.Function) {
		return nil, fmt.Errorf("the wheel function '%s' %w; there are %s", wanted.Function, call.ErrUnknown, strings.Join(known, ", "))
	}
	keywords := wanted.Kwargs.Copy()
	if len(wanted.Args) > 1 {
		return nil, fmt.Errorf("%s takes one argument besides keywords", wanted.Function)
	} else if len(wanted.Args) == 1 {
		keywords.Set("match", wanted.Args[0])
	}
	given, err := bind.Into[arguments](keywords)
	if err == nil && len(given.Match) == 0 && wanted.Function != "key.list_all" {
		err = fmt.Errorf("the argument %q is required", "match")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wanted.Function, err)
	}
	all, err := service.Keys(ctx)
	if err != nil {
		return nil, err
	}
	return given.act(ctx, service, strings.TrimPrefix(wanted.Function, "key."), all)
}

func (a arguments) act(ctx context.Context, service operator.Service, action string, all []keys.Key) (value.Value, error) {
	globs := strings.Join(a.Match, ",")
	switch status := keys.StatusNamed(globs); {
	case action == "list_all" || action == "list" && globs == "all":
		return keys.ByStatus(all, keys.Statuses()...), nil
	case action == "list" && status == "":
		return nil, fmt.Errorf("key.list takes accepted, unaccepted, rejected, denied or all, not %q", globs)
	case action == "list":
		return keys.ByStatus(slices.DeleteFunc(all, func(key keys.Key) bool { return key.Status != status }), status), nil
	case action == "finger":
		return keys.Show(all, globs, pki.Fingerprint), nil
	case action == "print":
		return keys.Show(all, globs, pki.PublicPEM), nil
	}
	var to keys.Status // It stays empty to delete.
	switch action {
	case "accept":
		to = keys.Accepted
	case "reject":
		to = keys.Rejected
	}
	included := map[keys.Status]bool{
		keys.Pending:  true,
		keys.Accepted: a.IncludeAccepted,
		keys.Rejected: a.IncludeRejected,
		keys.Denied:   a.IncludeDenied,
	}
	chosen := slices.DeleteFunc(all, func(key keys.Key) bool {
		return !keys.InGlobs(globs, key.ID) || to != "" && (!included[key.Status] || key.Status == to)
	})
	if action == "name_match" {
		return keys.ByStatus(chosen), nil
	}
	moved, err := service.MoveKeys(ctx, chosen, to)
	if err == nil && len(moved) < len(chosen) {
		err = fmt.Errorf("%d of the keys changed after they were listed, or another key has their id", len(chosen)-len(moved))
	}
	if to == "" {
		return &value.Dict{}, err
	}
	for i := range moved {
		moved[i].Status = to
	}
	return keys.ByStatus(moved), err
}
