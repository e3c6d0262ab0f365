package system

import (
	"testing"

	"brine/internal/call"
	"brine/internal/modules/statetest"
)

func TestTheMachineStopsOnlyAfterTheReturn(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(`for tool in shutdown halt poweroff; do printf '#!/bin/sh\necho %s "$@" >%s/ran\n' $tool $T >$tool; chmod +x $tool; done`)
	for function, want := range map[string]string{
		"reboot": "shutdown -r now\n", "shutdown": "shutdown -h now\n", "halt": "halt\n", "poweroff": "poweroff\n",
	} {
		env := machine.Env()
		// Only the fakes can be found.
		env.Environ.Set("PATH", machine.Dir)
		take := env.Postpone()
		if _, err := env.Call(t.Context(), "system."+function, nil, nil); err != nil {
			t.Fatal(err)
		}
		machine.Shell("test ! -e ran")
		if err := take()(t.Context()); err != nil {
			t.Fatal(err)
		} else if got := machine.Shell("cat ran; rm ran"); got != want {
			t.Errorf("%s ran %q", function, got)
		}
	}
}
