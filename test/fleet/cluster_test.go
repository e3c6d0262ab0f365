//go:build linux

package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"brine/internal/config"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// cluster is masters on 127.0.0.1, 127.0.0.2 and so on, with the same ports and files.
type cluster []*master

func clusterSettings(t *testing.T, count int, shared *value.Dict) *value.Dict {
	peers := value.NewList()
	for i := range count {
		peers.Append(fmt.Sprint("127.0.0.", i+1))
	}
	settings := value.DictOf("cluster_id", "test", "cluster_peers", peers, "cluster_pool_port", storetest.FreePort(t))
	settings.Update(shared)
	return settings
}

func startCluster(t *testing.T, root string, count int, shared *value.Dict) cluster {
	return master{port: storetest.FreePort(t), files: t.TempDir()}.startCluster(t, root, count, clusterSettings(t, count, shared))
}

// startCluster starts one master in root/0, and then the others with its key.
func (m master) startCluster(t *testing.T, root string, count int, settings *value.Dict) (all cluster) {
	for i := range count {
		own, home := settings.Clone(), filepath.Join(root, fmt.Sprint(i))
		m.host = fmt.Sprint("127.0.0.", i+1)
		own.Set("id", m.host)
		if i > 0 {
			key, err := os.ReadFile(pki.MasterKeyFile(all[0].settings))
			storetest.Must(t, err)
			write(t, pki.MasterKeyFile(config.New(home, config.Master, value.DictOf("root_dir", home))), string(key))
		}
		all = append(all, m.start(t, home, own))
		_, err := all.lead(t.Context(), i)
		storetest.Must(t, err)
	}
	return all
}

func write(t *testing.T, path, text string) {
	storetest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// hosts lists the addresses, from that of one master on.
func (c cluster) hosts(first int) *value.List {
	hosts := value.NewList()
	for _, each := range slices.Concat(c[first:], c[:first]) {
		hosts.Append(each.host)
	}
	return hosts
}

// lead asks one master which leads.
func (c cluster) lead(ctx context.Context, asked int) (int, error) {
	listed, err := c[asked].runner(ctx, "manage.masters")
	for _, member := range value.OneOrMany(listed) {
		if member, ok := member.(*value.Dict); ok && member.At("lead") == true {
			return slices.IndexFunc(c, func(each *master) bool { return each.host == member.At("id") }), nil
		}
	}
	return 0, errors.Join(err, errors.New("no master leads"))
}

func (m *master) runner(ctx context.Context, function string, args ...value.Value) (value.Value, error) {
	_, returned, err := m.Runner(ctx, job.Call{Function: function, Args: args}, false)
	if result := returned.Result(); err == nil && !result.Succeeded() {
		err = fmt.Errorf("%s failed: %s", function, value.Repr(result.Value))
	}
	return returned.Result().Value, err
}

// estate is three masters, with two minions on each: m0 and m3 on the first, which leads.
type estate struct {
	*testing.T
	cluster
	store   storetest.Store
	minions []daemon
	marks   string
}

func newEstate(t *testing.T, settings ...value.Value) *estate {
	t.Parallel()
	made := &estate{T: t, marks: t.TempDir(), store: storetest.Postgres(t, storetest.Folder(t))}
	made.store.Settings.Set("gather_job_timeout", 120) // No job's deadline depends on how fast a change of lead is.
	made.store.Settings.Update(value.DictOf(settings...))
	made.cluster = startCluster(t, t.TempDir(), 3, made.store.Settings)
	for i := range 6 {
		made.minions = append(made.minions, made.cluster[0].startMinion(t, fmt.Sprint("m", i), t.TempDir(), made.cluster[0].port,
			"master", made.hosts(i%3), "master_type", "failover", "mine_functions", value.DictOf("test.echo", value.NewList(i))))
	}
	return made
}

// held is a command that notes each start, and ends once release has been called with its name.
func (s *estate) held(name string) string {
	return fmt.Sprintf(`echo >>%s/%s.$MINION; until [ -e %[1]s/%[2]s-go ]; do sleep 0.02; done; echo $MINION; exit $((${MINION#m} == 4))`,
		s.marks, name)
}

func (s *estate) release(name string) {
	write(s.T, filepath.Join(s.marks, name+"-go"), "")
}

func (s *estate) starts(name string) (count int) {
	paths, _ := filepath.Glob(filepath.Join(s.marks, name+".*"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		count += len(text)
	}
	return count
}

func (s *estate) await(what string, want value.Value, have func() (value.Value, error)) {
	s.Helper()
	storetest.Eventually(s, time.Minute, func() error {
		got, err := have()
		if err == nil && value.Str(got) != value.Str(want) {
			err = fmt.Errorf("%s is %s, and should be %s", what, value.Str(got), value.Str(want))
		}
		return err
	})
}

func (s *estate) awaitStarts(name string, count int) {
	s.Helper()
	s.await("the count of starts of "+name, count, func() (value.Value, error) { return s.starts(name), nil })
}

func (s *estate) awaitRunner(on *master, want value.Value, function string, args ...value.Value) {
	s.Helper()
	s.await(function, want, func() (value.Value, error) { return on.runner(s.Context(), function, args...) })
}

// command runs brine with a master's settings.
func (m *master) command(name string, args ...string) (string, error) {
	output, err := exec.Command(os.Getenv(binaryVariable), slices.Concat([]string{name, "-c", m.settings.Dir}, args)...).CombinedOutput()
	return string(output), err
}

func inBackground[T any](work func() (T, error)) func() (T, error) {
	var result T
	done := make(chan error)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	return func() (T, error) {
		err := <-done
		return result, err
	}
}

func TestLosingAnyMasterChangesNoVerdict(t *testing.T) {
	for victim := range 3 {
		t.Run(fmt.Sprint("kill ", victim), func(t *testing.T) {
			s := newEstate(t)
			s.loseMaster(victim, func() { s.cluster[victim].Kill() })
		})
	}
	t.Run("stop the lead", func(t *testing.T) {
		s := newEstate(t)
		s.loseMaster(0, func() { s.cluster[0].Signal(syscall.SIGTERM) })
	})
	t.Run("restart the database", func(t *testing.T) {
		s := newEstate(t)
		s.loseMaster(0, func() { killing(s.store.Processes...)()() })
	})
}

// loseMaster does harm in the middle of a job, a rollout and an orchestration. The minion m4 fails, and the others succeed.
func (s *estate) loseMaster(victim int, harm func()) {
	ctx, survivor, other := s.Context(), s.cluster[(victim+1)%3], s.cluster[(victim+2)%3]
	step := "%s:\n  salt.function:\n    - {name: cmd.run, tgt: 'm[0-3]', arg: [%q], kwarg: {python_shell: true}}\n"
	write(s.T, filepath.Join(survivor.files, "steps.sls"), fmt.Sprintf(step+step, "one", s.held("one"), "two", s.held("two")))
	orchestration := inBackground(func() (string, error) { return survivor.command("run", "state.orch", "steps") })
	followed := map[string]func() ([]job.Target, error){}
	for name, batch := range map[string]string{"all": "", "rollout": "2"} {
		started, err := s.cluster[victim].Start(ctx,
			job.Request{Calls: job.Calls{shell("%s", s.held(name))}, Target: "*", Rollout: job.Rollout{Batch: batch}})
		storetest.Must(s, err)
		followed[name] = inBackground(func() ([]job.Target, error) { return job.Collect(ctx, survivor, started.JID) })
		defer s.awaitRunner(other, "{'m0': True, 'm1': True, 'm2': True, 'm3': True, 'm4': False, 'm5': True}", "jobs.exit_success", started.JID)
	}
	s.awaitStarts("all", 6)
	s.awaitStarts("rollout", 2)
	s.awaitStarts("one", 4)
	harm()
	for _, name := range []string{"all", "rollout", "one", "two"} {
		s.release(name)
	}
	for name, await := range followed {
		targets, err := await()
		if err != nil || len(targets) != 6 || s.starts(name) != 6 {
			s.Errorf("%s had %d targets and %d starts: %v", name, len(targets), s.starts(name), err)
		}
		for _, target := range targets {
			if result := target.Result(); result.Value != target.Minion || result.Succeeded() == (target.Minion == "m4") {
				s.Errorf("%s on %s gave %v", name, target.Minion, result)
			}
		}
	}
	if output, err := orchestration(); err != nil || s.starts("one") != 4 || s.starts("two") != 4 || !strings.Contains(output, "Succeeded: 2") {
		s.Errorf("the orchestration's steps started %d and %d times, and it gave %v:\n%s", s.starts("one"), s.starts("two"), err, output)
	}
}

func TestAFrozenLeadIsReplaced(t *testing.T) {
	s := newEstate(t)
	thaw := freezing(s.cluster[0].Process)()
	// One minion is on another master, and one has to leave the frozen one.
	for _, id := range []string{"m2", "m3"} {
		_, err := s.cluster[1].run(s.Context(), id, shell("true"))
		storetest.Must(t, err)
	}
	// These wait on its socket, so it has them before it learns that it has been replaced.
	var asking errgroup.Group
	for range 3 {
		asking.Go(func() error {
			_, err := s.cluster[0].run(s.Context(), "m1", shell("echo >>%s/asked.$MINION", s.marks))
			return err
		})
		asking.Go(func() error {
			_, err := s.cluster[0].runner(s.Context(), "manage.up")
			return err
		})
	}
	time.Sleep(100 * time.Millisecond)
	thaw()
	if err := asking.Wait(); err != nil || s.starts("asked") != 3 {
		t.Errorf("3 jobs started %d times: %v", s.starts("asked"), err)
	}
	if lead, err := s.lead(s.Context(), 0); err != nil || lead == 0 {
		t.Errorf("the master %d leads: %v", lead, err)
	}
	s.await("the count of masters and minions", "3 6", func() (value.Value, error) {
		listed, err := s.cluster[0].runner(s.Context(), "manage.masters")
		members, minions := value.OneOrMany(listed), 0
		for _, member := range members {
			minions += member.(*value.Dict).At("minions").(int)
		}
		return fmt.Sprint(len(members), minions), err
	})
}

func TestMastersShareWhatTheyKnow(t *testing.T) {
	pillars := t.TempDir()
	write(t, filepath.Join(pillars, "top.sls"), "base: {'*': [seen]}")
	write(t, filepath.Join(pillars, "seen.sls"), `seen: {{ salt['mine.get']('m0', 'test.echo') | json }}
known: {{ salt['saltutil.runner']('cache.grains', tgt='m0').m0.id }}`)
	s := newEstate(t, "pillar_roots", value.DictOf("base", value.NewList(pillars)))
	ctx := s.Context()
	on := func(through int, id, function string, args ...value.Value) func() (value.Value, error) {
		return func() (value.Value, error) {
			return s.cluster[through].run(ctx, id, job.Call{Function: function, Args: args})
		}
	}
	s.await("a pillar that asks the lead", "{'seen': {'m0': 0}, 'known': 'm0'}", on(1, "m2", "pillar.items"))
	s.await("the new grain", "{'role': 'db'}", on(1, "m2", "grains.setval", "role", "db"))
	big, source, copied := strings.Repeat("0123456789abcdef", 100_000), filepath.Join(s.marks, "source"), filepath.Join(s.marks, "copied")
	write(t, source, big)
	thaw := freezing(s.minions[1].Process)()
	copying := inBackground(func() (string, error) { return s.cluster[2].command("cp", "m1", source, copied) })
	s.await("the copy is under way", true, func() (value.Value, error) {
		jobs, err := s.cluster[1].Jobs(ctx, operator.Search{Text: operator.ReceiveFunction, Limit: 1})
		return len(jobs) > 0, err
	})

	s.cluster[0].Kill()
	thaw()
	output, err := copying()
	if got, _ := os.ReadFile(copied); err != nil || string(got) != big {
		t.Errorf("a file that was uploaded to the last lead arrived with %d bytes: %v, %s", len(got), err, output)
	}
	s.awaitRunner(s.cluster[2], "['m0', 'm1', 'm2', 'm3', 'm4', 'm5']", "manage.up")
	if started, err := s.cluster[2].Start(ctx, job.Request{Calls: job.Calls{{Function: "test.ping"}}, Target: "role:db", TargetType: "grain"}); fmt.Sprint(started.Minions) != "[m2]" {
		t.Errorf("the grain matches %v: %v", started.Minions, err)
	}
	s.await("the mine", "{'m0': 0, 'm5': 5}", on(2, "m1", "mine.get", "m[05]", "test.echo"))
	if got, err := s.cluster[1].run(ctx, "m5", shell("head -c 3000000 /dev/urandom | base64 -w0")); len(value.Str(got)) != 4_000_000 {
		t.Errorf("a large return has %d bytes: %v", len(value.Str(got)), err)
	}

	all, err := s.cluster[1].Keys(ctx)
	storetest.Must(t, err)
	_, err = s.cluster[1].MoveKeys(ctx, all[2:3], keys.Rejected)
	storetest.Must(t, err)
	storetest.Eventually(t, time.Minute, func() error { return logged(s.minions[2], "the master has rejected this key") })
	if output, err := s.cluster[0].command("key", "--list", "rejected"); err != nil || !strings.Contains(output, "m2") {
		t.Errorf("a master that is not running lists %s: %v", output, err)
	}
	if output, err := s.cluster[0].command("key", "--yes", "--delete", "m2"); err == nil || !strings.Contains(output, "only the running master that leads") {
		t.Errorf("a master that is not running deletes a key: %s", output)
	}
}

func logged(by daemon, text string) error {
	if log, _ := os.ReadFile(by.Log); !strings.Contains(string(log), text) {
		return fmt.Errorf("the log lacks %q: %s", text, log)
	}
	return nil
}

func TestReactionsAndSchedulesFireOnce(t *testing.T) {
	folder := t.TempDir()
	reaction, ticks := filepath.Join(folder, "react.sls"), filepath.Join(folder, "ticks")
	tick := value.DictOf(
		"function", "salt.cmd",
		"args", value.NewList("cmd.run", "echo >>"+ticks),
		"kwargs", value.DictOf("python_shell", true),
		"seconds", 1,
	)
	s := newEstate(t, "reactor", value.NewList(value.DictOf("deploy/*", reaction)), "schedule", value.DictOf("tick", tick))
	write(t, reaction,
		fmt.Sprintf("go: {local.cmd.run: [tgt: m1, args: [cmd: 'echo >>%s/{{ data.data.name }}.{{ data.id }}', python_shell: true]]}", s.marks))
	for _, round := range []string{"before", "after"} {
		began := time.Now()
		_ = os.Remove(ticks)
		for i := range 6 {
			_, err := s.cluster[1].run(s.Context(), fmt.Sprint("m", i),
				job.Call{Function: "event.send", Args: []value.Value{"deploy/x", value.DictOf("name", round)}})
			storetest.Must(t, err)
		}
		var count int
		s.await("enough ticks", true, func() (value.Value, error) {
			text, _ := os.ReadFile(ticks)
			count = len(text)
			return count >= 8 && s.starts(round) >= 6, nil
		})
		// One tick may be left over from before, and two masters that both ticked would pass the limit.
		if passed := time.Since(began); s.starts(round) != 6 || count > int(passed.Seconds())+2 {
			t.Errorf("%s a change of lead, 6 events had %d reactions, and the schedule ran %d times in %s", round, s.starts(round), count, passed)
		}
		s.cluster[0].Kill()
	}
}

func TestOneMasterBecomesACluster(t *testing.T) {
	t.Parallel()
	root, store := t.TempDir(), storetest.Postgres(t, storetest.Folder(t))
	alone := startMaster(t, filepath.Join(root, "0"), &value.Dict{})
	alone.startMinion(t, "old", t.TempDir(), alone.port)
	hasty := startDaemon(t, config.Minion, t.TempDir(),
		value.DictOf("id", "hasty", "master", value.NewList("127.0.0.1", "127.0.0.2"), "brine_port", alone.port))
	storetest.Eventually(t, time.Minute, func() error { return logged(hasty, "it is not of a cluster") })
	alone.Kill()

	store.Settings.Set("auto_accept", false)
	settings := clusterSettings(t, 3, store.Settings)
	all := alone.startCluster(t, root, 2, settings)
	for _, id := range []string{"old", "hasty"} {
		_, err := all[1].run(t.Context(), id, job.Call{Function: "test.ping"})
		storetest.Must(t, err)
	}
	third := *alone
	third.host = "127.0.0.3"
	stranger := third.start(t, t.TempDir(), settings)
	storetest.Eventually(t, time.Minute, func() error { return logged(stranger.daemon, "master.pem with a copy from one of its masters") })
}
