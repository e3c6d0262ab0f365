package git

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

const repositories = `commit() { git -C $1 -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m $2; }
git init -qb main origin; echo one >origin/file; git -C origin add file; commit origin one
git clone -q origin edited; echo edit >edited/file
git clone -q origin diverged; commit diverged mine
commit origin two; mkdir full; touch full/mine
`

func TestLocalWorkIsNotLost(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(repositories)
	for args, hint := range map[string]string{
		"name: $T/origin, target: $T/edited":                  "force_reset",
		"name: $T/origin, target: $T/edited, branch: other":   "force_checkout",
		"name: $T/origin, target: $T/diverged":                "force_reset",
		"name: $T/origin, target: $T/full":                    "force_clone",
		"name: $T/nothing, target: $T/full, force_clone: yes": "ls-remote",
		"name: --upload-pack=x, target: $T/new":               "dash",
	} {
		if _, err := machine.Apply("git.latest", "{"+args+"}"); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s gave %v", args, err)
		}
	}
	machine.Shell("grep -q edit edited/file; git -C diverged log | grep -q mine; test -e full/mine")
}

func TestAnIdentityFromTheTreeIsPrivateAndIsRemoved(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(repositories + `echo secret >$TREE/key; mkdir bin; cat >bin/ssh <<END
#!/bin/sh
while [ "\$1" != -i ]; do shift; done
echo "\$2" >$T/path; ls -l "\$2" >$T/seen; cat "\$2" >>$T/seen
exec git upload-pack $T/origin
END
chmod +x bin/ssh`)
	path, _ := machine.Environ.Lookup("PATH")
	machine.Environ.Set("PATH", machine.Dir+"/bin:"+path)
	if _, err := machine.Apply("git.latest", "{name: 'ssh://box.test/repo', target: $T/new, identity: 'salt://key'}"); err != nil {
		t.Fatal(err)
	}
	machine.Shell("grep -q one new/file; grep -q '^-rw-------' seen; grep -qx secret seen; test ! -e $(cat path)")
}

func TestCredentialsAreHidden(t *testing.T) {
	address, err := Access{HTTPSUser: "ann", HTTPSPass: "p@ss/word"}.address("https://box.test/a@b")
	if got := redact(address); got != "https://<redacted>@box.test/a@b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	said := process.Output{Code: 128, Stderr: "fatal: could not read Password for 'https://hunter2@box.test': terminal prompts disabled"}
	if err := failure([]string{"fetch", "origin"}, said); strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
	if _, err := (Access{HTTPSUser: "ann"}).address("http://box.test/a"); err == nil {
		t.Error("credentials would go over plain HTTP")
	}
}

func TestAPlanChecksAHostsKeyAndDoesNotStoreIt(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(repositories + `ssh-keygen -qN '' -t ed25519 -f key; ssh-keygen -qN '' -t ed25519 -f host; mkdir -p /run/sshd
echo "UserKnownHostsFile $T/known" >/etc/ssh/ssh_config
/usr/sbin/sshd -f /dev/null -h $T/host -oListenAddress=127.0.0.1 -oAuthorizedKeysFile=$T/key.pub -oStrictModes=no -oUsePAM=yes
for try in $(seq 600); do ssh-keyscan 127.0.0.1 | grep -q . && break; sleep .1; done`)
	const args = "{name: 'root@127.0.0.1:$T/origin', target: $T/diverged, identity: $T/key, force_reset: true}"
	if plan, err := machine.Plan("git.latest", machine.Args(args), true); err != nil || plan.Apply == nil {
		t.Fatalf("got %v, %v", plan, err)
	}
	machine.Shell("test ! -e known")
	if _, err := machine.Apply("git.latest", args); err != nil {
		t.Fatal(err)
	}
	machine.Shell(`test -s known; echo "127.0.0.1 $(cat key.pub)" >known`)
	if _, err := machine.Plan("git.latest", machine.Args(args), true); err == nil || !strings.Contains(err.Error(), "Host key verification failed") {
		t.Errorf("a changed key gave %v", err)
	}
}

func TestARevisionIsNoOption(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(repositories)
	for function, operand := range map[string]string{
		"git.checkout": "--force", "git.diff": "--output=file", "git.merge": "--abort", "git.branch": "-D", "git.describe": "--dirty",
	} {
		_, err := machine.Env().Call(t.Context(), function, []value.Value{machine.Dir + "/edited", operand}, nil)
		if err == nil || !strings.Contains(err.Error(), "dash") {
			t.Errorf("%s gave %v", function, err)
		}
	}
	machine.Shell("grep -qx edit edited/file")
}
