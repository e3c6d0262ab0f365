//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store"
)

const statesPerMachine = 100

// fillStore records finished jobs, each with the same returns, and gives the id of the last.
func (s *site) fillStore(function string, jobs int, returns []job.Return) (string, error) {
	// Each job is a commit, which takes too long on a disk.
	memory, err := os.MkdirTemp("/dev/shm", "brine-bench-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(memory)
	jid, err := recordJobs(memory, function, jobs, returns)
	return jid, errors.Join(err, os.CopyFS(s.root, os.DirFS(memory)))
}

func recordJobs(root, function string, jobs int, returns []job.Return) (string, error) {
	ctx := context.Background()
	settings := config.New(root, config.Master, value.DictOf("root_dir", root))
	open, err := store.Choose(settings)
	if err = errors.Join(err, os.MkdirAll(settings.StateDir(), 0o700)); err != nil {
		return "", err
	}
	opened, err := open(ctx)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	minions := make([]string, len(returns))
	for i := range minions {
		minions[i] = fmt.Sprintf("web%04d", i)
	}
	var changes []job.Change
	record := job.Job{User: "bench", Request: job.Request{Calls: job.Calls{{Function: function}}, Target: "web*", TargetType: "glob"}}
	first := time.Now().Add(-time.Hour)
	for i := range jobs {
		record.JID = job.JIDAt(first.Add(time.Duration(i) * time.Millisecond))
		if err := opened.Create(ctx, &record, minions); err != nil {
			return "", err
		}
		for j, returned := range returns {
			changes = append(changes, job.Finish(record.JID, minions[j], "", returned))
		}
	}
	_, err = opened.Apply(ctx, changes)
	return record.JID, err
}

func timeJobs(s *site, jobs int) error {
	pong := job.NewReturn(job.Result{Value: true})
	jid, err := s.fillStore("test.ping", jobs, []job.Return{pong, pong, pong})
	if err = errors.Join(err, s.serveMaster()); err != nil {
		return err
	}
	return s.time(
		trial{"`jobs.list_jobs`", "run jobs.list_jobs", "test.ping", jobs},
		trial{"`jobs.list_jobs`, API", "client=runner fun=jobs.list_jobs", "test.ping", jobs},
		trial{"`jobs.lookup_jid`", "run jobs.lookup_jid " + jid, "True", 3},
		trial{"`jobs.lookup_jid`, API", "client=runner fun=jobs.lookup_jid jid=" + jid, "true", 3},
	)
}

// stateRun makes up the return of one machine. A tenth of its states changed, and with failure its last failed.
func (s *site) stateRun(failure bool) job.Return {
	states, retcode := &value.Dict{}, 0
	for i := range statesPerMachine {
		id, path, changes := fmt.Sprint("site", i), fmt.Sprintf("/etc/app/site%d.conf", i), &value.Dict{}
		state := value.DictOf(
			"name", path,
			"changes", changes,
			"result", true,
			"comment", "File "+path+" is in the correct state",
			"__sls__", "app.sites",
			"__run_num__", i,
			"start_time", fmt.Sprintf("10:30:00.%06d", s.random.IntN(1e6)),
			"duration", float64(s.random.IntN(9000))/1000,
			"__id__", id,
		)
		if i%10 == 0 {
			changes.Set("diff", fmt.Sprintf("--- \n+++ \n@@ -1 +1 @@\n-port 80\n+port %d\n", s.random.IntN(65536)))
		}
		if failure && i == statesPerMachine-1 {
			retcode = job.RetcodeStateFailed
			state.Update(value.DictOf("result", false, "comment", fmt.Sprintf("cannot write %s: error %d", path, s.random.IntN(5))))
		}
		states.Set("file_|-"+id+"_|-"+path+"_|-managed", state)
	}
	return job.NewReturn(job.Result{Value: states, Retcode: retcode, Outputter: "highstate"})
}

func timeOutput(s *site, machines int) error {
	returns := make([]job.Return, machines)
	for i := range returns {
		returns[i] = s.stateRun(i%10 == 0)
	}
	jid, err := s.fillStore("state.apply", 1, returns)
	if err = errors.Join(err, s.serveMaster()); err != nil {
		return err
	}
	lookup, states := "run jobs.lookup_jid "+jid, machines*statesPerMachine
	return s.time(
		trial{"`--out=highstate`", lookup, "Function: file.managed", states},
		trial{"`--out=json`", lookup + " --out=json", "__run_num__", states},
		trial{"`--out=yaml`", lookup + " --out=yaml", "__run_num__", states},
		trial{"JSON from the API", "client=runner fun=jobs.lookup_jid jid=" + jid, "__run_num__", states},
		trial{"`why`", "why " + jid, fmt.Sprint(machines/10, " failed."), 1},
	)
}
