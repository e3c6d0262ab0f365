package statetest

import (
	"fmt"
	"strings"

	"brine/internal/lang/value"
)

// Settle applies a state that must have work to do, and none afterwards. It returns the changes.
func (m *Machine) Settle(state, args string) *value.Dict {
	m.t.Helper()
	report, err := m.Apply(state, args)
	if err != nil || report.Changes.Len() == 0 {
		m.t.Fatalf("%s %s made no change: %s %v", state, args, report.Comment, err)
	}
	m.Settled(state, args)
	return report.Changes
}

// Settled checks that a state has nothing to do.
func (m *Machine) Settled(state, args string) {
	m.t.Helper()
	if plan, err := m.Plan(state, m.Args(args), false); err != nil || plan.Apply != nil {
		m.t.Fatalf("%s %s is not settled: %s %s %v", state, args, plan.Comment, value.Repr(plan.Changes.Copy()), err)
	}
}

// Refuses checks that a state fails with an error that holds some text, and returns that error's text.
func (m *Machine) Refuses(state, args, wanted string) string {
	m.t.Helper()
	_, err := m.Apply(state, args)
	if err == nil || !strings.Contains(err.Error(), wanted) {
		m.t.Errorf("%s %s gave %v, want an error with %q", state, args, err, wanted)
	}
	return fmt.Sprint(err)
}

// Returns checks that what a function returns holds some text, as Python would write it.
func (m *Machine) Returns(function, args, wanted string) {
	m.t.Helper()
	result, err := m.Env().Call(m.t.Context(), function, nil, m.Args(args))
	if err != nil || !strings.Contains(value.Repr(result.Value), wanted) {
		m.t.Errorf("%s %s gave %s, %v; want %s", function, args, value.Repr(result.Value), err, wanted)
	}
}

// SetupOf runs the setup of a state's first convergence case, which starts its server or installs its fake.
func (m *Machine) SetupOf(state string) {
	m.t.Helper()
	for _, one := range Load(m.t).Cases {
		if one.State == state {
			one.require(m.t)
			m.prepare(one)
			return
		}
	}
	m.t.Fatal("no convergence case for " + state)
}
