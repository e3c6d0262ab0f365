package master_test

import (
	"crypto"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/keys"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/store/storetest"
)

func TestAMinionCannotReadAnothersPillar(t *testing.T) {
	f := newFleet(t)
	f.write("pillar/top.sls", "base:\n  '*': [own]\n  db: [secret]\n  'id:db': [{match: grain}, secret]\n")
	f.write("pillar/own.sls", "me: {{ grains.id }} {{ opts.id }}\n")
	f.write("pillar/secret.sls", "password: hunter2\n")
	f.startMinion("db")
	rogue := f.join("rogue", newKey(), "id", "db")
	for _, query := range []wire.PillarQuery{{}, {Grains: packed(value.DictOf("id", "db"))}, {Saltenv: "../pillar"}} {
		if got := value.Repr(ask(f, rogue, wire.GetPillar, query).Data.Dict()); got != "{'me': 'rogue rogue'}" {
			t.Errorf("%+v gave %s", query, got)
		}
	}
	refused(f, rogue, wire.Enrol, hello("db"))
	if started := f.submit(job.Request{Target: "id:db", TargetType: "grain", Calls: job.Calls{{Function: "pillar.get", Args: []value.Value{"password"}}}}); len(started.Minions) != 1 || f.results(started)["db"].Result().Value != "hunter2" {
		t.Errorf("the target id:db means %v, or db lacks its pillar", started.Minions)
	}
}

func TestAMinionCannotReadClaimOrAnswerAnothersJob(t *testing.T) {
	f := newFleet(t)
	victim, rogue := f.join("victim", newKey()), f.join("rogue", newKey())
	hash, err := f.Upload(t.Context(), strings.NewReader("secret"))
	storetest.Must(t, err)
	wanted := request("victim", "cmd.run", "secret")
	wanted.Attachments = []string{hash}
	jid, own := f.submit(wanted).JID, f.submit(request("rogue", "test.ping")).JID
	if offer := <-rogue.offers; offer.JID != own {
		t.Errorf("the rogue was offered %+v", offer)
	}
	refused(f, rogue, wire.GetCalls, jid)
	refused(f, rogue, wire.GetUpload, wire.UploadQuery{JID: jid, Hash: hash})
	refused(f, rogue, wire.GetUpload, wire.UploadQuery{JID: own, Hash: hash})
	if ask(f, rogue, wire.Claim, wire.Run{JID: jid, Claim: "a"}) || !ask(f, victim, wire.Claim, wire.Run{JID: jid, Claim: "a"}) {
		t.Error("the wrong minion has the job")
	}
	ask(f, rogue, wire.Return, result(jid, "a", "forged"))
	for _, ticket := range []wire.Ticket{{JID: jid}, ask(f, victim, wire.GetTicket, wire.None{}), {JID: jid, Seal: ask(f, rogue, wire.GetTicket, wire.None{}).Seal}} {
		forged := result(ticket.JID, "a", "forged")
		forged.Own = &wire.OwnJob{Seal: ticket.Seal}
		forged.Own.Calls, _ = job.Pack(wanted.Calls)
		refused(f, rogue, wire.Return, forged)
	}
	if string(ask(f, victim, wire.GetUpload, wire.UploadQuery{JID: jid, Hash: hash})) != "secret" {
		t.Error("the victim cannot have its own file")
	}
	ask(f, victim, wire.Return, result(jid, "a", "true"))
	ask(f, victim, wire.Return, result(jid, "a", "changed"))
	if got := value.Repr(f.runner("jobs.lookup_jid", jid)); got != "{'victim': 'true'}" {
		t.Errorf("the job has %s", got)
	}
}

func TestAMinionCannotLeaveTheFileRoots(t *testing.T) {
	f := newFleet(t)
	f.write("salt/open", "open")
	f.write("pillar/secret.sls", "hunter2")
	rogue := f.join("rogue", newKey())
	if string(ask(f, rogue, wire.GetPart, wire.FileQuery{Saltenv: "base", Path: "open"})) != "open" {
		t.Fatal("a file in the roots cannot be read")
	}
	for _, query := range []wire.FileQuery{
		{Saltenv: "base", Path: "../pillar/secret.sls"}, {Saltenv: "base", Path: "open/../../pillar/secret.sls"}, {Saltenv: "base", Path: f.path("pillar/secret.sls")},
		{Saltenv: "../pillar", Path: "secret.sls"}, {Saltenv: f.path("pillar"), Path: "secret.sls"}, {Saltenv: "base", Path: "."},
	} {
		if part, entry := ask(f, rogue, wire.GetPart, query), ask(f, rogue, wire.GetHash, query); len(part) > 0 || entry.Hash != "" {
			t.Errorf("%+v gave %q, %+v", query, part, entry)
		}
		if listed := ask(f, rogue, wire.GetTree, wire.TreeQuery{Saltenv: query.Saltenv}); strings.Contains(string(listed.Entries), "secret") {
			t.Errorf("the environment %q lists the pillar", query.Saltenv)
		}
	}
}

func TestAKeyCanDoNothingBeforeAcceptanceOrAfterDeletion(t *testing.T) {
	f, key := newFleet(t, "auto_accept", false), newKey()
	shutOut := func(stranger *puppet) {
		t.Helper()
		refused(f, stranger, wire.Join, wire.Facts{Grains: packed(&value.Dict{})})
		refused(f, stranger, wire.GetPillar, wire.PillarQuery{})
		refused(f, stranger, wire.GetTree, wire.TreeQuery{Saltenv: "base"})
		refused(f, stranger, wire.GetTicket, wire.None{})
		refused(f, stranger, wire.Return, result("20270101000000000000", "a", true))
	}
	askAgain := func(pending bool) {
		t.Helper()
		stranger := f.dial(key)
		shutOut(stranger)
		if welcome := ask(f, stranger, wire.Enrol, hello("m1")); welcome.Refusal == "" || welcome.Pending != pending || welcome.Settings != nil {
			t.Errorf("the answer is %+v", welcome)
		}
		shutOut(stranger)
		if _, err := f.Start(t.Context(), request("*", "test.ping")); !errors.Is(err, job.ErrNoMatch) {
			t.Errorf("targeting it gave %v", err)
		}
	}
	askAgain(true)
	for _, to := range []keys.Status{"", keys.Rejected} {
		f.move("m1", keys.Pending, keys.Accepted)
		accepted := f.join("m1", key)
		f.move("m1", keys.Accepted, to)
		if _, err := wire.GetPillar.Call(t.Context(), accepted.Link, wire.PillarQuery{}); err == nil {
			t.Errorf("a key that was moved to %q still gets its pillar", to)
		}
		<-accepted.Context().Done()
		askAgain(to == "")
	}
}

func TestAnAcceptedIDCannotBeTaken(t *testing.T) {
	f, key := newFleet(t), newKey()
	f.join("m1", key).Close()
	f.restart()
	if welcome := ask(f, f.dial(newKey()), wire.Enrol, hello("m1")); !strings.Contains(welcome.Refusal, "another key") || f.keyList() != "m1:minions m1:minions_denied " {
		t.Errorf("a new key got %+v, and the keys are %s", welcome, f.keyList())
	}
	f.move("m1", keys.Denied, keys.Rejected)
	holder := f.join("m1", key)
	f.move("m1", keys.Denied, keys.Accepted)
	<-holder.Context().Done()
	for _, id := range []string{"", "..", "../../etc/passwd", "a,b", "m1\x1b[2J", "m1\n", strings.Repeat("m", 256)} {
		if ask(f, f.dial(newKey()), wire.Enrol, hello(id)).Refusal == "" {
			t.Errorf("the id %q was let in", id)
		}
	}
}

func TestACloneIsRefusedWhileTheFirstAnswers(t *testing.T) {
	f, key := newFleet(t), newKey()
	first := f.join("m1", key)
	if welcome := ask(f, f.dial(key), wire.Enrol, hello("m1")); !strings.Contains(welcome.Refusal, "another process") {
		t.Errorf("the clone got %+v", welcome)
	}
	if welcome := ask(f, f.dial(key), wire.Enrol, hello("m2")); !strings.Contains(welcome.Refusal, "another id") {
		t.Errorf("the clone under a new id got %+v", welcome)
	}
	caller, greeting := f.dial(key), hello("m1")
	greeting.Daemon = false
	ask(f, caller, wire.Enrol, greeting)
	refused(f, caller, wire.Join, wire.Facts{Grains: packed(&value.Dict{})})

	jid := f.submit(request("m1", "cmd.run", "true")).JID
	ask(f, first, wire.Claim, wire.Run{JID: (<-first.offers).JID, Claim: "first"})
	first.Close()
	second := f.join("m1", key)
	ask(f, second, wire.Return, result(jid, "second", true))
	if ask(f, second, wire.Claim, wire.Run{JID: jid, Claim: "second"}) || f.outcome(jid, "m1") != job.Running {
		t.Error("a clone took over the job")
	}
}

func TestAMinionCannotPoseAsASyndic(t *testing.T) {
	f, key := newFleet(t), newKey()
	f.join("m1", key).Close()
	greeting := hello("m1")
	greeting.Role = "syndic"
	posing := f.dial(key)
	if ask(f, posing, wire.Enrol, greeting).Refusal == "" {
		t.Error("it was let in")
	}
	refused(f, posing, wire.Return, result(f.submit(request("m1", "test.ping")).JID, "a", true))
}

func TestAMinionRefusesAnImpostor(t *testing.T) {
	f := newFleet(t)
	impostor := startFleet(t)
	storetest.Must(t, f.callAs(f.minionSettings("pinned")))
	genuine, err := pki.ReadPrivate(pki.MasterKeyFile(f.settings))
	storetest.Must(t, err)
	for id, finger := range map[string]string{"pinned": "", "new": pki.Fingerprint(genuine.Public())} {
		if err := f.callAs(f.minionSettings(id, "master_finger", finger, "brine_port", impostor.port)); err == nil || !strings.Contains(err.Error(), "the master's key is") {
			t.Errorf("the %s minion gave %v", id, err)
		}
		storetest.Must(t, f.callAs(f.minionSettings(id, "master_finger", finger)))
	}
	if listed := impostor.keyList(); listed != "" {
		t.Errorf("the impostor heard from %s", listed)
	}
}

// saltPair makes one of Salt's keys, and puts its halves where Salt has them.
func (f *fleet) saltPair(private, public string) crypto.Signer {
	folder := f.TempDir()
	storetest.Must(f, pki.GeneratePair(folder, "key", 2048))
	for from, to := range map[string]string{"key.pem": private, "key.pub": public} {
		text, err := os.ReadFile(filepath.Join(folder, from))
		storetest.Must(f, err)
		f.write(to, string(text))
	}
	key, err := pki.ReadPrivate(f.path(private))
	storetest.Must(f, err)
	return key
}

func TestSaltsKeyLetsAMinionInOnce(t *testing.T) {
	f := newFleet(t, "auto_accept", false)
	saltKey := f.saltPair("m1/etc/salt/pki/minion/minion.pem", "etc/salt/pki/master/minions/m1")
	f.saltPair("etc/salt/pki/master/master.pem", "m1/etc/salt/pki/minion/minion_master.pub")
	if err := f.callAs(f.minionSettings("m1")); err == nil || !strings.Contains(err.Error(), "minion_master.pub") {
		t.Errorf("a master that Salt's key does not vouch for gave %v", err)
	}
	f.restart()

	// A proof that was made for one key, id or master is no use for another.
	thief := f.dial(newKey())
	greeting := hello("m1")
	greeting.Proof, _ = pki.Succession("m1", f.dial(newKey()).key, thief.master).Sign(saltKey)
	if welcome := ask(f, thief, wire.Enrol, greeting); !welcome.Pending {
		t.Errorf("a stolen proof gave %+v", welcome)
	}
	storetest.Must(t, f.callAs(f.minionSettings("m1")))
	f.move("m1", keys.Accepted, "")
	f.restart()
	if err := f.callAs(f.minionSettings("m1")); err == nil || f.keyList() != "m1:minions_pre " {
		t.Errorf("after deletion it got %v, and the keys are %s", err, f.keyList())
	}
}

func TestAutosign(t *testing.T) {
	folder := t.TempDir()
	sign, reject := filepath.Join(folder, "sign"), filepath.Join(folder, "reject")
	storetest.Must(t,
		errors.Join(os.WriteFile(sign, []byte("\ufeffweb*\r\n\r\n# db\r\ndb[0-9]+\r\n"), 0o600), os.WriteFile(reject, []byte("web9"), 0o600)))
	f := newFleet(t, "auto_accept", false, "autosign_file", sign, "autoreject_file", reject)
	for _, id := range []string{"db1", "db1x", "web1", "web9"} {
		ask(f, f.dial(newKey()), wire.Enrol, hello(id))
	}
	storetest.Must(t, os.Chmod(sign, 0o666))
	ask(f, f.dial(newKey()), wire.Enrol, hello("web2"))
	if got := f.keyList(); got != "db1:minions db1x:minions_pre web1:minions web2:minions_pre web9:minions_rejected " {
		t.Errorf("the keys are %s", got)
	}
}

func TestMaxMinions(t *testing.T) {
	f := newFleet(t, "max_minions", 1)
	f.join("m1", newKey())
	if welcome := ask(f, f.dial(newKey()), wire.Enrol, hello("m2")); !strings.Contains(welcome.Refusal, "max_minions") {
		t.Errorf("the second minion got %+v", welcome)
	}
}

func TestOperatorsGetOnlyWhatTheRulesGive(t *testing.T) {
	rules, err := yaml.Load(`
fred: [test.ping, {'web*': ['pkg\..*']}, {'*': [{cmd.run: {args: [uptime]}}]}]
ops-*: ['@jobs', {'@runner': [salt.execute]}, {'@wheel': [key.list_all]}]`, nil)
	storetest.Must(t, err)
	f := newFleet(t, "publisher_acl", rules, "sudo_acl", true, "publisher_acl_blacklist", value.DictOf("modules", value.NewList("system")))
	f.join("web1", newKey())
	f.join("db1", newKey())
	fred, ops, eve := f.master.As(acl.User{Name: "fred"}), f.master.As(acl.User{Name: "ops-1"}), f.master.As(acl.User{Name: "eve", Sudoer: "root"})
	ctx, rootsJob := t.Context(), f.submit(request("*", "test.ping")).JID
	second := func(_ any, err error) error { return err }
	third := func(_, _ any, err error) error { return err }
	both := request("web1", "test.ping")
	both.Calls = append(both.Calls, job.Call{Function: "cmd.run"})
	for name, err := range map[string]error{
		"a function": second(fred.Start(ctx, request("*", "test.ping"))), "a target": second(fred.Start(ctx, request("w*", "pkg.install"))),
		"an argument": second(fred.Start(ctx, request("*", "cmd.run", "uptime"))), "keys": second(ops.Keys(ctx)),
		"jobs": third(ops.Runner(ctx, job.Call{Function: "jobs.list_jobs"}, false)),
	} {
		if err != nil {
			t.Errorf("%s that is allowed gave %v", name, err)
		}
	}
	for name, err := range map[string]error{
		"a stranger": second(eve.Start(ctx, request("*", "test.ping"))), "a longer name": second(fred.Start(ctx, request("*", "test.ping_all"))),
		"one minion too many": second(fred.Start(ctx, request("*", "pkg.install"))), "another argument": second(fred.Start(ctx, request("*", "cmd.run", "uptime; id"))),
		"more through sudo": second(f.master.As(acl.User{Name: "root", Admin: true, Sudoer: "fred"}).Start(ctx, request("*", "cmd.run"))),
		"a second function": second(fred.Start(ctx, both)), "another's job": fred.Follow(ctx, rootsJob, nil), "keys": second(fred.Keys(ctx)),
		"cancelling another's job": second(fred.Cancel(ctx, rootsJob)),
		"a runner":                 third(fred.Runner(ctx, job.Call{Function: "jobs.list_jobs"}, false)), "an upload": second(fred.Upload(ctx, nil)),
		"a job through a runner": third(ops.Runner(ctx, job.Call{Function: "salt.execute", Args: []value.Value{"*", "cmd.run"}}, false)),
		"deleting a key":         second(ops.MoveKeys(ctx, []keys.Key{{ID: "db1"}}, "")), "a barred module, even for root": second(f.Start(ctx, request("*", "system.halt"))),
	} {
		if !errors.Is(err, acl.ErrDenied) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestRemovingKeysSparesMinionsThatAreStillReconnecting(t *testing.T) {
	f := newFleet(t)
	f.join("gone", newKey()).Close()
	f.startMinion("m1")
	f.restart()
	down := f.runner("manage.down", true)
	if left := f.keyList(); value.Repr(down) != "['gone']" || left != "m1:minions " {
		t.Errorf("%s are down, and the keys are %q", value.Repr(down), left)
	}
}
