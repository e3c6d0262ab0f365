package cmd_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
	"brine/internal/modules/statetest"
)

func TestATimeoutEndsTheWholeGroup(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(cmd.Register))
	report, err := machine.Apply("cmd.run", "{name: 'sleep 600 & echo $! >pid; wait', cwd: $T, timeout: 0.5}")
	if err == nil || !strings.Contains(value.Str(report.Changes.At("stdout")), "Timed out") {
		t.Errorf("got %s, %v", value.Repr(report.Changes), err)
	}
	// The child may be a zombie until something reaps it.
	machine.Shell(`for try in $(seq 600); do ps -o stat= -p $(cat pid) | grep -qv Z || exit 0; sleep 0.1; done; exit 1`)
}

func TestSettingsRefuseACommand(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(cmd.Register))
	machine.Config.Values.Set("cmd_whitelist_glob", value.NewList("echo *"))
	machine.Config.Values.Set("cmd_blacklist_glob", value.NewList("* secret"))
	for line, permitted := range map[string]bool{"echo hello": true, "echo secret": false, "true": false} {
		if _, err := machine.Env().Call(t.Context(), "cmd.run", []value.Value{line}, nil); (err == nil) != permitted {
			t.Errorf("%q gave %v", line, err)
		}
	}
}

func TestAScriptThatWasSavedOnWindowsRuns(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(cmd.Register))
	machine.Shell(`printf '\357\273\277#!/bin/sh\r\nif true; then\r\necho "[ran]"\r\nfi\r\n' >$TREE/windows
printf '#!/bin/sh\necho "[\r\n]"\n' >$TREE/unix`)
	machine.Returns("cmd.script", "{source: 'salt://windows'}", `'retcode': 0, 'stdout': '[ran]', 'stderr': ''`)
	machine.Returns("cmd.script", "{source: 'salt://unix'}", `'stdout': '[\r\n]'`)
}
