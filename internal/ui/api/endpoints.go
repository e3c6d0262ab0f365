package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wheel"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

func (s *Server) welcome(_ context.Context, x *exchange) (value.Value, error) {
	if strings.Contains(x.Header.Get("Accept"), "text/html") {
		x.status = http.StatusFound
		x.response.Header().Set("Location", s.Prefix+"/ui/")
	}
	return value.DictOf("return", "Welcome", "clients", value.ListOf(clientNames())), nil
}

// runAll runs the body's commands in turn, each as the user that who gives for it.
func (s *Server) runAll(ctx context.Context, x *exchange, who func(*value.Dict) (operator.Principal, error)) (*value.Dict, error) {
	commands, err := x.commands()
	if err != nil {
		return nil, err
	}
	var all []value.Value
	for done, given := range commands {
		var results []value.Value
		user, err := who(given)
		if err == nil {
			x.user = user.Name
			results, err = s.run(ctx, user, given)
		}
		if err != nil && done > 0 {
			return nil, fmt.Errorf("command %d of %d failed, and those before it have run: %w", done+1, len(commands), err)
		} else if err != nil {
			return nil, err
		}
		all = append(all, results...)
	}
	return returning(all...), nil
}

func (s *Server) runLowstate(ctx context.Context, x *exchange) (value.Value, error) {
	return s.runAll(ctx, x, func(*value.Dict) (operator.Principal, error) { return x.session.user, nil })
}

func (s *Server) runWithCredentials(ctx context.Context, x *exchange) (value.Value, error) {
	return s.runAll(ctx, x, func(command *value.Dict) (operator.Principal, error) {
		given, err := bind.Known[credentials](command)
		if err != nil {
			return operator.Principal{}, err
		}
		if given.Token == "" {
			return s.authenticate(ctx, x, given)
		}
		if found := s.tokens.find(given.Token); found != nil {
			return found.user, nil
		}
		return operator.Principal{}, errNoLogin
	})
}

func (s *Server) startJobs(ctx context.Context, x *exchange) (value.Value, error) {
	answer, err := s.runAll(ctx, x, func(command *value.Dict) (operator.Principal, error) {
		command.Set("client", "local_async")
		return x.session.user, nil
	})
	links := value.NewList()
	for _, started := range value.OneOrMany(answer.At("return")) {
		if jid, ok := value.Child(started, "jid"); ok {
			links.Append(value.DictOf("href", s.Prefix+"/jobs/"+value.Str(jid)))
		}
	}
	x.status = http.StatusAccepted
	return value.DictOf("return", answer.At("return"), "_links", value.DictOf("jobs", links)), err
}

func (s *Server) showMinions(ctx context.Context, x *exchange) (value.Value, error) {
	grains, err := s.runOne(ctx, x, "client", "local", "tgt", cmp.Or(x.PathValue("id"), "*"), "fun", "grains.items")
	return returning(grains), err
}

func (s *Server) listJobs(ctx context.Context, x *exchange) (value.Value, error) {
	jobs, err := s.runOne(ctx, x, "client", "runner", "fun", "jobs.list_jobs")
	return returning(jobs), err
}

func (s *Server) showJob(ctx context.Context, x *exchange) (value.Value, error) {
	answer, err := s.runOne(ctx, x, "client", "runner", "fun", "jobs.list_job", "jid", x.PathValue("jid"))
	info, ok := answer.(*value.Dict)
	if err != nil || !ok {
		return nil, cmp.Or(err, failf(http.StatusNotFound, "%s", value.Str(answer)))
	}
	results, _ := info.At("Result").(*value.Dict)
	returns := value.NewDict(results.Len())
	for minion, result := range results.All() {
		returned, _ := value.Child(result, "return")
		returns.Set(minion, returned)
	}
	return value.DictOf("info", value.NewList(info), "return", value.NewList(returns)), nil
}

func (s *Server) showKeys(ctx context.Context, x *exchange) (value.Value, error) {
	if err := s.enabled("wheel"); err != nil {
		return nil, err
	}
	wanted := job.Call{Function: "key.list_all"}
	if id := x.PathValue("id"); id != "" {
		wanted = job.Call{Function: "key.finger", Args: []value.Value{id}}
	}
	keys, err := wheel.Call(ctx, s.master.For(x.session.user), wanted)
	return value.DictOf("return", keys), err
}

func refuseKeyPair(context.Context, *exchange) (value.Value, error) {
	return nil, failf(
		http.StatusNotImplemented,
		"making a minion's key on the master %w; let the minion ask, and use the wheel function key.accept",
		bind.ErrUnsupported,
	)
}

func (s *Server) hook(ctx context.Context, x *exchange) (value.Value, error) {
	text, data, err := x.body()
	if err != nil {
		return nil, err
	}
	headers := value.DictOf("Host", x.Host)
	for name, given := range x.Header {
		// Whoever reads events must not come by the sender's login.
		isLogin := name == "X-Auth-Token" || name == "Cookie" || name == "Proxy-Authorization" || name == "Authorization" && x.session != nil
		if !isLogin {
			headers.Set(name, strings.Join(given, ", "))
		}
	}
	master := s.master
	if x.session != nil {
		master = master.For(x.session.user)
	}
	return value.DictOf("success", true), master.Hook(ctx, x.PathValue("path"), value.DictOf("body", text, "post", data, "headers", headers))
}

// streamEvents sends server-sent events until the caller leaves or the token ends.
func (s *Server) streamEvents(ctx context.Context, x *exchange) (value.Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.session.life, cancel)()
	control, streaming := http.NewResponseController(x.response), false
	send := func(text string) error {
		_ = control.SetWriteDeadline(time.Now().Add(requestTime))
		x.write("text/event-stream", text)
		streaming = true
		return control.Flush()
	}
	ctx = events.OnListening(ctx, func() error { return send("retry: 400\n\n") })
	err := s.master.For(x.session.user).Events(ctx, "*", func(event events.Event) error {
		data, err := json.Dump(value.DictOf("tag", event.Tag, "data", event.Data), jsonOptions())
		if err != nil {
			s.log.Warn("an event has no form in JSON, and was left out of a stream", "tag", event.Tag, "error", err)
			return nil
		}
		return send("tag: " + strings.NewReplacer("\n", " ", "\r", " ").Replace(event.Tag) + "\ndata: " + data + "\n\n")
	})
	if streaming {
		return nil, nil
	}
	return nil, err
}
