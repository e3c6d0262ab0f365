// Package acl decides what an operator may do. It denies whatever no rule allows.
package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/fleet/keys"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// ErrDenied marks an action that the user may not take.
var ErrDenied = errors.New("permission denied")

// User is someone whose identity has been established.
type User struct {
	Name string `msg:"name"`
	// Admin is set for root and for the master's own user.
	Admin bool `msg:"admin"`
	// Sudoer is who an admin says that they are acting for.
	Sudoer string `msg:"sudoer"`
	// Grant, if set, holds the user's rules, in place of publisher_acl.
	Grant *Grant `msg:"grant"`
}

// Grant is the rules that a setting other than publisher_acl gives to one user.
type Grant struct {
	Setting string        `msg:"setting"`
	Rules   []value.Value `msg:"rules"`
}

// MinionPrefix starts the name of a minion as a user.
const MinionPrefix = "minion:"

// Recorded is the user's name in a job's record.
func (u User) Recorded() string {
	if u.Admin && u.Sudoer != "" {
		return "sudo_" + u.Sudoer
	}
	return u.Name
}

// Kind is a kind of action.
type Kind string

// The kinds. The last two are also the rules that allow all of their kind.
const (
	// Enter is asking for anything at all.
	Enter Kind = "enter"
	// RunJob is running Calls on Minions.
	RunJob Kind = "job"
	// Upload is storing a file for a later job of Calls, on any minions.
	Upload Kind = "upload"
	// SeeJob and CancelJob act on a job that Owner started. For another's job, the rules must allow the runner of that name.
	SeeJob    Kind = "jobs.list_job"
	CancelJob Kind = "jobs.cancel"
	Runner    Kind = "@runner"
	Keys      Kind = "@wheel"
)

// Action is something that a user asks for.
type Action struct {
	Kind    Kind
	Calls   job.Calls
	Minions []string
	Owner   string
}

// Rules are a master's settings about its operators.
type Rules struct {
	// Allowed maps a user, or a pattern for users, to a list of rules.
	Allowed *value.Dict `salt:"publisher_acl"`
	// Barred lists users and modules. It holds for admins too.
	Barred *value.Dict `salt:"publisher_acl_blacklist"`
	// Sudo holds someone who came through sudo to their own rules.
	Sudo bool `salt:"sudo_acl"`
	// Peers and PeerRunners map a regular expression for minions to the jobs and the runners that those may start.
	Peers       *value.Dict `salt:"peer"`
	PeerRunners *value.Dict `salt:"peer_run"`

	// Resolve returns the minions that a compound target matches, in order.
	Resolve func(target string) ([]string, error)
}

// Load reads the rules.
func Load(settings *config.Config) (*Rules, error) {
	rules, err := config.Section[Rules](settings)
	for _, list := range rules.Barred.Names() {
		if list != "users" && list != "modules" {
			err = errors.Join(err, settings.Errorf("publisher_acl_blacklist", "publisher_acl_blacklist lists users and modules, not %q", list))
		}
	}
	for _, name := range rules.Allowed.Names() {
		if strings.HasSuffix(name, "%") {
			err = errors.Join(err, settings.Errorf("publisher_acl", "publisher_acl names users, and %q is a group", name))
		}
	}
	return &rules, err
}

// Peer returns a minion as a user.
func (r *Rules) Peer(id string) User {
	grant := &Grant{Setting: "peer or peer_run"}
	for pattern, list := range r.Peers.All() {
		if keys.MatchesRegex(value.Str(pattern), id) {
			grant.Rules = append(grant.Rules, value.OneOrMany(list)...)
		}
	}
	for pattern, list := range r.PeerRunners.All() {
		if keys.MatchesRegex(value.Str(pattern), id) {
			grant.Rules = append(grant.Rules, value.DictOf(string(Runner), list))
		}
	}
	return User{Name: MinionPrefix + id, Grant: grant}
}

func (r *Rules) grantOf(user User, name string) Grant {
	if user.Grant != nil {
		return *user.Grant
	}
	grant := Grant{Setting: "publisher_acl"}
	for pattern, list := range r.Allowed.All() {
		if keys.Matches(value.Str(pattern), name) {
			grant.Rules = append(grant.Rules, value.OneOrMany(list)...)
		}
	}
	return grant
}

// Check is the one gate in front of every job, runner and key action.
func (r *Rules) Check(user User, action Action) error {
	name, admin := user.Name, user.Admin
	if admin && r.Sudo && user.Sudoer != "" && user.Sudoer != "root" {
		name, admin = user.Sudoer, false
	}
	grant := r.grantOf(user, name)
	rules := grant.Rules
	if !admin && len(rules) == 0 {
		return fmt.Errorf("%w: %s is not root, the master's user or named in %s", ErrDenied, name, grant.Setting)
	}
	anothers := (action.Kind == SeeJob || action.Kind == CancelJob) && action.Owner != user.Recorded()
	if anothers && !admin && !allowsRunner(rules, Runner, job.Call{Function: string(action.Kind)}) {
		return fmt.Errorf("%w: the job is not one of %s's", ErrDenied, name)
	}
	for _, call := range action.Calls {
		if action.Kind == RunJob && r.bars(user, call.Function) {
			return fmt.Errorf("%w: publisher_acl_blacklist keeps %s from running %s", ErrDenied, user.Recorded(), call.Function)
		}
		if !admin && !r.allows(rules, action, call) {
			return fmt.Errorf("%w: %s does not let %s run %s like this", ErrDenied, grant.Setting, name, call.Function)
		}
	}
	return nil
}

func (r *Rules) bars(user User, function string) bool {
	listed := func(list string, names ...string) bool {
		return slices.ContainsFunc(value.OneOrMany(r.Barred.At(list)), func(pattern value.Value) bool {
			return slices.ContainsFunc(names, func(name string) bool { return keys.Matches(value.Str(pattern), name) })
		})
	}
	module, _, _ := strings.Cut(function, ".")
	return listed("users", user.Recorded()) || listed("modules", function, module)
}

func (r *Rules) allows(rules []value.Value, action Action, call job.Call) bool {
	if action.Kind != RunJob && action.Kind != Upload {
		return allowsRunner(rules, action.Kind, call)
	}
	// Several rules may each cover some of the minions.
	left := slices.Clone(action.Minions)
	for _, rule := range rules {
		byTarget, limited := rule.(*value.Dict)
		if !limited && allowsCall(rule, call) {
			return true
		}
		for target, functions := range byTarget.All() {
			if strings.HasPrefix(value.Str(target), "@") || !allowsCall(functions, call) {
				continue
			}
			covered, _ := r.Resolve(value.Str(target)) // A malformed target covers nothing.
			left = slices.DeleteFunc(left, func(minion string) bool {
				_, found := slices.BinarySearch(covered, minion)
				return found
			})
			if len(left) == 0 {
				return true
			}
		}
	}
	return false
}

// allowsRunner reads "@runner", "@jobs" and {"@runner": [functions]}, and the same for "@wheel".
func allowsRunner(rules []value.Value, kind Kind, call job.Call) bool {
	module, name, _ := strings.Cut(call.Function, ".")
	return slices.ContainsFunc(rules, func(rule value.Value) bool {
		if scoped, ok := rule.(*value.Dict); ok {
			inModule := job.Call{Function: name, Args: call.Args, Kwargs: call.Kwargs}
			return allowsCall(scoped.At(string(kind)), call) || allowsCall(scoped.At(string(kind)+"s"), call) ||
				allowsCall(scoped.At("@"+module), inModule)
		}
		text, _ := rule.(string)
		return text == string(kind) || text == string(kind)+"s" || text == "@"+module
	})
}

// allowsCall reads a pattern for functions, {pattern: {args: [...], kwargs: {...}}}, or a list of those.
func allowsCall(rule value.Value, call job.Call) bool {
	switch rule := rule.(type) {
	case string:
		return keys.MatchesRegex(rule, call.Function)
	case *value.Dict:
		for pattern, limits := range rule.All() {
			if keys.MatchesRegex(value.Str(pattern), call.Function) &&
				slices.ContainsFunc(value.OneOrMany(limits), func(limit value.Value) bool { return fits(limit, call) }) {
				return true
			}
		}
	case *value.List:
		return slices.ContainsFunc(rule.Items, func(item value.Value) bool { return allowsCall(item, call) })
	}
	return false
}

// fits reports whether each argument that a limit names is given, and matches. A null pattern matches anything.
func fits(limit value.Value, call job.Call) bool {
	limits, ok := limit.(*value.Dict)
	matches := func(pattern, arg value.Value) bool {
		return pattern == nil || keys.MatchesRegex(value.Str(pattern), value.Str(arg))
	}
	for i, pattern := range value.OneOrMany(limits.At("args")) {
		ok = ok && i < len(call.Args) && matches(pattern, call.Args[i])
	}
	keywords, _ := limits.At("kwargs").(*value.Dict)
	for name, pattern := range keywords.All() {
		arg, given := call.Kwargs.Lookup(name)
		ok = ok && given && matches(pattern, arg)
	}
	return ok
}
