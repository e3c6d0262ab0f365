// Package redis keeps jobs in a Redis server or cluster.
package redis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"brine/internal/job"
)

// In a cluster the indexes live on other nodes than a job, so they cannot change with it. A jid is
// added to them first and taken out last: an index may name a job too many, but never one too few.
const (
	allJobs  = "brine:jobs"
	openJobs = "brine:open"
)

// Store implements job.Store.
type Store struct {
	client goredis.UniversalClient
}

func key(jid string) string {
	return "brine:job:{" + jid + "}"
}

// pipelined sends commands together. A missing key is not an error.
func (s *Store) pipelined(ctx context.Context, queue func(goredis.Pipeliner)) error {
	pipe := s.client.Pipeline()
	queue(pipe)
	commands, err := pipe.Exec(ctx)
	if !errors.Is(err, goredis.Nil) {
		return err
	}
	for _, command := range commands {
		if err := command.Err(); err != nil && !errors.Is(err, goredis.Nil) {
			return err
		}
	}
	return nil
}

// Create implements job.Store.
func (s *Store) Create(ctx context.Context, record *job.Job, minions []string) error {
	packed, err := job.Pack(record)
	if err != nil {
		return err
	}
	err = s.pipelined(ctx, func(pipe goredis.Pipeliner) {
		pipe.ZAdd(ctx, allJobs, goredis.Z{Member: record.JID})
		pipe.SAdd(ctx, openJobs, record.JID)
	})
	if err != nil {
		return err
	}
	args := append(make([]any, 0, 2+len(minions)), []byte(packed), record.Started().UnixMicro())
	for _, minion := range minions {
		args = append(args, minion)
	}
	created, err := s.client.Eval(ctx, createScript, []string{key(record.JID)}, args...).Bool()
	if err == nil && !created {
		return job.ErrExists
	}
	return err
}

// Apply implements job.Store.
func (s *Store) Apply(ctx context.Context, changes []job.Change) ([]job.Target, error) {
	// A claim can reopen a job that had finished with no answer.
	reopened := map[string]bool{}
	calls := make([][]any, len(changes))
	for i, change := range changes {
		if change.To.State.Open() {
			reopened[change.JID] = true
		}
		to := change.To
		to.Return.Data = nil
		packed, err := job.Pack(to)
		if err != nil {
			return nil, err
		}
		calls[i] = []any{
			to.Minion,
			change.FromPending,
			change.FromClaimed,
			int(to.State),
			to.Claim,
			[]byte(packed),
			to.Changed.UnixMicro(),
			[]byte(change.To.Return.Data),
		}
	}
	if err := s.pipelined(ctx, func(pipe goredis.Pipeliner) { forEachSet(ctx, reopened, pipe.SAdd) }); err != nil {
		return nil, err
	}
	replies := make([]*goredis.Cmd, len(changes))
	err := s.pipelined(ctx, func(pipe goredis.Pipeliner) {
		for i, change := range changes {
			replies[i] = pipe.Eval(ctx, applyScript, []string{key(change.JID)}, calls[i]...)
		}
	})
	if err != nil {
		return nil, err
	}
	targets := make([]job.Target, len(changes))
	finished := map[string]bool{}
	for i, change := range changes {
		reply, err := replies[i].Slice()
		if err != nil {
			return nil, err
		}
		targets[i] = change.To
		finished[change.JID] = reply[1] == int64(0)
		if reply[0] == int64(0) {
			if targets[i], err = readTarget(change.JID, change.To.Minion, reply[2].(string), reply[3].(string)); err != nil {
				return nil, err
			}
		}
	}
	// If this fails, Unfinished passes over the job and Prune takes it out.
	_ = s.pipelined(ctx, func(pipe goredis.Pipeliner) { forEachSet(ctx, finished, pipe.SRem) })
	return targets, nil
}

func forEachSet(ctx context.Context, jids map[string]bool, command func(context.Context, string, ...any) *goredis.IntCmd) {
	for jid, set := range jids {
		if set {
			command(ctx, openJobs, jid)
		}
	}
}

func readTarget(jid, minion, state, packed string) (job.Target, error) {
	switch {
	case packed != "":
		return job.Unpack[job.Target](job.Packed(packed))
	case state == "0":
		return job.Target{}, nil
	}
	started, _ := job.TimeOf(jid)
	return job.Target{Minion: minion, State: job.StatePending, Changed: started}, nil
}

// Job implements job.Store.
func (s *Store) Job(ctx context.Context, jid string) (*job.Job, error) {
	packed, err := s.client.HGet(ctx, key(jid), recordField).Bytes()
	if errors.Is(err, goredis.Nil) {
		return nil, job.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return job.Unpack[*job.Job](packed)
}

// Targets implements job.Store.
func (s *Store) Targets(ctx context.Context, jid string) ([]job.Target, error) {
	fields, err := s.client.Eval(ctx, targetsScript, []string{key(jid)}).StringSlice()
	if err != nil {
		return nil, err
	}
	var targets []job.Target
	for three := range slices.Chunk(fields, 3) {
		target, err := readTarget(jid, three[0], three[1], three[2])
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	slices.SortFunc(targets, func(a, b job.Target) int { return strings.Compare(a.Minion, b.Minion) })
	return targets, nil
}

// Data implements job.Store.
func (s *Store) Data(ctx context.Context, jid string, minions []string) ([]job.Packed, error) {
	fields := make([]string, len(minions))
	for i, minion := range minions {
		fields[i] = dataPrefix + minion
	}
	found, err := s.client.HMGet(ctx, key(jid), fields...).Result()
	data := make([]job.Packed, len(minions))
	for i, item := range found {
		if text, ok := item.(string); ok {
			data[i] = job.Packed(text)
		}
	}
	return data, err
}

// fieldOfEach reads one field of each job, which is empty where there is no such job.
func (s *Store) fieldOfEach(ctx context.Context, jids []string, field string) ([]*goredis.StringCmd, error) {
	replies := make([]*goredis.StringCmd, len(jids))
	return replies, s.pipelined(ctx, func(pipe goredis.Pipeliner) {
		for i, jid := range jids {
			replies[i] = pipe.HGet(ctx, key(jid), field)
		}
	})
}

// List implements job.Store.
func (s *Store) List(ctx context.Context, before string, limit int) ([]*job.Job, error) {
	var jobs []*job.Job
	for len(jobs) < limit {
		jids, err := s.client.ZRevRangeByLex(ctx, allJobs, &goredis.ZRangeBy{Min: "-", Max: "(" + before, Count: int64(limit - len(jobs))}).Result()
		if err != nil || len(jids) == 0 {
			return jobs, err
		}
		records, err := s.fieldOfEach(ctx, jids, recordField)
		if err != nil {
			return nil, err
		}
		for _, packed := range records {
			if packed.Val() == "" {
				continue
			}
			record, err := job.Unpack[*job.Job](job.Packed(packed.Val()))
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, record)
		}
		before = jids[len(jids)-1]
	}
	return jobs, nil
}

// Unfinished implements job.Store.
func (s *Store) Unfinished(ctx context.Context) ([]string, error) {
	jids, err := s.client.SMembers(ctx, openJobs).Result()
	if err != nil {
		return nil, err
	}
	slices.Sort(jids)
	counts, err := s.fieldOfEach(ctx, jids, openField)
	var unfinished []string
	for i, count := range counts {
		if count.Val() != "" && count.Val() != "0" {
			unfinished = append(unfinished, jids[i])
		}
	}
	return unfinished, err
}

// Prune implements job.Store.
func (s *Store) Prune(ctx context.Context, cutoff time.Time) (int, error) {
	pruned := 0
	span := goredis.ZRangeArgs{Key: allJobs, ByLex: true, Start: "-", Stop: "(" + job.JIDAt(cutoff), Count: 200}
	for {
		jids, err := s.client.ZRangeArgs(ctx, span).Result()
		if err != nil || len(jids) == 0 {
			return pruned, err
		}
		replies := make([]*goredis.Cmd, len(jids))
		err = s.pipelined(ctx, func(pipe goredis.Pipeliner) {
			for i, jid := range jids {
				replies[i] = pipe.Eval(ctx, pruneScript, []string{key(jid)}, cutoff.UnixMicro())
			}
		})
		if err != nil {
			return pruned, err
		}
		err = s.pipelined(ctx, func(pipe goredis.Pipeliner) {
			for i, jid := range jids {
				if removed, _ := replies[i].Int(); removed >= 0 {
					pruned += removed
					pipe.SRem(ctx, openJobs, jid)
					pipe.ZRem(ctx, allJobs, jid)
				}
			}
		})
		if err != nil {
			return pruned, err
		}
		span.Start = "(" + jids[len(jids)-1]
	}
}
