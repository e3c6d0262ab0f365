package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wheel"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// clientNames are Salt's ways to run a command. Its ssh is left out: a caller never chooses hosts or SSH options.
func clientNames() []string {
	return []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"}
}

// command is what every client takes. Salt calls a list of these a lowstate.
type command struct {
	Client   string      `salt:"client,required"`
	Function value.Value `salt:"fun,required"`
	Args     value.Value `salt:"arg"`
	Kwargs   *value.Dict `salt:"kwarg"`
	Full     bool        `salt:"full_return"`
	// Rest is the options of a job on minions, or more keywords for a function on the master.
	Rest *value.Dict `salt:"rest,extra"`

	_ bind.Ignored `salt:"username password eauth token"`
}

// reach is the options of a job on minions.
type reach struct {
	Target      value.Value   `salt:"tgt,required"`
	TargetType  string        `salt:"tgt_type,alias=expr_form" default:"glob"`
	Delimiter   string        `salt:"delimiter"`
	Timeout     time.Duration `salt:"timeout"`
	Gather      time.Duration `salt:"gather_job_timeout"`
	Metadata    value.Value   `salt:"metadata"`
	Subset      int           `salt:"subset,alias=sub"`
	Batch       string        `salt:"batch"`
	BatchWait   time.Duration `salt:"batch_wait"`
	FailHard    bool          `salt:"failhard"`
	Canary      int           `salt:"canary"`
	MaxFailures string        `salt:"max_failures"`

	_ bind.Ignored     `salt:"http_response cli progress"`
	_ bind.Unsupported `salt:"ret ret_config ret_kwargs jid module_executors executor_opts raw"`
}

func (s *Server) enabled(client string) error {
	switch {
	case client == "ssh":
		return fmt.Errorf("the client ssh %w", bind.ErrUnsupported)
	case !slices.Contains(clientNames(), client):
		return fmt.Errorf("there is no client %.40q; there are %s", client, strings.Join(clientNames(), ", "))
	case !slices.Contains(s.clients, client):
		return fmt.Errorf("the client %q is disabled; add it to netapi_enable_clients in the master's settings", client)
	}
	return nil
}

// run runs one command as a user. Only local_batch gives more than one result.
func (s *Server) run(ctx context.Context, user operator.Principal, given *value.Dict) ([]value.Value, error) {
	asked, err := bind.Into[command](given)
	if err == nil {
		err = s.enabled(asked.Client)
	}
	if err != nil {
		return nil, err
	}
	master := s.master.For(user)
	if strings.HasPrefix(asked.Client, "local") {
		return asked.onMinions(ctx, master)
	}
	result, err := asked.onMaster(ctx, master, user.Name)
	return []value.Value{result}, err
}

func (s *Server) runOne(ctx context.Context, x *exchange, pairs ...value.Value) (value.Value, error) {
	results, err := s.run(ctx, x.session.user, value.DictOf(pairs...))
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

func (c command) calls() (calls job.Calls, err error) {
	functions, several := value.Items(c.Function)
	args := value.OneOrMany(c.Args)
	if !several {
		return job.Calls{call.Written(value.Str(c.Function), args, c.Kwargs)}, nil
	}
	if len(args) != len(functions) || c.Kwargs.Len() > 0 {
		return nil, errors.New("a list of functions needs a list of arguments for each, and no kwarg")
	}
	for i, function := range functions {
		calls = append(calls, call.Written(value.Str(function), value.OneOrMany(args[i]), nil))
	}
	return calls, nil
}

func (c command) request() (job.Request, error) {
	to, err := bind.Into[reach](c.Rest)
	calls, callsErr := c.calls()
	switch c.Client {
	case "local_batch":
		to.Batch = cmp.Or(to.Batch, "10%")
	case "local_subset":
		to.Subset = cmp.Or(to.Subset, 3)
	}
	return job.Request{Calls: calls, Target: to.Target, TargetType: to.TargetType, Delimiter: to.Delimiter, Metadata: to.Metadata,
		Timeout: to.Timeout, Gather: to.Gather, Subset: to.Subset,
		Rollout: job.Rollout{Batch: to.Batch, Wait: to.BatchWait, FailHard: to.FailHard, Canary: to.Canary, MaxFailures: to.MaxFailures},
	}, errors.Join(err, callsErr)
}

func (c command) onMinions(ctx context.Context, master job.Client) ([]value.Value, error) {
	request, err := c.request()
	if err != nil {
		return nil, err
	}
	started, err := master.Start(ctx, request)
	switch {
	case errors.Is(err, job.ErrNoMatch):
		return []value.Value{&value.Dict{}}, nil
	case err != nil:
		return nil, err
	case c.Client == "local_async":
		return []value.Value{value.DictOf("jid", started.JID, "minions", value.ListOf(started.Minions))}, nil
	}
	targets, err := job.Collect(ctx, master, started.JID)
	if err != nil {
		return nil, fmt.Errorf("the job %s goes on: %w", started.JID, err)
	}
	var results []value.Value
	for _, target := range targets {
		if results == nil || c.Client == "local_batch" {
			results = append(results, &value.Dict{})
		}
		results[len(results)-1].(*value.Dict).Set(target.Minion, c.show(started.JID, target))
	}
	return results, nil
}

func (c command) show(jid string, target job.Target) value.Value {
	result, returned := target.StoredResult(), target.State == job.StateReturned
	switch {
	case !c.Full && returned:
		return result.Value
	case !c.Full:
		return false // Salt's word for a minion that did not return.
	}
	full := value.DictOf("ret", result.Value, "retcode", result.Retcode, "jid", jid)
	if result.Outputter != "" {
		full.Set("out", result.Outputter)
	}
	if !returned {
		full.Set("outcome", string(target.Outcome()))
	}
	return full
}

func (c command) onMaster(ctx context.Context, master operator.Service, user string) (value.Value, error) {
	keywords := c.Rest.Copy()
	keywords.Delete("timeout") // It is how long the caller would wait, and a function that works is waited for.
	keywords.Update(c.Kwargs)
	wanted := call.Written(value.Str(c.Function), value.OneOrMany(c.Args), keywords)
	kind, async := strings.CutSuffix(c.Client, "_async")
	describe := func(jid string, result job.Result) *value.Dict {
		return value.DictOf(
			"fun", kind+"."+wanted.Function,
			"jid", jid,
			"user", user,
			"fun_args", wanted.Arguments(),
			"_stamp", time.Now().UTC().Format("2006-01-02T15:04:05.000000"),
			"return", result.Value,
			"retcode", result.Retcode,
			"success", result.Succeeded(),
		)
	}
	if kind == "wheel" {
		returned, err := wheel.Call(ctx, master, wanted)
		jid := job.JIDAt(time.Now())
		if errors.Is(err, acl.ErrDenied) || errors.Is(err, operator.ErrNoMaster) || async {
			return value.DictOf("tag", "salt/wheel/"+jid, "jid", jid), err
		}
		return value.DictOf("tag", "salt/wheel/"+jid, "data", describe(jid, job.Verdict(job.Result{Value: returned}, err))), nil
	}
	jid, returned, err := master.Runner(ctx, wanted, async)
	// A runner that raised an error has a return that says so.
	if err != nil && (returned.Data == nil || errors.Is(err, acl.ErrDenied)) || async {
		return value.DictOf("tag", "salt/run/"+jid, "jid", jid), err
	}
	result := runners.ResultOf(wanted.Function, returned)
	if c.Full {
		return value.DictOf("tag", "salt/run/"+jid+"/ret", "data", describe(jid, result), "retcode", result.Retcode), nil
	}
	return result.Value, nil
}
