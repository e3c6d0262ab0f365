package gem

import (
	"testing"

	"brine/internal/call"
	"brine/internal/modules/statetest"
)

func TestWhatGemDoesNotRemoveIsAFailure(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(Register))
	statetest.Need(t, machine.Env().Which("gem") != "", "gem")
	machine.Refuses("gem.removed", "{name: json}", "default gem")
	machine.Refuses("gem.installed", "{name: tiny --local}", "dash")
}
