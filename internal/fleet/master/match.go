package master

import (
	"slices"

	"brine/internal/compile/target"
	"brine/internal/fleet/keys"
	"brine/internal/lang/value"
)

// match returns, in order, the minions that a target means. An unknown id in a list stays a target, so that a typing error fails.
func (l *lead) match(kind string, expression value.Value, delimiter string) ([]string, error) {
	return l.matchWith(l.settings.Nodegroups, kind, expression, delimiter)
}

func (l *lead) matchWith(nodegroups *value.Dict, kind string, expression value.Value, delimiter string) ([]string, error) {
	if kind == "list" {
		ids := slices.Compact(slices.Sorted(slices.Values(target.IDs(expression))))
		for _, id := range ids {
			if err := keys.CheckID(id); err != nil {
				return nil, err
			}
		}
		return ids, nil
	}
	matches, err := target.Compile(kind, expression, target.Options{Nodegroups: nodegroups, Delimiter: delimiter})
	if err != nil {
		return nil, err
	}
	var matched []string
	machine := l.storedMachine()
	for _, machine.ID = range l.keys.Accepted() {
		if matches(*machine) {
			matched = append(matched, machine.ID)
		}
	}
	return matched, nil
}

// storedMachine answers from the facts of whichever minion its ID is set to.
func (l *lead) storedMachine() *target.Machine {
	machine := &target.Machine{}
	machine.Grains = func() *value.Dict { return l.roster.look(machine.ID).facts.Grains.Dict() }
	machine.Pillar = func() *value.Dict { return l.roster.look(machine.ID).facts.Pillar.Dict() }
	return machine
}

// isAmong reports whether a target means one minion. A malformed target means none.
func (l *lead) isAmong(id, kind string, expression value.Value) bool {
	matches, err := target.Compile(kind, expression, target.Options{Nodegroups: l.settings.Nodegroups})
	machine := l.storedMachine()
	machine.ID = id
	return err == nil && matches(*machine)
}
