package main

import (
	"testing"

	"brine/internal/modules/statetest"
)

func TestConvergence(t *testing.T) {
	statetest.Load(t).Run(t, modules())
}

func TestEveryStateIsCovered(t *testing.T) {
	for _, state := range statetest.Load(t).Uncovered(modules()) {
		t.Errorf("%s needs a case in test/convergence, or a reason there under not_convergent", state)
	}
}
