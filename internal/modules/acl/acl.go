// Package acl manages POSIX access control lists, with getfacl(1) and setfacl(1).
package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the acl module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "acl.present")
	call.AddState[Absent](r, "acl.absent")
	call.AddState[ListPresent](r, "acl.list_present")
	call.AddState[ListAbsent](r, "acl.list_absent")
	call.AddFunction[Modify](r, "acl.modfacl")
	call.AddFunction[Delete](r, "acl.delfacl")
	call.AddFunction[Wipe](r, "acl.wipefacls")
}

// Entry is whom an entry of a list is for.
type Entry struct {
	// Type is user, group, other or mask. `default:` or `d:` before it means the list that new files inherit.
	Type string `salt:"acl_type,required"`
	// Who is the user or the group. The default is the file's own.
	Who string `salt:"acl_name,literal"`
}

// key spells the entry as `getfacl --numeric` does, up to its permissions.
func (e Entry) key(ctx context.Context, env *call.Env) (string, error) {
	scope, kind, isDefault := strings.Cut(e.Type, ":")
	if !isDefault {
		kind = scope
	}
	kinds := []string{"user", "group", "other", "mask"}
	at := slices.IndexFunc(kinds, func(name string) bool { return kind == name || kind == name[:1] })
	if at < 0 || isDefault && scope != "d" && scope != "default" {
		return "", fmt.Errorf("acl_type %q is not user, group, other or mask", e.Type)
	}
	id := e.Who
	if _, notNumber := strconv.Atoi(id); id != "" && notNumber != nil {
		user, userErr := env.Accounts().User(ctx, id)
		group, groupErr := env.Accounts().Group(ctx, id)
		switch {
		case kinds[at] == "user" && userErr == nil:
			id = strconv.Itoa(user.UID)
		case kinds[at] == "group" && groupErr == nil:
			id = strconv.Itoa(group.GID)
		case strings.ContainsAny(id, ",:\n"):
			return "", fmt.Errorf("acl_name %q is not a name", id)
		}
	}
	if isDefault {
		return "default:" + kinds[at] + ":" + id + ":", nil
	}
	return kinds[at] + ":" + id + ":", nil
}

// tool runs getfacl or setfacl on paths. It follows a link only where one is named, and is not planted.
func tool(ctx context.Context, env *call.Env, recurse bool, paths []string, args ...string) (string, error) {
	if len(paths) == 0 {
		return "", errors.New("name at least one file")
	}
	for _, path := range paths {
		if err := safefile.Check(path); err != nil {
			return "", err
		}
	}
	if recurse {
		args = append(args, "--recursive")
	}
	return env.Tool(ctx, slices.Concat(args, []string{"--"}, paths)...)
}

// Subject is the arguments of both states.
type Subject struct {
	// Name is the file or folder.
	Name string `salt:"name,required"`
	Entry
	// Perms are letters such as `rwx`. `X` is execute for folders and for files that have it already.
	Perms string `salt:"perms,literal"`
	// Recurse includes everything below a folder.
	Recurse bool `salt:"recurse"`
}

// held returns the entry's permissions on each file that can have it, with "" where it is missing.
func (s Subject) held(ctx context.Context, env *call.Env, key string) ([]string, error) {
	if !safefile.Stat(s.Name).Exists() || env.Which("getfacl") == "" {
		return []string{""}, nil
	}
	listing, err := tool(ctx, env, s.Recurse, []string{s.Name}, "getfacl", "--absolute-names", "--numeric", "--no-effective")
	var held []string
	for block := range strings.SplitSeq(strings.TrimSpace(listing), "\n\n") {
		lines := linefile.Split(block)
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, key) }); at >= 0 {
			held = append(held, lines[at][len(key):])
		} else if len(held) == 0 || !strings.HasPrefix(key, "default:") || isFolder(lines[0]) {
			held = append(held, "")
		}
	}
	return held, err
}

// isFolder reads a "# file:" line, in which getfacl writes odd bytes as octal escapes.
func isFolder(heading string) bool {
	path := strings.TrimPrefix(heading, "# file: ")
	unquoted, _ := strconv.Unquote(`"` + strings.ReplaceAll(path, `"`, `\"`) + `"`)
	return safefile.Stat(cmp.Or(unquoted, path)).IsDir()
}

// Present ensures that a file's list has an entry.
type Present struct {
	Subject
	// Force first removes every other entry, when this one has to change.
	Force bool `salt:"force"`
}

func (a Present) isMet(held string) bool {
	wanted := a.Perms
	if digit, err := strconv.Atoi(wanted); err == nil && digit >= 0 && digit < 8 {
		wanted = []string{"", "x", "w", "wx", "r", "rx", "rw", "rwx"}[digit]
	}
	for _, letter := range "rwx" {
		if strings.ContainsRune(held, letter) != strings.ContainsRune(wanted, letter) && (letter != 'x' || !strings.Contains(wanted, "X")) {
			return false
		}
	}
	return held != ""
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	key, err := a.key(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	held, err := a.held(ctx, env, key)
	if err != nil || !slices.ContainsFunc(held, func(each string) bool { return !a.isMet(each) }) {
		return call.Plan{Comment: "Permissions are in the desired state"}, err
	}
	describe := func(perms string) *value.Dict {
		return value.DictOf("acl_name", a.Who, "acl_type", a.Type, "perms", perms)
	}
	changes := value.DictOf("new", describe(a.Perms))
	if held[0] != "" {
		changes.Set("old", describe(held[0]))
	}
	paths := Paths{[]value.Value{a.Name}, a.Recurse}
	return call.Action{
		Would:     "Permissions will be applied for " + a.Who + ": " + a.Perms,
		Did:       "Applied permissions for " + a.Who,
		Changes:   changes,
		Predicted: true,
		Do: func(ctx context.Context) error {
			if a.Force {
				if _, err := (Wipe{paths}).Run(ctx, env); err != nil {
					return err
				}
			}
			_, err := Modify{a.Entry, a.Perms, paths}.Run(ctx, env)
			return err
		},
	}.Plan()
}

// Absent ensures that a file's list does not have an entry.
type Absent struct{ Subject }

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	key, err := a.key(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	held, err := a.held(ctx, env, key)
	if err != nil || strings.Join(held, "") == "" {
		return call.Plan{Comment: "Permissions are in the desired state"}, err
	}
	return call.Action{
		Would: "Permissions will be removed for " + a.Who, Did: "Removed permissions for " + a.Who,
		Changes: value.DictOf("old", value.DictOf("acl_name", a.Who, "acl_type", a.Type)),
		Do: func(ctx context.Context) error {
			_, err := Delete{a.Entry, Paths{[]value.Value{a.Name}, a.Recurse}}.Run(ctx, env)
			return err
		},
	}.Plan()
}

// Paths is the files that a function changes.
type Paths struct {
	// Files are their paths.
	Files []value.Value `salt:"args,rest"`
	// Recursive includes everything below a folder.
	Recursive bool `salt:"recursive,keyword"`
}

func (p Paths) set(ctx context.Context, env *call.Env, option string) (value.Value, error) {
	var paths []string
	for _, file := range p.Files {
		paths = append(paths, value.Str(file))
	}
	_, err := tool(ctx, env, p.Recursive, paths, "setfacl", option)
	return true, err
}

// Modify adds or changes an entry.
type Modify struct {
	Entry
	// Perms are letters such as `rwx`.
	Perms string `salt:"perms,literal"`
	Paths
}

// Run implements call.Function.
func (a Modify) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	key, err := a.key(ctx, env)
	if err != nil || strings.Trim(a.Perms, "rwxX-01234567") != "" {
		return nil, cmp.Or(err, fmt.Errorf("perms %q must be letters of rwxX", a.Perms))
	}
	return a.set(ctx, env, "--modify="+key+cmp.Or(a.Perms, "-"))
}

// Delete removes an entry.
type Delete struct {
	Entry
	Paths
}

// Run implements call.Function.
func (a Delete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	key, err := a.key(ctx, env)
	if err != nil {
		return nil, err
	}
	return a.set(ctx, env, "--remove="+key)
}

// Wipe removes every extended entry.
type Wipe struct{ Paths }

// Run implements call.Function.
func (a Wipe) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.set(ctx, env, "--remove-all")
}
