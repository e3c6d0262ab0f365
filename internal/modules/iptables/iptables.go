// Package iptables manages the rules and chains of iptables and ip6tables.
package iptables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the iptables module.
func Register(r *call.Registry) {
	call.AddState[Append](r, "iptables.append")
	call.AddState[Insert](r, "iptables.insert")
	call.AddState[Delete](r, "iptables.delete")
	call.AddState[ChainPresent](r, "iptables.chain_present")
	call.AddState[ChainAbsent](r, "iptables.chain_absent")
	call.AddState[SetPolicy](r, "iptables.set_policy")
	call.AddState[Flush](r, "iptables.flush")
	call.AddQuery[Check](r, "iptables.check")
	call.AddQuery[GetPolicy](r, "iptables.get_policy")
	call.AddFunction[Save](r, "iptables.save")
}

// Table is one table of one address family.
type Table struct {
	// Table is such as `filter` or `nat`.
	Table string `salt:"table" default:"filter"`
	// Family is `ipv4` or `ipv6`.
	Family family `salt:"family" default:"ipv4"`
}

type family string

// Bind implements bind.Binder.
func (f *family) Bind(arg value.Value) error {
	if arg != "ipv4" && arg != "ipv6" {
		return errors.New("must be ipv4 or ipv6")
	}
	*f = family(arg.(string))
	return nil
}

func (f family) program() string {
	if f == "ipv6" {
		return "ip6tables"
	}
	return "iptables"
}

func (t Table) command(args ...string) []string {
	return append([]string{t.Family.program(), "--wait", "-t", t.Table}, args...)
}

// chain is what `iptables -S` shows of one chain.
type chain struct {
	exists bool
	policy string
	rules  int
}

// look reads a chain, or with no name counts the whole table's rules.
func (t Table) look(ctx context.Context, env *call.Env, name string) (found chain, err error) {
	text, err := call.Observed(env, t, func() (string, error) { return env.Tool(ctx, t.command("-S")...) })
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && (name == "" || fields[1] == name) {
			found.exists = true
			switch fields[0] {
			case "-A":
				found.rules++
			case "-P":
				found.policy = fields[len(fields)-1]
			}
		}
	}
	return found, err
}

// has reports whether a chain has a rule. A rule that names a chain or a set which does not exist is not there.
func (t Table) has(ctx context.Context, env *call.Env, chain string, rule []string) (bool, error) {
	output, err := env.Command(ctx, process.Command{Args: t.command(append([]string{"-C", chain}, rule...)...)})
	missing := output.Code == 1 ||
		output.Code == 2 && slices.ContainsFunc([]string{"does not exist", "doesn't exist", "Couldn't load target", "is not a chain"},
			func(phrase string) bool { return strings.Contains(output.Stderr, phrase) })
	if err == nil && output.Code != 0 && !missing {
		err = fmt.Errorf("%s exited with %d: %s", t.Family.program(), output.Code, strings.TrimSpace(output.Stderr))
	}
	return output.Code == 0, err
}

// Saving is a state that can keep the rules for the next boot.
type Saving struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	Table
	// Save writes all rules, after a change, to the system's file for them or to the path given.
	Save value.Value `salt:"save"`
}

func (s Saving) plan(env *call.Env, would, did string, commands ...[]string) (call.Plan, error) {
	return call.Pending(would, did, value.DictOf("locale", s.Name), func(ctx context.Context) error {
		if err := env.Tools(commands...)(ctx); err != nil || !value.Truthy(s.Save) {
			return err
		}
		path, _ := s.Save.(string)
		_, err := Save{path, s.Family}.Run(ctx, env)
		return err
	})
}

// Append ensures that a chain has a rule, and adds it at the end.
type Append struct {
	Saving
	// Chain is the chain.
	Chain string `salt:"chain,literal"`
	// Rules lists several rules, each a dict of these same arguments.
	Rules []*value.Dict `salt:"rules"`
	// Position is the rule's number in the chain, from 1. For an insert, -1 is before the last rule.
	Position int `salt:"position"`
	// Options are those of iptables without their dashes, and `if`, `of`, `connstate`, `match` and `name_`. `!` or `not` negates one.
	Options *value.Dict `salt:",extra"`
}

// Insert ensures that a chain has a rule, and adds it at `position`.
type Insert struct{ Append }

// Delete ensures that a chain does not have a rule. With only a `position`, it deletes whichever rule is there.
type Delete struct{ Append }

// Plan implements call.State.
func (a Append) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planRule(ctx, env, "-A")
}

// Plan implements call.State.
func (a Insert) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planRule(ctx, env, "-I")
}

// Plan implements call.State.
func (a Delete) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.planRule(ctx, env, "-D")
}

func (a Append) planRule(ctx context.Context, env *call.Env, verb string) (call.Plan, error) {
	if a.Rules != nil {
		return a.planRules(ctx, env, verb)
	}
	rule, err := buildRule(a.Options)
	if err != nil || a.Chain == "" {
		return call.Plan{}, cmp.Or(err, errors.New("the argument 'chain' is required"))
	}
	found, err := a.look(ctx, env, a.Chain)
	if err != nil {
		return call.CannotLook(err)
	}
	args, present := []string{verb, a.Chain}, false
	switch byNumber := verb == "-D" && len(rule) == 0 && a.Position > 0; {
	case byNumber:
		args = append(args, strconv.Itoa(a.Position))
		present = a.Position <= found.rules
	case found.exists:
		if present, err = a.has(ctx, env, a.Chain, rule); err != nil {
			return call.Plan{}, err
		}
	}
	if a.Position < 0 {
		a.Position += found.rules + 1
	}
	if verb == "-I" {
		args = append(args, strconv.Itoa(max(a.Position, 1)))
	}
	command := a.command(append(args, rule...)...)
	subject, shown := "iptables rule for "+a.Name, shellquote.Join(command...)
	switch {
	case verb == "-D" && !present:
		return call.Unchanged(fmt.Sprintf("%s already absent for %s (%s)", subject, a.Family, shown))
	case verb == "-D":
		return a.plan(env, fmt.Sprintf("%s needs to be deleted for %s (%s)", subject, a.Family, shown), "Delete "+subject+" "+shown, command)
	case present:
		return call.Unchanged(fmt.Sprintf("%s already set (%s) for %s", subject, shown, a.Family))
	}
	return a.plan(
		env,
		fmt.Sprintf("%s needs to be set (%s) for %s", subject, shown, a.Family),
		fmt.Sprintf("Set %s to: %s for %s", subject, shown, a.Family),
		command,
	)
}

func (a Append) planRules(ctx context.Context, env *call.Env, verb string) (call.Plan, error) {
	var comments []string
	var pending []Append
	changed := value.NewList()
	for _, given := range a.Rules {
		args := value.DictOf("name", a.Name, "table", a.Table.Table, "family", string(a.Family), "chain", a.Chain, "save", a.Save)
		args.Update(given)
		rule, err := bind.Into[Append](args)
		if err != nil {
			return call.Plan{}, err
		}
		plan, err := rule.planRule(ctx, env, verb)
		if err != nil {
			return call.Plan{}, err
		}
		comments = append(comments, plan.Comment)
		if plan.Apply != nil {
			pending = append(pending, rule)
			changed.Append(rule.Name)
		}
	}
	if pending == nil {
		return call.Unchanged(strings.Join(comments, "\n"))
	}
	return call.Pending(
		strings.Join(comments, "\n"),
		"The rules have been changed",
		value.DictOf("locale", changed),
		func(ctx context.Context) error {
			// Each rule moves the positions of the rest, so each is planned again in its turn.
			for _, rule := range pending {
				env.Changed()
				plan, err := rule.planRule(ctx, env, verb)
				if err == nil {
					_, err = call.Execute(ctx, plan)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	)
}

// ChainPresent ensures that a chain exists.
type ChainPresent struct {
	// Name is the chain.
	Name string `salt:"name,required"`
	Table
}

// Plan implements call.State.
func (a ChainPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := a.look(ctx, env, a.Name)
	if err != nil {
		return call.CannotLook(err)
	}
	if found.exists {
		return call.Unchanged(a.say("already exists"))
	}
	return Saving{Name: a.Name}.plan(env, a.say("needs to be set"), a.say("was created"), a.command("-N", a.Name))
}

func (a ChainPresent) say(what string) string {
	return fmt.Sprintf("iptables %s chain in %s table %s for %s", a.Name, a.Table.Table, what, a.Family)
}

// ChainAbsent ensures that a chain does not exist.
type ChainAbsent struct{ ChainPresent }

// Plan implements call.State.
func (a ChainAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch found, err := a.look(ctx, env, a.Name); {
	case err != nil:
		return call.CannotLook(err)
	case !found.exists:
		return call.Unchanged(a.say("is already absent"))
	case found.policy != "":
		return call.Plan{}, fmt.Errorf("%s is a built-in chain", a.Name)
	}
	return Saving{Name: a.Name}.plan(env, a.say("needs to be removed"), a.say("was removed"), a.command("-F", a.Name), a.command("-X", a.Name))
}

// SetPolicy sets what a built-in chain does when no rule matches.
type SetPolicy struct {
	Saving
	// Chain is the chain.
	Chain string `salt:"chain,required"`
	// Policy is `ACCEPT` or `DROP`.
	Policy string `salt:"policy,required"`
}

// Plan implements call.State.
func (a SetPolicy) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := a.look(ctx, env, a.Chain)
	if err != nil {
		return call.CannotLook(err)
	}
	subject := fmt.Sprintf("iptables default policy for chain %s on table %s for %s", a.Chain, a.Table.Table, a.Family)
	if found.policy == a.Policy {
		return call.Unchanged(subject + " already set to " + a.Policy)
	}
	return a.plan(
		env,
		subject+" needs to be set to "+a.Policy,
		fmt.Sprintf("Set default policy for %s to %s family %s", a.Chain, a.Policy, a.Family),
		a.command("-P", a.Chain, a.Policy),
	)
}

// Flush ensures that a chain or a table has no rules.
type Flush struct {
	Saving
	// Chain is the chain. The default is every one.
	Chain string `salt:"chain,literal"`
}

// Plan implements call.State.
func (a Flush) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	found, err := a.look(ctx, env, a.Chain)
	if err != nil {
		return call.CannotLook(err)
	}
	subject, command := fmt.Sprintf("iptables rules in %s table %s chain %s family", a.Table.Table, a.Chain, a.Family), a.command("-F")
	if found.rules == 0 {
		return call.Unchanged("There are no " + subject)
	}
	if a.Chain != "" {
		command = append(command, a.Chain)
	}
	return a.plan(env, subject+" needs to be flushed", "Flush "+subject, command)
}
