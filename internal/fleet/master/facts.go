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
func (s *session) readGrains(packed job.Packed) (*value.Dict, error) {
	if size := packed.PlainSize(); size > maxGrains {
		return nil, bus.Refuse("the grains are %d bytes, and the limit is %d", size, maxGrains)
	}
	told, err := job.Unpack[*value.Dict](packed)
	if err != nil || told == nil {
		return nil, bus.Refuse("the grains cannot be read: %v", err)
	}
	told.Set("id", s.id)
	return told, nil
}

func (s *session) join(ctx context.Context, told wire.Facts) (wire.Pillar, error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	known := s.roster.look(s.id)
	if known.daemon != s {
		return wire.Pillar{}, bus.Refuse("only a minion's daemon may join")
	}
	reported, err := s.readGrains(told.Grains)
	if err != nil {
		return wire.Pillar{}, err
	}
	stored := facts{Pillar: known.facts.Pillar}
	if stored.Grains, err = job.Pack(reported); err != nil {
		return wire.Pillar{}, err
	}
	var rendered wire.Pillar
	if !told.KeepPillar || !bytes.Equal(stored.Grains, known.facts.Grains) {
		if rendered, err = s.packedPillar(ctx, reported, call.PillarRequest{Saltenv: told.Saltenv, Pillarenv: told.Pillarenv}); err != nil {
			return wire.Pillar{}, err
		}
		stored.Pillar = rendered.Data
	}
	if err := s.roster.join(ctx, s, stored); err != nil {
		return wire.Pillar{}, err
	}
	s.jobs.offerAll(s.id)
	return rendered, nil
}

func (s *session) pillar(ctx context.Context, query wire.PillarQuery) (_ wire.Pillar, err error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	reported := s.storedGrains(s.id)
	if query.Grains != nil {
		if reported, err = s.readGrains(query.Grains); err != nil {
			return wire.Pillar{}, err
		}
	}
	return s.packedPillar(ctx, reported, call.PillarRequest{Saltenv: query.Saltenv, Pillarenv: query.Pillarenv, Override: query.Override})
}

func (m *Master) storedGrains(id string) *value.Dict {
	if packed := m.roster.look(id).facts.Grains; packed != nil {
		return packed.Dict()
	}
	return value.DictOf("id", id)
}

func (s *session) packedPillar(ctx context.Context, reported *value.Dict, request call.PillarRequest) (wire.Pillar, error) {
	rendered, err := s.renderPillar(ctx, s.id, reported, request)
	var packed job.Packed
	if err == nil {
		packed, err = job.Pack(rendered.Data)
	}
	if err != nil && ctx.Err() == nil {
		s.log.Error("cannot render a pillar", "minion", s.id, "error", err)
		return wire.Pillar{}, bus.Refuse("the master cannot render the pillar; its log says why")
	}
	return wire.Pillar{Data: packed, Secrets: rendered.Secrets}, errors.Join(err, ctx.Err())
}

func (m *Master) renderPillar(ctx context.Context, id string, reported *value.Dict, request call.PillarRequest) (rendered call.Pillar, err error) {
	as, err := m.self()
	if err != nil {
		return rendered, err
	}
	select {
	case m.rendering <- struct{}{}:
		defer func() { <-m.rendering }()
	case <-ctx.Done():
		return rendered, ctx.Err()
	}
	admin := m.localAdmin("Pillar")
	as.ID, as.GrainSource, as.Master = id, grains.Fixed{Dict: reported}, local{desk: admin, reader: id}
	ctx = runners.With(ctx, admin)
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

// refreshed passes word from `brine call` to the daemon with the same key.
func (s *session) refreshed(ctx context.Context, none wire.None) (wire.None, error) {
	if daemon := s.roster.ready(s.id); daemon != nil && daemon != s {
		return wire.Refresh.Call(ctx, daemon.peer.Link, none)
	}
	return none, nil
}
