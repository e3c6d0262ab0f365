package puppet

import (
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

func TestChangesSucceedAndFailuresDoNot(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(`printf '#!/bin/sh\necho "$@"; exit $CODE\n' >puppet; chmod +x puppet`)
	for code, want := range map[string]int{"0": 0, "2": 0, "1": 1, "4": 1, "6": 1} {
		env := machine.Env()
		env.Environ.Set("PATH", machine.Dir)
		env.Environ.Set("CODE", code)
		result, err := env.Call(t.Context(), "puppet.run", []value.Value{"debug"}, value.DictOf("tags", "a;b"))
		if said, _ := value.Child(result.Value, "stdout"); err != nil || result.Retcode != want || said != "agent --color=false --debug --test --tags a;b" {
			t.Errorf("exit code %s gave %d, %q, %v", code, result.Retcode, said, err)
		}
	}
}
