//go:build linux

package windows

import (
	"strings"
	"testing"

	"brine/internal/lang/value"
)

const setupExe = `C:\Program Files\Setup\setup.exe`

// newSetUpMachine has the program of testdata/setup, and an empty tree of definitions that is read afresh by each job.
func newSetUpMachine(t *testing.T) machine {
	m := newMachine(t)
	m.Write(t, settingsFile, quietSettings+"winrepo_install_wait: 2\nwinrepo_source_dir: salt://"+t.Name()+"\n")
	if !m.has(setupExe) {
		m.Build(t, "./testdata/setup", setupExe)
	}
	return m
}

// apply runs states, and returns their results as text. Each result must be as given, and have changes or not.
func (m machine) apply(states string, result value.Value, changes bool, more ...string) string {
	m.t.Helper()
	m.Write(m.t, tree+"rules.sls", states)
	got, _ := m.call(append([]string{"state.apply", "rules"}, more...)...)
	results, ok := got.(*value.Dict)
	if !ok || results.Len() == 0 {
		m.t.Fatalf("got %s", value.Repr(got))
	}
	for _, each := range results.All() {
		if one := each.(*value.Dict); one.At("result") != result || result == true && value.Truthy(one.At("changes")) != changes {
			m.t.Errorf("want the result %v, and changes %v, in %s", result, changes, value.Repr(one))
		}
	}
	return value.Repr(got)
}

// holdToRules checks that a plan changes nothing that a function shows, that the action does, and that the next plan is empty.
// It returns the results of the action.
func (m machine) holdToRules(states string, shownBy ...string) string {
	m.t.Helper()
	before, _ := m.call(shownBy...)
	m.apply(states, nil, true, "test=True")
	if after, _ := m.call(shownBy...); !value.Equal(before, after) {
		m.t.Errorf("the plan changed %s to %s", value.Repr(before), value.Repr(after))
	}
	results := m.apply(states, true, true)
	if after, _ := m.call(shownBy...); value.Equal(before, after) {
		m.t.Errorf("the action left %s", value.Repr(before))
	}
	m.apply(states, true, false)
	return results
}

func (m machine) contains(text string, parts ...string) {
	m.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			m.t.Errorf("%q is missing from %s", part, text)
		}
	}
}

// shows renders a template that calls functions, which spares starting a program for each.
func (m machine) shows(template string, parts ...string) {
	m.t.Helper()
	m.Write(m.t, tree+"shown.txt", template)
	got, code := m.call("slsutil.renderer", "salt://shown.txt", "default_renderer=jinja")
	if code != 0 {
		m.t.Errorf("got %d, %s", code, value.Repr(got))
	}
	m.contains(value.Str(got), parts...)
}
