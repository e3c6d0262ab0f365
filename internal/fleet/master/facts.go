package master

import (
	"bytes"
	"context"
	"errors"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/runners"
	"brine/internal/fleet/wire"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// maxGrains is the size of one minion's grains.
const maxGrains = 4 << 20

// readGrains unpacks what a minion says of itself. Its id is not for it to say.
func readGrains(id string, packed job.Packed) (*value.Dict, error) {
	if size := packed.PlainSize(); size > maxGrains {
		return nil, bus.Refuse("the grains are %d bytes, and the limit is %d", size, maxGrains)
	}
	told, err := job.Unpack[*value.Dict](packed)
	if err != nil || told == nil {
		return nil, bus.Refuse("the grains cannot be read: %v", err)
	}
	told.Set("id", id)
	return told, nil
}

func grainsOf(id string, stored job.Packed) *value.Dict {
	if stored != nil {
		return stored.Dict()
	}
	return value.DictOf("id", id)
}

func (d *door) join(ctx context.Context, told wire.Facts) (rendered wire.Pillar, err error) {
	d.rendering.Lock()
	defer d.rendering.Unlock()
	pass := d.pass.Load()
	if !pass.Daemon {
		return rendered, errNotDaemon
	}
	var before job.Packed
	if told.KeepPillar {
		if before, err = d.storedGrains(ctx); err != nil {
			return rendered, err
		}
	}
	// After a master's restart, a whole fleet says again what is stored already, which then needs no reading.
	packed := before
	if before == nil || !bytes.Equal(told.Grains, before) {
		err = d.inTurn(ctx, func() error {
			reported, err := readGrains(pass.ID, told.Grains)
			if err == nil {
				packed, err = job.Pack(reported)
			}
			if err == nil && !bytes.Equal(packed, before) {
				rendered, err = d.packedPillar(ctx, reported, call.PillarRequest{Saltenv: told.Saltenv, Pillarenv: told.Pillarenv})
			}
			return err
		})
	}
	if err != nil {
		return rendered, err
	}
	return rendered, d.advance(ctx, func(at seat) error {
		err := at.store(ctx, facts{Grains: packed, Pillar: rendered.Data})
		d.joined = d.joined || err == nil
		return err
	})
}

func (d *door) storedGrains(ctx context.Context) (job.Packed, error) {
	at, err := d.seated(ctx)
	if err != nil {
		return nil, err
	}
	return at.grains(ctx)
}

func (d *door) pillar(ctx context.Context, query wire.PillarQuery) (rendered wire.Pillar, err error) {
	d.rendering.Lock()
	defer d.rendering.Unlock()
	id := d.pass.Load().ID
	var stored job.Packed
	if query.Grains == nil {
		if stored, err = d.storedGrains(ctx); err != nil {
			return rendered, err
		}
	}
	err = d.inTurn(ctx, func() (err error) {
		reported := grainsOf(id, stored)
		if query.Grains != nil {
			reported, err = readGrains(id, query.Grains)
		}
		if err == nil {
			request := call.PillarRequest{Saltenv: query.Saltenv, Pillarenv: query.Pillarenv, Override: query.Override}
			rendered, err = d.packedPillar(ctx, reported, request)
		}
		return err
	})
	return rendered, err
}

// inTurn bounds how many minions' pillars are rendered at once. Those that wait hold their grains packed.
func (m *Master) inTurn(ctx context.Context, render func() error) error {
	select {
	case m.renderers <- struct{}{}:
		defer func() { <-m.renderers }()
		return render()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *door) packedPillar(ctx context.Context, reported *value.Dict, request call.PillarRequest) (wire.Pillar, error) {
	id := d.pass.Load().ID
	rendered, err := d.renderPillar(ctx, id, reported, request)
	var packed job.Packed
	if err == nil {
		packed, err = job.Pack(rendered.Data)
	}
	if err != nil && ctx.Err() == nil {
		d.log.Error("cannot render a pillar", "minion", id, "error", err)
		return wire.Pillar{}, bus.Refuse("the master cannot render the pillar; its log says why")
	}
	return wire.Pillar{Data: packed, Secrets: rendered.Secrets}, errors.Join(err, ctx.Err())
}

func (m *Master) renderPillar(ctx context.Context, id string, reported *value.Dict, request call.PillarRequest) (rendered call.Pillar, err error) {
	as, err := m.self()
	if err != nil {
		return rendered, err
	}
	service := m.As(admin("Pillar"))
	as.ID = id
	as.GrainSource = grains.Fixed{Dict: reported}
	as.Master = local{m.leader, service, id}
	ctx = runners.With(ctx, service)
	env := m.machine.NewEnv(as)
	if request.Saltenv != "" {
		env.Saltenv = request.Saltenv
	}
	if request.Pillarenv == "" {
		request.Pillarenv = env.Pillarenv
	}
	err = env.Protect(func() (err error) {
		rendered, err = m.pillars.Compile(ctx, env, request)
		return err
	})
	return rendered, err
}
