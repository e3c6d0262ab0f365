package service

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// fakeManager follows the documentation of the service control manager, where Wine does not: dependents, and orders that are refused.
// web depends on db. A service that is pending settles at the next look, unless it is stuck.
type fakeManager struct {
	controlManager
	states map[string]runState
	stuck  string
	orders []string
}

func (f *fakeManager) status(name string) (runStatus, error) {
	state := f.states[name]
	if settled, ok := map[runState]runState{stateStartPending: stateRunning, stateStopPending: stateStopped}[state]; ok && name != f.stuck {
		f.states[name] = settled
	}
	return runStatus{state: state}, nil
}

func (f *fakeManager) activeDependents(name string) ([]string, error) {
	if name == "db" && f.states["web"] != stateStopped {
		return []string{"web"}, nil
	}
	return nil, nil
}

func (f *fakeManager) send(name string, order order) error {
	if dependents, _ := f.activeDependents(name); f.states[name].isPending() || order == orderStop && len(dependents) > 0 {
		f.orders = append(f.orders, "refused")
	}
	f.orders = append(f.orders, []string{"start ", "stop ", "continue "}[order]+name)
	f.states[name] = []runState{stateStartPending, stateStopPending, stateRunning}[order]
	return nil
}

func TestOrdersGoInTurn(t *testing.T) {
	synctest.Test(t, ordersGoInTurn)
}

func ordersGoInTurn(t *testing.T) {
	for _, one := range []struct {
		db, web              runState
		action, stuck        string
		orders, errorOrEmpty string
	}{
		{stateRunning, stateRunning, "restart", "", "stop web,stop db,start db,start web", ""},
		{stateRunning, stateStopped, "restart", "", "stop db,start db", ""},
		{stateStartPending, stateStartPending, "stop", "", "stop web,stop db", ""},
		{stateStopPending, stateStopped, "start", "", "start db", ""},
		{statePaused, stateStopped, "start", "", "continue db", ""},
		{stateRunning, stateStopped, "start", "", "", ""},
		{stateStopped, stateStopped, "start", "db", "start db", "db is still in the state Start Pending"},
		{stateRunning, stateRunning, "restart", "db", "stop web,stop db,start web", "db is still in the state Stop Pending"},
		{stateRunning, stateStopped, "reload", "", "", "not supported"},
	} {
		fake := &fakeManager{states: map[string]runState{"db": one.db, "web": one.web}, stuck: one.stuck}
		system := scm{manager: fake}
		err := system.control(t.Context(), "db", one.action, false)
		if got := strings.Join(fake.orders, ","); got != one.orders || (err == nil) != (one.errorOrEmpty == "") || err != nil && !strings.Contains(err.Error(), one.errorOrEmpty) {
			t.Errorf("%+v gave %s, %v", one, got, err)
		}
	}
}

func TestSettingsAreResolved(t *testing.T) {
	got, err := Settings{
		Program:     `"C:\a b.exe"`,
		Arguments:   "-x",
		Kind:        "share",
		Interactive: new(true),
		StartType:   "Auto",
		Account:     new(`.\LocalService`),
	}.resolve()
	if err != nil || *got.binaryPath != `"C:\a b.exe" -x` || *got.kind != 0x120 || *got.startType != startAuto ||
		*got.account != `NT AUTHORITY\LocalService` ||
		got.errorControl != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if slices.ContainsFunc(
		[]Settings{{StartType: "often"}, {Arguments: "-x"}, {StartType: "manual", StartDelayed: new(true)}},
		func(bad Settings) bool {
			_, err := bad.resolve()
			return err == nil
		},
	) {
		t.Error("a bad setting was taken")
	}
}
