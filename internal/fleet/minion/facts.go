package minion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	blackoutKey  = "minion_blackout"
	whitelistKey = "minion_blackout_whitelist"
)

// facts is a minion's grains and the pillar that it holds, kept in step with the master. It implements call.Grains.
type facts struct {
	*grains.Set
	minion *Minion
	// stale says that a job has refreshed the grains or the pillar since the master last heard.
	stale  atomic.Bool
	pillar atomic.Pointer[heldPillar]
	// joining orders a daemon's reports.
	joining sync.Mutex
}

// heldPillar is a pillar that stays packed, since it may be large and most jobs do not read it.
type heldPillar struct {
	wire.Pillar
	// blackout has the keys that are looked up before every job.
	blackout *value.Dict
}

func (f *facts) hold(rendered wire.Pillar) {
	data := rendered.Data.Dict()
	f.pillar.Store(&heldPillar{rendered, value.DictOf(blackoutKey, data.At(blackoutKey), whitelistKey, data.At(whitelistKey))})
	f.minion.rouse()
}

// Refresh implements call.Grains. The master is told before it is next asked for a pillar or given a return.
func (f *facts) Refresh(ctx context.Context) error {
	defer f.markStale()
	return f.Set.Refresh(ctx)
}

func (f *facts) markStale() {
	f.stale.Store(true)
	if !f.minion.daemon {
		f.pillar.Store(nil)
	}
}

func (f *facts) packedGrains() (job.Packed, error) {
	return job.Pack(value.NewLazyDict(f.Set))
}

// join reports a daemon's grains, and takes the pillar that they lead to. Unless always, it does so only if they are stale or it has no pillar.
func (f *facts) join(ctx context.Context, link *bus.Link, always bool) (err error) {
	f.joining.Lock()
	defer f.joining.Unlock()
	stale := f.stale.Swap(false)
	if !stale && !always && f.pillar.Load() != nil {
		return nil
	}
	defer func() {
		if err != nil && stale && !bus.Refused(err) {
			f.stale.Store(true)
		}
	}()
	env := f.minion.base.NewEnv(call.Job{})
	report := wire.Facts{Saltenv: env.Saltenv, Pillarenv: env.Pillarenv, KeepPillar: !stale && f.pillar.Load() != nil}
	if report.Grains, err = f.packedGrains(); err != nil {
		return bus.Refuse("the grains cannot be sent: %v", err)
	}
	rendered, err := wire.Join.Call(ctx, link, report)
	if err == nil && rendered.Data != nil {
		f.hold(rendered)
	}
	return err
}

// settle brings the master up to date with what a daemon's jobs have refreshed.
func (f *facts) settle(ctx context.Context, retry bus.Retrier) error {
	if !f.minion.daemon {
		return nil
	}
	return retry(ctx, func(link *bus.Link) error { return f.join(ctx, link, false) })
}

// refresh answers word that `brine call` has changed the grains or the pillar.
func (m *Minion) refresh(ctx context.Context, none wire.None) (wire.None, error) {
	if err := m.facts.Refresh(ctx); err != nil {
		return none, err
	}
	return none, m.facts.settle(ctx, m.inJob)
}

// rereadGrains troubles the master, which renders the pillar again, only if they have changed.
func (m *Minion) rereadGrains() {
	before, _ := m.facts.packedGrains() // Any that can be packed are then a change.
	refreshErr := m.facts.Set.Refresh(m.working)
	after, err := m.facts.packedGrains()
	if err == nil && !slices.Equal(before, after) {
		m.facts.markStale()
		err = m.facts.settle(m.working, m.untilAnswered)
	}
	if err := errors.Join(refreshErr, err); err != nil && m.working.Err() == nil {
		m.log.Error("cannot read the grains again", "error", err)
	}
}

// pillars implements call.Pillars with the master's.
type pillars struct {
	*facts
}

func (p pillars) Current(ctx context.Context, env *call.Env) (call.Pillar, error) {
	if p.stale.Load() || p.pillar.Load() == nil {
		if err := p.settle(ctx, p.minion.inJob); err != nil {
			return unpack(wire.Pillar{}, err)
		}
	}
	if held := p.pillar.Load(); held != nil {
		return unpack(held.Pillar, nil)
	}
	rendered, err := p.fetch(ctx, call.PillarRequest{Saltenv: env.Saltenv, Pillarenv: env.Pillarenv})
	if err == nil {
		p.hold(rendered)
	}
	return unpack(rendered, err)
}

func (p pillars) Compile(ctx context.Context, _ *call.Env, request call.PillarRequest) (call.Pillar, error) {
	return unpack(p.fetch(ctx, request))
}

func (p pillars) Refresh(ctx context.Context, _ *call.Env) error {
	p.markStale()
	return p.settle(ctx, p.minion.inJob)
}

func (f *facts) fetch(ctx context.Context, request call.PillarRequest) (_ wire.Pillar, err error) {
	query := wire.PillarQuery{Saltenv: request.Saltenv, Pillarenv: request.Pillarenv, Override: request.Override}
	if f.minion.daemon {
		err = f.settle(ctx, f.minion.inJob)
	} else {
		query.Grains, err = f.packedGrains()
	}
	if err != nil {
		return wire.Pillar{}, err
	}
	return wire.GetPillar.Ask(ctx, f.minion.inJob, query)
}

func unpack(rendered wire.Pillar, err error) (call.Pillar, error) {
	var data *value.Dict
	if err == nil {
		data, err = job.Unpack[*value.Dict](rendered.Data)
	}
	if err != nil {
		return call.Pillar{}, fmt.Errorf("cannot get the pillar: %w", err)
	}
	return call.Pillar{Data: data, Secrets: slices.Clone(rendered.Secrets)}, nil
}

// blackout refuses a function while the pillar or the grains have minion_blackout set.
func (f *facts) blackout(function string) error {
	sources := []value.Source{f.Set}
	if held := f.pillar.Load(); held != nil {
		sources = append(sources, held.blackout)
	}
	for _, source := range sources {
		if on, _ := source.Get(blackoutKey); !value.Truthy(on) || function == "saltutil.refresh_pillar" {
			continue
		}
		if allowed, _ := source.Get(whitelistKey); !value.Contains(value.OneOrMany(allowed), function) {
			return fmt.Errorf("the minion is in blackout mode, and %s is not in minion_blackout_whitelist", function)
		}
	}
	return nil
}
