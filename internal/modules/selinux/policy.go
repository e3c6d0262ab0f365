package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// ContextAbsent ensures that the policy has no rule for some files.
type ContextAbsent struct {
	// Name is a regular expression for the paths.
	Name string `salt:"name,required"`
	// FileType is one of semanage's letters: `a` for all, `f`, `d`, `c`, `b`, `s`, `l` or `p`.
	FileType string `salt:"filetype" default:"a"`
	// Type is the SELinux type.
	Type string `salt:"sel_type"`
	// User is the SELinux user.
	User string `salt:"sel_user"`
	// Level is the MLS range.
	Level string `salt:"sel_level"`
}

func (a ContextAbsent) fileType() string {
	return map[string]string{
		"a": "all files", "f": "regular file", "d": "directory", "c": "character device", "b": "block device", "s": "socket", "l": "symbolic link", "p": "named pipe",
	}[a.FileType]
}

// label is a context: user, role, type and level.
type label [4]string

func (l label) describe() *value.Dict {
	return value.DictOf("sel_user", l[0], "sel_role", l[1], "sel_type", l[2], "sel_level", l[3])
}

func parseLabel(text string) (parsed label) {
	copy(parsed[:], strings.SplitN(strings.TrimSpace(text), ":", len(parsed)))
	return parsed
}

// find returns the rule's label, or nil.
func (a ContextAbsent) find(ctx context.Context, env *call.Env) (found *label, err error) {
	if a.fileType() == "" {
		return nil, fmt.Errorf("filetype cannot be %q", a.FileType)
	}
	if err := call.Operands(a.Name); err != nil {
		return nil, err
	}
	text, err := listing(ctx, env, "semanage", "fcontext", "--list")
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, a.Name+" "); ok {
			if rest, ok = strings.CutPrefix(strings.TrimSpace(rest), a.fileType()); ok {
				found = new(parseLabel(strings.Replace(rest, "<<None>>", "::<<none>>", 1)))
			}
		}
	}
	return found, err
}

func (a ContextAbsent) matches(held *label) bool {
	return held != nil && *held == label{cmp.Or(a.User, held[0]), held[1], cmp.Or(a.Type, held[2]), cmp.Or(a.Level, held[3])}
}

func (a ContextAbsent) already(state string) (call.Plan, error) {
	return call.Unchanged(
		fmt.Sprintf(
			`SELinux policy for "%s" already %s with specified filetype "%s" and sel_type "%s".`,
			a.Name,
			state,
			a.fileType(),
			cmp.Or(a.Type, "None"),
		),
	)
}

// Plan implements call.State.
func (a ContextAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	held, err := a.find(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if !a.matches(held) {
		return a.already("absent")
	}
	return call.Foreseen("", "", value.DictOf("old", value.DictOf(a.Name, held.describe()), "new", &value.Dict{}),
		env.Tools([]string{"semanage", "fcontext", "--delete", "--ftype=" + a.FileType, a.Name}))
}

// ContextPresent ensures that the policy gives some files a type. It does not relabel them.
type ContextPresent struct{ ContextAbsent }

func withOptions(args []string, pairs ...string) []string {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			args = append(args, pair[0]+"="+pair[1])
		}
	}
	return args
}

// Plan implements call.State.
func (a ContextPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Type == "" {
		return call.Plan{}, errNoType
	}
	held, err := a.find(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if a.matches(held) {
		return a.already("present")
	}
	verb, old, now := "--add", &value.Dict{}, value.DictOf("filetype", a.fileType(), "sel_type", a.Type)
	if held != nil {
		verb, old, now = "--modify", value.DictOf(a.Name, value.DictOf("sel_type", held[2])), value.DictOf("sel_type", a.Type)
	}
	args := withOptions([]string{"semanage", "fcontext", verb}, "--ftype", a.FileType, "--type", a.Type, "--seuser", a.User, "--range", a.Level)
	return call.Foreseen("", "", value.DictOf("old", old, "new", value.DictOf(a.Name, now)), env.Tools(append(args, a.Name)))
}

// ContextApplied ensures that files have the labels that the policy gives them.
type ContextApplied struct {
	// Name is the path.
	Name string `salt:"name,required"`
	// Recursive takes in all that is below it.
	Recursive bool `salt:"recursive"`
}

// Plan implements call.State.
func (a ContextApplied) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if !strings.HasPrefix(a.Name, "/") {
		return call.Plan{}, fmt.Errorf("%s is not an absolute path", a.Name)
	}
	if !safefile.Lstat(a.Name).Exists() {
		return call.Blocked(fmt.Errorf("%s does not exist", a.Name))
	}
	options := []string{"-v", a.Name}
	if a.Recursive {
		options = append([]string{"-R"}, options...)
	}
	text, err := env.Tool(ctx, append([]string{"restorecon", "-n"}, options...)...)
	if err != nil {
		return call.CannotLook(err)
	}
	changes := &value.Dict{}
	for _, match := range regexp.MustCompile(`(?m)^(?:Would relabel|\S*restorecon reset) (.+) (?:from|context) (\S+?)(?: to |->)(\S+)$`).FindAllStringSubmatch(text, -1) {
		old, now := parseLabel(match[2]).describe(), parseLabel(match[3]).describe()
		for _, part := range old.Names() {
			if old.At(part) == now.At(part) {
				old.Delete(part)
				now.Delete(part)
			}
		}
		changes.Set(match[1], value.DictOf("old", old, "new", now))
	}
	if changes.Len() == 0 {
		return call.Unchanged(`SElinux policies are already applied for filespec "` + a.Name + `"`)
	}
	return call.Pending("", "", changes, env.Tools(append([]string{"restorecon", "-F"}, options...)))
}

// Run implements call.Function.
func (a ContextApplied) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	plan, err := a.Plan(ctx, env)
	if err != nil {
		return nil, err
	}
	report, err := call.Execute(ctx, plan)
	return value.DictOf("retcode", 0, "changes", report.Changes), err
}

// PortAbsent ensures that the policy has no rule for a port.
type PortAbsent struct {
	// Name is such as `tcp/8080` or `udp/5000-5010`, unless `protocol` and `port` are given.
	Name string `salt:"name,required"`
	// Type is the SELinux type.
	Type string `salt:"sel_type"`
	// Protocol is such as `tcp`.
	Protocol string `salt:"protocol"`
	// Port is a port or a range.
	Port string `salt:"port"`
}

// types completes the arguments from the name, and returns the types that the port has.
func (a *PortAbsent) types(ctx context.Context, env *call.Env) (types []string, err error) {
	if a.Protocol == "" || a.Port == "" {
		a.Protocol, a.Port, _ = strings.Cut(a.Name, "/")
	}
	if a.Port == "" || a.Port[0] == '-' || strings.Trim(a.Port, "0123456789-") != "" {
		return nil, fmt.Errorf("%s must be such as tcp/8080, unless protocol and port are given", a.Name)
	}
	text, err := listing(ctx, env, "semanage", "port", "--list")
	for line := range strings.Lines(strings.ReplaceAll(text, ",", " ")) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[1] == a.Protocol && slices.Contains(fields[2:], a.Port) {
			types = append(types, fields[0])
		}
	}
	return types, err
}

func (a PortAbsent) describe(kind string) *value.Dict {
	return value.DictOf("sel_type", kind, "protocol", a.Protocol, "port", a.Port)
}

// Plan implements call.State.
func (a PortAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	types, err := a.types(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if types == nil || a.Type != "" && !slices.Contains(types, a.Type) {
		return call.Unchanged(`SELinux policy for "` + a.Name + `" already absent`)
	}
	return call.Pending("", "", value.DictOf("old", a.describe(cmp.Or(a.Type, types[0])), "new", nil),
		env.Tools([]string{"semanage", "port", "--delete", "--proto=" + a.Protocol, a.Port}))
}

// PortPresent ensures that the policy gives a port a type.
type PortPresent struct {
	PortAbsent
	// Range is the MLS range of a new rule.
	Range string `salt:"sel_range"`
}

// Plan implements call.State.
func (a PortPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Type == "" {
		return call.Plan{}, errNoType
	}
	types, err := a.types(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	if slices.Contains(types, a.Type) {
		return call.Unchanged(`SELinux policy for "` + a.Name + `" already present`)
	}
	verb, changes := "--add", value.DictOf("old", nil, "new", a.describe(a.Type))
	if types != nil {
		verb = "--modify"
		changes.Set("old", a.describe(types[0]))
	}
	return call.Pending(
		"",
		"",
		changes,
		env.Tools(append(withOptions([]string{"semanage", "port", verb}, "--type", a.Type, "--proto", a.Protocol, "--range", a.Range), a.Port)),
	)
}

var errNoType = errors.New("the argument 'sel_type' is required")
