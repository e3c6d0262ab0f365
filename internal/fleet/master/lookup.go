package master

import (
	"context"
	"net"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/sqlstore"
)

// These are the methods of runners.Master by which a runner looks into the master.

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
	// The masters of a cluster take a moment to tell a new lead of their connections.
	if d.cluster != nil && !sleep(ctx, time.Until(d.roster.started.Add(time.Second))) {
		return nil, context.Cause(ctx)
	}
	ids, err := d.match(kind, target, "")
	found := make([]runners.Presence, len(ids))
	var pinging sync.WaitGroup
	for i, id := range ids {
		found[i].ID = id
		daemon := d.connectedDaemon(id)
		if daemon == nil {
			continue
		}
		found[i].Up, found[i].Version = true, daemon.version
		found[i].Address, _, _ = net.SplitHostPort(daemon.address)
		if ping > 0 {
			pinging.Go(func() { found[i].Up = daemon.answers(ctx, ping) })
		}
	}
	pinging.Wait()
	return found, err
}

func (l *lead) connectedDaemon(id string) *session {
	if daemon := l.roster.ready(id); daemon != nil && daemon.conn.Alive() {
		return daemon
	}
	return nil
}

func (d desk) AwaitReconnections(ctx context.Context) error {
	if !sleep(ctx, time.Until(d.roster.started.Add(d.settings.Timeout+d.settings.Gather))) {
		return context.Cause(ctx)
	}
	return nil
}

func (d desk) Pillar(ctx context.Context, id string, grains *value.Dict, request call.PillarRequest) (*value.Dict, error) {
	known := d.Grains(id)
	known.Update(grains)
	rendered, err := d.renderPillar(ctx, id, known, request)
	return rendered.Data, err
}

func (d desk) Grains(id string) *value.Dict {
	return grainsOf(id, d.roster.look(id).facts.Grains)
}

func (d desk) StoredPillar(id string) *value.Dict {
	return d.roster.look(id).facts.Pillar.Dict()
}

func (d desk) Mine(id string) *value.Dict {
	shared := &value.Dict{}
	for _, entry := range d.mine.of(id) {
		if data, err := job.Unpack[value.Value](entry.Data); err == nil {
			shared.Set(entry.Name, data)
		}
	}
	return shared
}

func (d desk) ChangeMine(ctx context.Context, id string, change call.MineChange) error {
	return d.mine.change(ctx, id, change)
}

func (d desk) Local(ctx context.Context, jid string, journal call.Journal, request job.Call) (job.Result, error) {
	as, err := d.ownJob(jid)
	if err != nil {
		return job.Result{}, err
	}
	as.Journal = journal
	return call.Run(ctx, d.machine.NewEnv(as), request.Function, request.Args, request.Kwargs)
}

func (d desk) Records() *sqlstore.Store {
	return d.records
}
