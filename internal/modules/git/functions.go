package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/grains"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the git module.
func Register(r *call.Registry) {
	call.AddState[Latest](r, "git.latest")
	call.AddState[Present](r, "git.present")
	call.AddState[Cloned](r, "git.cloned")
	call.AddState[Detached](r, "git.detached")
	call.AddState[ConfigSet](r, "git.config_set")
	call.AddState[ConfigUnset](r, "git.config_unset")
	call.AddFunction[ConfigSet](r, "git.config_set")
	call.AddFunction[ConfigUnset](r, "git.config_unset")
	call.AddFunction[Clone](r, "git.clone")
	call.AddFunction[Init](r, "git.init")
	call.AddFunction[Switch](r, "git.checkout")
	call.AddFunction[Add](r, "git.add", "git.rm")
	call.AddFunction[Commit](r, "git.commit")
	call.AddFunction[Push](r, "git.push")
	call.AddFunction[Plain](r, "git.pull", "git.reset")
	call.AddFunction[OnRevision](r, "git.merge")
	call.AddFunction[Fetch](r, "git.fetch")
	call.AddFunction[SetRemote](r, "git.remote_set")
	call.AddFunction[Named](r, "git.branch", "git.submodule", "git.stash")
	call.AddQuery[Diff](r, "git.diff")
	call.AddQuery[OnRevision](r, "git.rev_parse")
	call.AddQuery[ConfigGet](r, "git.config_get")
	call.AddQuery[ConfigSearch](r, "git.config_get_regexp", "git.config_get_regex")
	call.AddQuery[Revision](r, "git.revision", "git.describe")
	call.AddQuery[CurrentBranch](r, "git.current_branch")
	call.AddQuery[ListRefs](r, "git.list_branches", "git.list_tags")
	call.AddQuery[Remotes](r, "git.remotes")
	call.AddQuery[RemoteRefs](r, "git.remote_refs")
	call.AddQuery[Status](r, "git.status")
	call.AddQuery[Version](r, "git.version")
}

func isFolder(path string) bool { return safefile.Stat(path).IsDir() }

// Words is a list of arguments, or a text that is split as a shell would split it.
type Words []string

// Bind implements bind.Binder.
func (w *Words) Bind(arg value.Value) (err error) {
	if text, ok := arg.(string); ok {
		*w, err = shellquote.Split(text)
		return err
	}
	return (*bind.CommaList)(w).Bind(arg)
}

// Folder is the first argument of most functions here.
type Folder struct {
	// Cwd is the repository's folder.
	Cwd string `salt:"cwd,required"`
	Access
	_ bind.Ignored `salt:"ignore_retcode,keyword"`
}

// Options are passed on to git.
type Options struct {
	// Opts are for git's command.
	Opts Words `salt:"opts"`
	// GitOpts go before the command.
	GitOpts Words `salt:"git_opts"`
}

// command returns the arguments for the git command that the function is named after, without empty operands.
func (o Options) command(env *call.Env, operands ...string) []string {
	verb := strings.ReplaceAll(strings.TrimPrefix(env.Function, "git."), "_", "-")
	return slices.Concat(o.GitOpts, Words{verb}, o.Opts, slices.DeleteFunc(operands, func(text string) bool { return text == "" }))
}

// Plain runs the git command of the same name, and returns its output.
type Plain struct {
	Folder
	Options
}

// Run implements call.Function.
func (a Plain) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.with(ctx, env)
}

func (a Plain) with(ctx context.Context, env *call.Env, operands ...string) (value.Value, error) {
	return a.in(env, a.Cwd).run(ctx, a.command(env, operands...)...)
}

// OnRevision runs the git command of the same name on a revision, and returns its output.
type OnRevision struct {
	Folder
	// Rev is the revision.
	Rev string `salt:"rev"`
	Options
}

// Run implements call.Function.
func (a OnRevision) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	// Trees ask rev_parse for such as --show-toplevel in place of a revision.
	if err := call.Operands(a.Rev); err != nil && env.Function != "git.rev_parse" {
		return nil, err
	}
	return Plain{a.Folder, a.Options}.with(ctx, env, a.Rev)
}

// Switch checks a revision out.
type Switch struct {
	Folder
	// Rev is the revision.
	Rev string `salt:"rev"`
	// Force drops local edits.
	Force bool `salt:"force"`
	Options
}

// Run implements call.Function.
func (a Switch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	// A lone dash is the previous branch.
	if err := call.Operands(a.Rev); err != nil && a.Rev != "-" {
		return nil, err
	}
	if a.Force {
		a.Opts = append(Words{"--force"}, a.Opts...)
	}
	args := a.command(env, a.Rev)
	output, err := a.in(env, a.Cwd).exec(ctx, args...)
	if err == nil && output.Code != 0 {
		err = failure(args, output)
	}
	return strings.TrimSpace(output.Stderr + output.Stdout), err
}

// Add adds a file to the index or, as git.rm, removes it.
type Add struct {
	Folder
	// Filename is the file.
	Filename string `salt:"filename,required"`
	Options
}

// Run implements call.Function.
func (a Add) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if env.Function == "git.add" {
		a.Opts = append(a.Opts, "--verbose")
	}
	return Plain{a.Folder, a.Options}.with(ctx, env, "--", a.Filename)
}

// Commit records what is in the index.
type Commit struct {
	Folder
	// Message describes the commit.
	Message string `salt:"message,required"`
	Options
	// Filename commits that file alone.
	Filename string `salt:"filename,keyword"`
}

// Run implements call.Function.
func (a Commit) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Plain{a.Folder, a.Options}.with(ctx, env, "--message="+a.Message, "--", a.Filename)
}

// Push sends commits to a remote.
type Push struct {
	Folder
	// Remote is the remote's name.
	Remote string `salt:"remote"`
	// Ref is what to push.
	Ref string `salt:"ref"`
	Options
}

// Run implements call.Function.
func (a Push) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Plain{a.Folder, a.Options}.with(ctx, env, "--", a.Remote, a.Ref)
}

// Clone clones a repository into a folder.
type Clone struct {
	Folder
	// URL is the remote's address.
	URL string `salt:"url,required"`
	// Name puts the clone in a folder of that name within cwd.
	Name string `salt:"name"`
	Options
}

// Run implements call.Function.
func (a Clone) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	address, err := a.address(a.URL)
	if err != nil {
		return nil, err
	}
	return true, a.in(env, filepath.Join(a.Cwd, a.Name)).outside(ctx, a.command(env, "--", address)...)
}

// Init makes a repository.
type Init struct {
	Folder
	// Bare makes one with no files checked out.
	Bare bool `salt:"bare"`
	Layout
	Options
}

// Run implements call.Function.
func (a Init) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.in(env, "").run(ctx, a.command(env, append(a.options(a.Bare), "--", a.Cwd)...)...)
}

// Revision returns the hash of a revision or, as git.describe, its nearest tag.
type Revision struct {
	Folder
	// Rev is the revision.
	Rev string `salt:"rev" default:"HEAD"`
	// Short abbreviates the hash.
	Short bool `salt:"short"`
}

// Run implements call.Function.
func (a Revision) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if err := call.Operands(a.Rev); err != nil {
		return nil, err
	}
	args := []string{"rev-parse"}
	if env.Function == "git.describe" {
		args = []string{"describe", "--always"}
	} else if a.Short {
		args = append(args, "--short")
	}
	return a.in(env, a.Cwd).run(ctx, append(args, a.Rev)...)
}

// CurrentBranch returns the branch that is checked out, or "HEAD".
type CurrentBranch struct{ Folder }

// Run implements call.Function.
func (a CurrentBranch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	branch, err := a.in(env, a.Cwd).branch(ctx)
	return cmp.Or(branch, "HEAD"), err
}

// ListRefs lists the branches, or the tags.
type ListRefs struct {
	Folder
	// Remote lists the remotes' branches in place of the local ones.
	Remote bool `salt:"remote"`
}

// Run implements call.Function.
func (a ListRefs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	prefix := "refs/heads/"
	if env.Function == "git.list_tags" {
		prefix = "refs/tags/"
	} else if a.Remote {
		prefix = "refs/remotes/"
	}
	listing, err := a.in(env, a.Cwd).run(ctx, "for-each-ref", "--format=%(refname:short)", prefix)
	return value.ListOf(linefile.Split(listing)), err
}

// Remotes returns each remote's addresses for fetch and push.
type Remotes struct {
	Folder
	// RedactAuth hides credentials.
	RedactAuth bool `salt:"redact_auth,keyword" default:"true"`
}

// Run implements call.Function.
func (a Remotes) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	listing, err := a.in(env, a.Cwd).run(ctx, "remote", "--verbose")
	remotes := &value.Dict{}
	for _, line := range linefile.Split(listing) {
		name, rest, _ := strings.Cut(line, "\t")
		if at := strings.LastIndex(rest, " ("); at > 0 {
			address := rest[:at]
			if a.RedactAuth {
				address = redact(address)
			}
			use, _, _ := strings.Cut(rest[at+2:], ")")
			value.MergeInto(remotes, value.DictOf(name, value.DictOf(use, address)), false)
		}
	}
	return remotes, err
}

// RemoteRefs returns the hash of each ref of a remote.
type RemoteRefs struct {
	// URL is the remote's address.
	URL string `salt:"url,required"`
	// Heads keeps to branches.
	Heads bool `salt:"heads"`
	// Tags keeps to tags.
	Tags bool `salt:"tags"`
	Access
}

// Run implements call.Function.
func (a RemoteRefs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	address, err := a.address(a.URL)
	if err != nil {
		return nil, err
	}
	found, err := a.in(env, "").remoteRefs(ctx, address)
	listed := &value.Dict{}
	for _, ref := range slices.Sorted(maps.Keys(found)) {
		if !a.Heads && !a.Tags || a.Heads && covers("refs/heads/*", ref) || a.Tags && covers("refs/tags/*", ref) {
			listed.Set(ref, found[ref])
		}
	}
	return listed, err
}

// Status lists the files that are modified, new, deleted or untracked.
type Status struct{ Folder }

// Run implements call.Function.
func (a Status) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	listing, err := a.in(env, a.Cwd).run(ctx, "status", "-z", "--porcelain", "--no-renames")
	names := map[string]string{"M": "modified", "A": "new", "D": "deleted", "??": "untracked"}
	files := &value.Dict{}
	for entry := range strings.SplitSeq(listing, "\x00") {
		if len(entry) > 3 {
			code := strings.TrimSpace(entry[:2])
			kind := cmp.Or(names[code], code)
			files.Set(kind, value.NewList(append(value.OneOrMany(files.At(kind)), entry[3:])...))
		}
	}
	return files, err
}

// Version returns git's version.
type Version struct {
	// Versioninfo returns it as a list of its parts.
	Versioninfo bool `salt:"versioninfo"`
}

// Run implements call.Function.
func (a Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	said, err := env.Tool(ctx, "git", "--version")
	var version string
	if _, problem := fmt.Sscanf(said, "git version %s", &version); problem != nil || !a.Versioninfo {
		return version, errors.Join(err, problem)
	}
	return value.NewList(grains.VersionParts(version)...), nil
}
