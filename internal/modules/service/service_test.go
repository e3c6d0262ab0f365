package service_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/service"
	"brine/internal/modules/statetest"
)

func TestWithoutAnInitSystem(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(service.Register))
	machine.Shell("rm -rf /run/systemd /run/openrc /run/utmp")
	for _, state := range []string{"service.running", "service.dead", "service.enabled"} {
		if _, err := machine.Apply(state, "{name: cron}"); err == nil || !strings.Contains(err.Error(), "no init system") {
			t.Errorf("%s: %v", state, err)
		}
	}
}

func TestOwnRestartWaitsForTheReturn(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(service.Register))
	machine.Shell(`mkdir -p /run/systemd/system; : >calls
printf '#!/bin/sh\n[ $1 = show ] || echo "$*" >>%s/calls\n' $T >/usr/local/bin/systemctl; chmod +x /usr/local/bin/systemctl`)
	env := machine.Env()
	take := env.Postpone()
	if _, err := env.Call(t.Context(), "service.restart", nil, machine.Args("{name: brine-minion}")); err != nil || machine.Shell("cat calls") != "" {
		t.Fatalf("restarted early, or failed: %v", err)
	}
	if err := take()(t.Context()); err != nil || !strings.Contains(machine.Shell("cat calls"), "--no-block restart -- brine-minion.service") {
		t.Fatalf("did not restart: %v", err)
	}
}
