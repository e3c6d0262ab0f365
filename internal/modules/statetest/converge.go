package statetest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Case is one state that has work to do. test/convergence/README.md describes the fields.
type Case struct {
	State   string      `salt:"state,required"`
	Args    *value.Dict `salt:"args,required"`
	Setup   string      `salt:"setup"`
	Check   string      `salt:"check,required"`
	System  bool        `salt:"system"`
	Needs   []string    `salt:"needs"`
	Watch   []string    `salt:"watch"`
	Differs []string    `salt:"differs"`
	Fakes   []string    `salt:"fakes"`
	Env     *value.Dict `salt:"env"`
}

// Suite is the cases of test/convergence, and the states that need none.
type Suite struct {
	Cases []Case
	// NotConvergent gives the reason for each state, or glob of states, that has work to do on every run or on none.
	NotConvergent map[string]string
}

// Load reads the files of test/convergence.
func Load(t *testing.T) Suite {
	t.Helper()
	type file struct {
		Cases         []*value.Dict `salt:"cases"`
		NotConvergent *value.Dict   `salt:"not_convergent"`
	}
	suite := Suite{NotConvergent: map[string]string{}}
	paths, err := filepath.Glob(filepath.Join(projectRoot(t), "test/convergence/*.yaml"))
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		data, err := yaml.Load(string(text), &source.File{Name: path, Text: string(text)})
		must(t, err)
		dict, _ := data.(*value.Dict)
		read, err := bind.Into[file](dict)
		for _, fields := range read.Cases {
			one, caseErr := bind.Into[Case](fields)
			suite.Cases = append(suite.Cases, one)
			err = errors.Join(err, caseErr)
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for pattern, reason := range read.NotConvergent.All() {
			suite.NotConvergent[value.Str(pattern)], _ = reason.(string)
		}
	}
	return suite
}

// Uncovered lists the states that have neither a case nor a reason to have none.
func (s Suite) Uncovered(registry *call.Registry) []string {
	return slices.DeleteFunc(registry.States.Names(), func(state string) bool {
		for pattern, reason := range s.NotConvergent {
			if reason != "" && glob.Match(pattern, state) {
				return true
			}
		}
		// A case covers a state's aliases too.
		return slices.ContainsFunc(s.Cases, func(one Case) bool {
			covered := registry.States[one.State]
			return covered != nil && covered.Type == registry.States[state].Type
		})
	})
}

// Run holds each case to the three rules, in a subtest that is named after its state.
func (s Suite) Run(t *testing.T, registry *call.Registry) {
	seen := map[string]int{}
	for _, one := range s.Cases {
		seen[one.State]++
		t.Run(fmt.Sprintf("%s-%d", one.State, seen[one.State]), func(t *testing.T) {
			t.Parallel()
			one.require(t)
			if !one.System || InThrowaway(t) {
				must(t, New(t, registry).Converge(one))
			}
		})
	}
}

func (c Case) require(t *testing.T) {
	t.Helper()
	for _, program := range c.Needs {
		_, err := exec.LookPath(program)
		Need(t, err == nil, program)
	}
}

// prepare gives the machine a case's variables and fakes, and runs its setup.
func (m *Machine) prepare(one Case) {
	m.t.Helper()
	m.Environ.Set("T", m.Dir)
	for name, text := range m.expand(one.Env.Copy()).All() {
		m.Environ.Set(value.Str(name), value.Str(text))
	}
	for _, fake := range one.Fakes {
		path, _ := m.Environ.Lookup("PATH")
		m.Environ.Set("PATH", filepath.Join(projectRoot(m.t), "test/fakes", fake)+":"+path)
	}
	m.Shell(one.Setup)
}

// Converge returns the first of the three rules that a case breaks.
func (m *Machine) Converge(one Case) error {
	m.t.Helper()
	m.prepare(one)
	args, watched := m.expand(one.Args), append([]string{m.Dir, m.Tree, m.Config.Dir}, one.Watch...)
	if one.System {
		watched = append(watched, "/etc")
	}
	before := snapshot(watched)
	// Files are stamped by a clock that ticks every few milliseconds.
	time.Sleep(15 * time.Millisecond)
	predicted, predictErr := m.Plan(one.State, args, true)
	plan, err := m.Plan(one.State, args, false)
	switch {
	case predictErr != nil || err != nil:
		return fmt.Errorf("the plan failed: %w", errors.Join(predictErr, err))
	case !maps.Equal(before, snapshot(watched)):
		return errors.New("the plan wrote something")
	case predicted.Apply == nil || plan.Apply == nil:
		return fmt.Errorf("the plan has nothing to do: %s", plan.Comment)
	}
	report, err := call.Execute(m.t.Context(), plan)
	if err != nil {
		return fmt.Errorf("the action failed: %w", err)
	}
	if report.Changes.Len() == 0 {
		return errors.New("the action reported no changes")
	}
	for key, expected := range predicted.Changes.All() {
		if done, reported := report.Changes.Lookup(key); reported && !value.Equal(done, expected) && !slices.ContainsFunc(one.Differs, func(pattern string) bool { return glob.Match(pattern, value.Str(key)) }) {
			return fmt.Errorf("for %v the plan was %s, and the action did %s", key, value.Repr(expected), value.Repr(done))
		}
	}
	m.Shell(one.Check)
	for _, test := range []bool{true, false} {
		if next, err := m.Plan(one.State, args, test); err != nil || next.Apply != nil || next.Changes.Len() > 0 {
			return errors.Join(fmt.Errorf("the next plan is not empty: %s %s", next.Comment, value.Repr(next.Changes.Copy())), err)
		}
	}
	return nil
}
