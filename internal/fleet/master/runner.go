package master

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Runner runs one that only asks at once. Any other is a job of the master's own, and outlives its caller.
func (d desk) Runner(ctx context.Context, request job.Call, async bool) (string, job.Return, error) {
	if err := d.check(acl.Action{Kind: acl.Runner, Calls: job.Calls{request}}); err != nil {
		return "", job.Return{}, err
	}
	machine, machineErr := d.runners()
	as, err := d.self()
	if err := errors.Join(machineErr, err); err != nil {
		return "", job.Return{}, err
	}
	finding, found := context.WithCancel(ctx)
	declaration, err := machine.NewEnv(as).FindFunction(finding, request.Function)
	found()
	if err != nil {
		return "", job.Return{}, fmt.Errorf("the runner %w", err)
	}
	run := func(ctx context.Context) (job.Return, error) {
		result, err := call.Run(runners.With(ctx, d), machine.NewEnv(as), request.Function, request.Args, request.Kwargs)
		if declaration.ReadOnly && err == nil {
			result.Retcode = job.RetcodeOK // It could answer, even if the answer has a minion or a pillar key named "success".
		}
		return job.NewReturn(result), err
	}
	if declaration.ReadOnly && !async {
		returned, err := run(ctx)
		return "", returned, err
	}
	if as.JID, err = d.recordRunner(ctx, request, as.ID); err != nil {
		return "", job.Return{}, err
	}
	var returned job.Return
	var raised error
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned, raised = run(d.ctx)
		for d.jobs.finishOwn(d.ctx, as.JID, as.ID, returned) != nil && sleep(d.ctx, retryInterval) {
			d.log.Debug("cannot record a runner's result yet", "jid", as.JID)
		}
	}()
	if async {
		return as.JID, job.Return{}, nil
	}
	select {
	case <-done:
		return as.JID, returned, raised
	case <-ctx.Done():
		return as.JID, job.Return{}, context.Cause(ctx)
	}
}

func (d desk) recordRunner(ctx context.Context, request job.Call, id string) (string, error) {
	if err := d.enter(); err != nil {
		return "", err
	}
	request.Function = "runner." + request.Function
	record := &job.Job{JID: d.jobs.nextJID(), User: d.user.Recorded(), Own: true, Request: job.Request{Calls: job.Calls{request}, Target: id, TargetType: "list"}}
	err := d.jobs.awaitRecovered(ctx)
	if err == nil {
		err = d.jobs.ledger.Create(ctx, record, []string{id})
	}
	if err != nil {
		return "", fmt.Errorf("the runner was not started: %w", err)
	}
	return record.JID, nil
}

// The rest implements runners.Master.

func (d desk) Store() job.Store {
	return d.jobs.ledger
}

func (d desk) LastBeat(jid, minion string) wire.Run {
	return d.jobs.running(jid, minion)
}

func (d desk) Presence(ctx context.Context, kind string, target value.Value, ping time.Duration) ([]runners.Presence, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	ids, err := d.match(kind, target, "")
	found := make([]runners.Presence, len(ids))
	var pinging sync.WaitGroup
	for i, id := range ids {
		found[i].ID = id
		daemon := d.roster.ready(id)
		if daemon == nil || !daemon.peer.Alive() {
			continue
		}
		found[i].Up, found[i].Version = true, daemon.version
		found[i].Address, _, _ = net.SplitHostPort(daemon.peer.Address.String())
		if ping > 0 {
			pinging.Go(func() { found[i].Up = daemon.answers(ctx, ping) })
		}
	}
	pinging.Wait()
	return found, err
}

func (d desk) Pillar(ctx context.Context, id string, grains *value.Dict, request call.PillarRequest) (*value.Dict, error) {
	known := d.storedGrains(id)
	known.Update(grains)
	rendered, err := d.renderPillar(ctx, id, known, request)
	return rendered.Data, err
}

func (d desk) Grains(id string) *value.Dict {
	return d.storedGrains(id)
}

func (d desk) Local(ctx context.Context, request job.Call) (job.Result, error) {
	as, err := d.self()
	if err != nil {
		return job.Result{}, err
	}
	return call.Run(ctx, d.machine.NewEnv(as), request.Function, request.Args, request.Kwargs)
}
