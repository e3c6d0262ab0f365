package ssh

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"brine/internal/agentless/agent"
	"brine/internal/agentless/remote"
	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/files"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// session answers one host's agent. It can have the file roots and its own pillar, and nothing else.
type session struct {
	*Client
	id    string
	agent atomic.Pointer[remote.Agent]
}

func (s *session) handler() bus.Handler {
	routes := bus.Routes[*session]{}
	bus.Route(routes, wire.GetPillar, (*session).pillar)
	forPillar, forFiles := routes.For(s), files.Routes(s.files, func() time.Time { return s.began })
	return func(ctx context.Context, method string, body []byte) ([]byte, error) {
		if routes[method] != nil {
			return forPillar(ctx, method, body)
		}
		return forFiles(ctx, method, body)
	}
}

func (s *session) pillar(ctx context.Context, query wire.PillarQuery) (reply wire.Pillar, err error) {
	asker := s.agent.Load()
	if asker == nil {
		return reply, errors.New("no job has been sent yet")
	}
	grains := &hostGrains{ctx: ctx, id: s.id, link: asker.Link}
	env := s.machine.NewEnv(call.Job{ID: s.id, Files: s.tree, Pillars: s.pillars, GrainSource: grains})
	err = env.Protect(func() error {
		rendered, err := s.pillars.Compile(ctx, env, call.PillarRequest{Saltenv: query.Saltenv, Pillarenv: query.Pillarenv, Override: query.Override})
		if err = errors.Join(err, grains.err); err != nil {
			return err
		}
		reply.Secrets = rendered.Secrets
		reply.Data, err = job.Pack(rendered.Data)
		return err
	})
	return reply, err
}

// hostGrains asks a host for each grain as the pillar reads it. The id is the roster's, whatever the host says.
type hostGrains struct {
	ctx  context.Context
	id   string
	link *bus.Link
	err  error
}

func (g *hostGrains) ask(name string) *value.Dict {
	var found *value.Dict
	if name != "id" && g.err == nil {
		found, g.err = agent.GetGrains.Call(g.ctx, g.link, name)
	}
	found = found.Copy()
	found.Set("id", g.id)
	return found
}

func (g *hostGrains) Get(name string) (value.Value, bool) { return g.ask(name).Get(name) }
func (g *hostGrains) Entries() []value.Entry              { return g.ask("").Entries() }
func (g *hostGrains) Refresh(context.Context) error       { return nil }
