package master

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/events"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const maxEventData = 1 << 20

// Events shows every minion's results, so it needs what the runner state.event needs.
func (d desk) Events(ctx context.Context, pattern string, each func(events.Event) error) error {
	if err := d.enter(); err != nil {
		return err
	}
	if err := d.check(acl.Action{Kind: acl.Runner, Calls: job.Calls{{Function: "state.event"}}}); err != nil {
		return err
	}
	listener := d.hub.Listen(pattern)
	defer listener.Close()
	if err := events.Listening(ctx); err != nil {
		return err
	}
	for {
		event, err := listener.Next(ctx)
		if err == nil {
			err = each(event)
		}
		if err != nil {
			return err
		}
	}
}

// Hub implements runners.Master.
func (l *lead) Hub() *events.Hub {
	return l.hub
}

func (l *lead) announce(_ context.Context, event events.Event) error {
	l.hub.Send(event.Tag, event.Data)
	return nil
}

func readEvent(sent wire.Event) (*value.Dict, error) {
	if size := sent.Data.PlainSize(); size > maxEventData {
		return nil, bus.Refuse("an event's data is %d bytes, and the limit is %d", size, maxEventData)
	}
	data, err := job.Unpack[*value.Dict](sent.Data)
	if err != nil {
		return nil, bus.Refuse("an event's data cannot be read: %v", err)
	}
	return cmp.Or(data, &value.Dict{}), nil
}

// relayEvent tells of an event below a syndic. One from a minion there also keeps its own tag, unless that would pass for another's.
func (s *session) relayEvent(_ context.Context, sent wire.Event) (wire.None, error) {
	data, err := readEvent(sent)
	if err := refuse(errors.Join(err, events.CheckTag(sent.Tag))); err != nil {
		return wire.None{}, err
	}
	id, _ := data.At("id").(string)
	s.hub.Publish(events.SyndicPrefix+s.id+"/"+sent.Tag, sent.Data.PlainSize(), data.Clone)
	foreign := keys.CheckID(id) == nil && !s.keys.IsMinion(id) && cmp.Or(s.roster.syndicOf(id), s.id) == s.id
	if foreign && (events.CheckMinionTag(sent.Tag, id) == nil || sent.Tag == startTag(id)) {
		s.hub.Publish(sent.Tag, sent.Data.PlainSize(), data.Clone)
	}
	return wire.None{}, nil
}

func startTag(id string) string {
	return "salt/minion/" + id + "/start"
}

func (s *session) event(ctx context.Context, sent wire.Event) (wire.None, error) {
	_, err := readEvent(sent)
	if err := refuse(errors.Join(err, events.CheckMinionTag(sent.Tag, s.id))); err != nil {
		return wire.None{}, err
	}
	size := sent.Data.PlainSize()
	if err := s.roster.spendOnEvent(ctx, s.id, size); err != nil {
		return wire.None{}, err
	}
	s.hub.Publish(sent.Tag, size, func() *value.Dict {
		data, _ := job.Unpack[*value.Dict](sent.Data) // It was read above.
		if !sent.Bare || data == nil {
			data = value.DictOf("data", data, "pretag", nil, "cmd", "_minion_event")
		}
		data.Update(value.DictOf("id", s.id, "tag", sent.Tag))
		if jid := events.JobOf(sent.Tag); jid != "" {
			data.Set("jid", jid)
		}
		return data
	})
	return wire.None{}, nil
}

// started is told once by each run of a daemon, so a master's restart does not look like that of every minion.
func (s *session) started(ctx context.Context, start wire.Start) (wire.None, error) {
	var grains job.Packed
	if len(start.Grains) > 0 {
		grains = s.roster.look(s.id).facts.Grains
	}
	if err := s.roster.spendOnEvent(ctx, s.id, grains.PlainSize()); err != nil {
		return wire.None{}, err
	}
	said := "Minion " + s.id + " started at " + time.Now().Format(time.ANSIC)
	data := value.DictOf("id", s.id, "data", said, "pretag", nil, "cmd", "_minion_event")
	if grains != nil {
		data.Set("grains", only(grains.Dict(), start.Grains))
	}
	tags := []string{startTag(s.id)}
	if start.AlsoOldTag {
		tags = slices.Insert(tags, 0, events.OldStartTag)
	}
	for _, tag := range tags {
		tagged := data.Copy()
		tagged.Set("tag", tag)
		s.hub.Publish(tag, grains.PlainSize(), tagged.Clone)
	}
	return wire.None{}, nil
}

func only(all *value.Dict, names []string) *value.Dict {
	chosen := &value.Dict{}
	for _, name := range names {
		if item, ok := all.Get(name); ok {
			chosen.Set(name, item)
		}
	}
	return chosen
}

func (s *session) announceAuth(id string, status keys.Status) {
	act := map[keys.Status]string{keys.Accepted: "accept", keys.Pending: "pend", keys.Rejected: "reject", keys.Denied: "denied"}[status]
	s.hub.Publish("salt/auth", 0, func() *value.Dict {
		return value.DictOf("id", id, "act", act, "result", status == keys.Accepted || status == keys.Pending, "pub", pki.PublicPEM(s.public))
	})
}

func (t *tracker) announceJob(record *job.Job, minions []string) {
	t.hub.Publish("salt/job/"+record.JID+"/new", 0, func() *value.Dict {
		request := record.Request
		return value.DictOf("jid", record.JID, "tgt", request.Target, "tgt_type", request.TargetType, "user", record.User,
			"fun", request.Calls.Function(), "arg", request.Calls.Arguments(), "minions", value.ListOf(minions), "missing", value.NewList()).Clone()
	})
}

// announceOutcome tells of a target that a commit has just settled. record may be nil, and is then read if anyone listens.
func (t *tracker) announceOutcome(jid string, record *job.Job, target job.Target) {
	if target.State != job.StateReturned {
		t.hub.Publish("salt/job/"+jid+"/missing/"+target.Minion, 0, func() *value.Dict {
			return value.DictOf("jid", jid, "id", target.Minion, "outcome", string(target.Outcome()), "reason", target.Reason, "success", false)
		})
		return
	}
	t.hub.Publish("salt/job/"+jid+"/ret/"+target.Minion, len(target.Return.Data), func() *value.Dict {
		result := target.Result()
		data := value.DictOf(
			"cmd", "_return",
			"jid", jid,
			"id", target.Minion,
			"return", result.Value,
			"retcode", result.Retcode,
			"success", result.Succeeded(),
		)
		if result.Outputter != "" {
			data.Set("out", result.Outputter)
		}
		known := record
		if known == nil {
			known, _ = t.ledger.Job(context.Background(), jid) // The verdict is still worth telling without it.
		}
		if known != nil {
			data.Update(describeOrigin(known).Clone())
		}
		return data
	})
}

// describeOrigin gives what a return's event says of its job.
func describeOrigin(record *job.Job) *value.Dict {
	request := record.Request
	described := value.DictOf("fun", request.Calls.Function(), "fun_args", request.Calls.Arguments(), "user", record.User)
	if record.Schedule != "" {
		described.Set("schedule", record.Schedule)
	}
	if request.Metadata != nil {
		described.Set("metadata", request.Metadata)
	}
	return described
}

// announceChange tells of a change that took effect. One that was refused or repeated has left an earlier time on its target.
func (t *tracker) announceChange(proposed *proposal, open *run, stored job.Target) {
	wanted := proposed.change.To
	if !t.hub.HasListeners() || proposed.own || stored.State != wanted.State || stored.State.Open() ||
		stored.Changed.Sub(wanted.Changed).Abs() > time.Microsecond {
		return
	}
	var record *job.Job
	if open != nil {
		record = open.record
	}
	t.announceOutcome(proposed.change.JID, record, wanted)
}
