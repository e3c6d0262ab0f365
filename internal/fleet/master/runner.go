package master

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/orchestrate"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/python"
)

// runnerPrefix marks a runner in a job's record.
const runnerPrefix = "runner."

// Runners returns the functions of `brine run`.
func Runners() *call.Registry {
	return call.NewRegistry(runners.Register, orchestrate.RegisterRunners, python.RegisterRunners)
}

// runnerJob is a recorded runner that this process is running.
type runnerJob struct {
	cancel context.CancelCauseFunc
	// The rest are final once done is closed.
	done     chan struct{}
	returned job.Return
	raised   error
}

func (r *runnerJob) await(ctx context.Context) (job.Return, error) {
	select {
	case <-r.done:
		return r.returned, r.raised
	case <-ctx.Done():
		return job.Return{}, context.Cause(ctx)
	}
}

// Runner runs one that only asks at once. Any other is a job of the master's own, and outlives its caller.
func (d desk) Runner(ctx context.Context, request job.Call, async bool) (string, job.Return, error) {
	if err := d.check(acl.Action{Kind: acl.Runner, Calls: job.Calls{request}}); err != nil {
		return "", job.Return{}, err
	}
	env, err := d.runnerEnv("")
	if err != nil {
		return "", job.Return{}, err
	}
	finding, found := context.WithCancel(ctx)
	declaration, err := env.FindFunction(finding, request.Function)
	found()
	if err != nil {
		return "", job.Return{}, fmt.Errorf("the runner %w", err)
	}
	if declaration.ReadOnly && !async {
		// The jobs that it starts, such as a ping, are not its record.
		returned, err := d.runRunner(job.Foretelling(ctx, nil), "", request)
		return "", returned, err
	}
	jid := d.jobs.nextJID()
	running, err := d.startRunner(ctx, jid, request, env.ID)
	if err != nil {
		return "", job.Return{}, err
	}
	if async {
		return jid, job.Return{}, nil
	}
	returned, err := running.await(ctx)
	return jid, returned, err
}

// ownJob is the master as a machine that this user's functions run on.
func (d desk) ownJob(jid string) (call.Job, error) {
	as, err := d.self()
	as.JID = jid
	as.Master = local{leader: d.lead, service: d}
	return as, err
}

func (d desk) runnerEnv(jid string) (*call.Env, error) {
	machine, machineErr := d.runners()
	as, err := d.ownJob(jid)
	if err := errors.Join(machineErr, err); err != nil {
		return nil, err
	}
	return machine.NewEnv(as), nil
}

func (d desk) runRunner(ctx context.Context, jid string, request job.Call) (job.Return, error) {
	env, err := d.runnerEnv(jid)
	if err != nil {
		return job.NewReturn(job.Verdict(job.Result{}, err)), err
	}
	result, err := call.Run(runners.With(ctx, d), env, request.Function, request.Args, request.Kwargs)
	if declaration := env.Registry.Functions[request.Function]; declaration != nil && declaration.ReadOnly && err == nil {
		result.Retcode = job.RetcodeOK // It could answer, even if the answer has a minion or a pillar key named "success".
	}
	return job.NewReturn(result), err
}

// startRunner records a runner, as a job of the machine id, and launches it.
func (d desk) startRunner(ctx context.Context, jid string, request job.Call, id string) (*runnerJob, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	settled := make(chan struct{})
	d.recording.Store(jid, settled)
	defer close(settled)
	defer d.recording.Delete(jid)
	request.Function = runnerPrefix + request.Function
	record := &job.Job{
		JID:     jid,
		User:    d.user.Recorded(),
		Own:     true,
		Master:  d.jobs.master,
		Request: job.Request{Calls: job.Calls{request}, Target: id, TargetType: "list"},
	}
	err := d.jobs.awaitRecovered(ctx)
	if err == nil {
		err = job.Foretell(ctx, record.JID)
	}
	if err == nil {
		// The caller's leaving must not leave a record that nothing runs.
		err = d.jobs.ledger.Create(context.WithoutCancel(ctx), record, []string{id})
	}
	if err != nil {
		return nil, fmt.Errorf("the runner was not started: %w", err)
	}
	d.hub.Send("salt/run/"+record.JID+"/new", describeRunner(record))
	return d.launch(record), nil
}

// awaitRecording keeps a runner that is about to start from passing for one that never will, which its caller would start again.
func (l *lead) awaitRecording(ctx context.Context, jid string) error {
	settled, found := l.recording.Load(jid)
	if !found {
		return nil
	}
	select {
	case <-settled.(chan struct{}):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func describeRunner(record *job.Job) *value.Dict {
	calls := record.Request.Calls
	return value.DictOf("jid", record.JID, "user", record.User, "fun", calls.Function(), "fun_args", calls.Arguments()).Clone()
}

// launch runs a recorded runner and commits its return, unless this process is doing so already.
func (d desk) launch(record *job.Job) *runnerJob {
	ctx, cancel := context.WithCancelCause(d.ctx)
	running := &runnerJob{cancel: cancel, done: make(chan struct{})}
	if other, found := d.running.LoadOrStore(record.JID, running); found {
		cancel(nil)
		return other.(*runnerJob)
	}
	id := value.Str(record.Request.Target)
	request := record.Request.Calls[0]
	request.Function = strings.TrimPrefix(request.Function, runnerPrefix)
	go func() {
		defer close(running.done)
		defer d.running.Delete(record.JID)
		go d.beatFor(ctx, record.JID, id)
		running.returned, running.raised = d.runRunner(ctx, record.JID, request)
		cancel(nil)
		// One that the master's stopping cut short has no return, and can be resumed.
		for d.ctx.Err() == nil && d.jobs.finishOwn(d.ctx, record.JID, id, running.returned) != nil && sleep(d.ctx, retryInterval) {
			d.log.Debug("cannot record a runner's result yet", "jid", record.JID)
		}
		if d.ctx.Err() != nil {
			running.raised = errors.New("the master stopped before the runner's result was recorded")
			return
		}
		d.hub.Publish("salt/run/"+record.JID+"/ret", len(running.returned.Data), func() *value.Dict {
			result := running.returned.Result()
			data := describeRunner(record)
			data.Update(value.DictOf("return", result.Value, "retcode", result.Retcode, "success", result.Succeeded()))
			return data
		})
	}()
	return running
}

// beatFor keeps a runner that was resumed after a restart from being shown as silent.
func (l *lead) beatFor(ctx context.Context, jid, id string) {
	const interval = 5 * time.Second
	for sleep(ctx, interval) {
		_ = l.jobs.beat(ctx, id, wire.Run{JID: jid, Claim: ownClaim}) // There will be another.
	}
}

// Resume implements runners.Master.
func (d desk) Resume(ctx context.Context, jid string) (job.Return, error) {
	if _, err := job.TimeOf(jid); err != nil {
		return job.Return{}, err
	}
	// Looked up first, so that one which ends just now is found here or in the store.
	live, isLive := d.running.Load(jid)
	record, err := d.jobs.ledger.Job(ctx, jid)
	if err != nil {
		return job.Return{}, err
	}
	request := record.Request.Calls[0]
	function, isRunner := strings.CutPrefix(request.Function, runnerPrefix)
	request.Function = function
	// A minion can give its own jobs any function's name, so those are never run here for anyone else.
	ofAnotherMinion := strings.HasPrefix(record.User, acl.MinionPrefix) && record.User != d.user.Recorded()
	if !isRunner || !record.Own || ofAnotherMinion {
		return job.Return{}, fmt.Errorf("the job %s is not an orchestration", jid)
	}
	if err := errors.Join(d.check(acl.Action{Kind: acl.SeeJob, Owner: record.User}), d.check(acl.Action{Kind: acl.Runner, Calls: job.Calls{request}})); err != nil {
		return job.Return{}, err
	}
	if isLive {
		return live.(*runnerJob).await(ctx)
	}
	d.resuming.Lock()
	returned, running, err := d.relaunch(ctx, record, function)
	d.resuming.Unlock()
	if running != nil {
		return running.await(ctx)
	}
	return returned, err
}

// relaunch gives a runner's stored return or, if it has none, runs the runner again.
func (d desk) relaunch(ctx context.Context, record *job.Job, function string) (returned job.Return, _ *runnerJob, err error) {
	if live, found := d.running.Load(record.JID); found {
		return returned, live.(*runnerJob), nil
	}
	targets, err := d.jobs.ledger.Targets(ctx, record.JID)
	switch {
	case err != nil:
		return returned, nil, err
	case len(targets) == 1 && targets[0].State == job.StateReturned:
		err = job.WithData(ctx, d.jobs.ledger, record.JID, targets, func(target job.Target) error {
			returned = target.Return
			return nil
		})
		return returned, nil, err
	case !orchestrate.IsResumable(function):
		return returned, nil, fmt.Errorf("the runner %s was interrupted, and may have made some of its changes", function)
	}
	return returned, d.launch(record), nil
}
