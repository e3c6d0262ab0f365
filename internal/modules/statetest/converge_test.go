package statetest_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

// faulty makes a file, and breaks the rule that Fault names.
type faulty struct {
	Name  string `salt:"name"`
	Fault string `salt:"fault"`
}

func (f faulty) Plan(context.Context, *call.Env) (call.Plan, error) {
	if _, err := os.Stat(f.Name); err == nil && f.Fault != "repeats" {
		return call.Unchanged("present")
	}
	plan := call.Plan{Changes: value.DictOf("new", f.Name), Apply: func(context.Context) (call.Report, error) {
		if f.Fault == "strays" {
			return call.Report{Changes: value.DictOf("new", "another")}, nil
		}
		return call.Report{}, os.WriteFile(f.Name, nil, 0o600)
	}}
	if f.Fault == "writes" {
		return plan, os.WriteFile(f.Name+".lock", nil, 0o600)
	}
	return plan, nil
}

func TestEachRuleCatchesItsFault(t *testing.T) {
	registry := call.NewRegistry(func(r *call.Registry) { call.AddState[faulty](r, "demo.present") })
	for fault, want := range map[string]string{"": "<nil>", "writes": "the plan wrote", "strays": "the action did", "repeats": "the next plan"} {
		one := statetest.Case{State: "demo.present", Args: value.DictOf("name", "$T/file", "fault", fault), Check: "test -f file"}
		if got := fmt.Sprint(statetest.New(t, registry).Converge(one)); !strings.Contains(got, want) {
			t.Errorf("fault %q gave %q, want %q", fault, got, want)
		}
	}
	if got := (statetest.Suite{NotConvergent: map[string]string{"demo.*": ""}}).Uncovered(registry); !slices.Equal(got, []string{"demo.present"}) {
		t.Errorf("a state with no case and no reason: uncovered is %v", got)
	}
}
