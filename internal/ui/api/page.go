package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
	"brine/internal/ui/report"
)

const jobsPerPage = 50

func (x *exchange) sendRecord(record any) (value.Value, error) {
	text, err := json.Marshal(record)
	if err == nil {
		x.write("application/json", string(text))
	}
	return nil, err
}

func (s *Server) pageSession(_ context.Context, x *exchange) (value.Value, error) {
	described := value.DictOf("backends", value.ListOf(s.gate.Backends()))
	if x.session != nil {
		described.Set("user", x.session.user.Name)
	}
	return described, nil
}

func (s *Server) pageJobs(ctx context.Context, x *exchange) (value.Value, error) {
	query := x.URL.Query()
	search := operator.Search{Before: query.Get("before"), Text: query.Get("text"), Minion: query.Get("minion"), Limit: jobsPerPage}
	found, err := s.master.For(x.session.user).Jobs(ctx, search)
	if err != nil {
		return nil, err
	}
	headings := make([]report.Heading, len(found))
	for i, listed := range found {
		headings[i] = report.HeadingOf(listed)
	}
	return x.sendRecord(headings)
}

func (s *Server) pageJob(ctx context.Context, x *exchange) (value.Value, error) {
	master := s.master.For(x.session.user)
	found, err := report.Read(ctx, master, x.PathValue("jid"))
	if err == nil && found.Finished {
		err = found.AddHistory(ctx, master)
	}
	if err != nil {
		return nil, err
	}
	return x.sendRecord(found)
}

// pageReturn gives one machine's return as the command line prints it.
func (s *Server) pageReturn(ctx context.Context, x *exchange) (value.Value, error) {
	var text strings.Builder
	look := operator.Look{JID: x.PathValue("jid"), Minion: x.PathValue("id"), Data: true}
	_, err := s.master.For(x.session.user).Inspect(ctx, look, func(seen operator.Sighting) error {
		result := seen.Target.Result()
		return output.Write(&text, cmp.Or(result.Outputter, "nested"), value.DictOf(look.Minion, result.Value), output.Defaults())
	})
	return value.DictOf("text", text.String()), err
}

func (s *Server) pageMinions(ctx context.Context, x *exchange) (value.Value, error) {
	presence := &value.Dict{}
	for _, runner := range []string{"present", "not_present"} {
		_, returned, err := s.master.For(x.session.user).Runner(ctx, job.Call{Function: "manage." + runner}, false)
		if err != nil {
			return nil, err
		}
		presence.Set(runner, returned.Result().Value)
	}
	return presence, nil
}

func (s *Server) pendingKeys(ctx context.Context, x *exchange) ([]keys.Key, error) {
	all, err := s.master.For(x.session.user).Keys(ctx)
	return slices.DeleteFunc(all, func(key keys.Key) bool { return key.Status != keys.Pending }), err
}

func (s *Server) pageKeys(ctx context.Context, x *exchange) (value.Value, error) {
	pending, err := s.pendingKeys(ctx, x)
	shown := value.NewList()
	for _, key := range pending {
		shown.Append(value.DictOf("id", key.ID, "role", key.Role, "fingerprint", pki.Fingerprint(key.Public)))
	}
	return shown, err
}

// pageMoveKey acts only on the key whose fingerprint the user saw.
func (s *Server) pageMoveKey(ctx context.Context, x *exchange) (value.Value, error) {
	commands, err := x.commands()
	if err = errors.Join(s.enabled("wheel"), err); err != nil {
		return nil, err
	}
	asked, err := bind.Into[struct {
		ID          string `salt:"id,required"`
		Fingerprint string `salt:"fingerprint,required"`
		Accept      bool   `salt:"accept"`
	}](commands[0])
	pending, listErr := s.pendingKeys(ctx, x)
	if err = errors.Join(err, listErr); err != nil {
		return nil, err
	}
	to := keys.Rejected
	if asked.Accept {
		to = keys.Accepted
	}
	seen := slices.DeleteFunc(pending, func(key keys.Key) bool { return key.ID != asked.ID || pki.Fingerprint(key.Public) != asked.Fingerprint })
	moved, err := s.master.For(x.session.user).MoveKeys(ctx, seen, to)
	if err == nil && len(moved) == 0 {
		err = failf(http.StatusConflict, "that key is no longer pending")
	}
	return value.DictOf("success", true), err
}
