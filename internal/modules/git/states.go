package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Layout is the options of a new repository.
type Layout struct {
	// Template is a folder to fill the repository from.
	Template string `salt:"template"`
	// SeparateGitDir is where to keep the repository, apart from its files.
	SeparateGitDir string `salt:"separate_git_dir"`
	// Shared is as for `git init --shared`. A number is an octal mode.
	Shared string `salt:"shared"`
}

func (l Layout) options(bare bool) []string {
	shared := strings.ToLower(l.Shared)
	if len(shared) == 3 && strings.Trim(shared, "01234567") == "" {
		shared = "0" + shared
	}
	var options []string
	for _, option := range []string{"--template=" + l.Template, "--separate-git-dir=" + l.SeparateGitDir, "--shared=" + shared} {
		if !strings.HasSuffix(option, "=") {
			options = append(options, option)
		}
	}
	if bare {
		options = append(options, "--bare")
	}
	return options
}

// Present ensures that a folder is a repository.
type Present struct {
	// Name is the folder.
	Name string `salt:"name,required"`
	// Force deletes what is in a folder that is not a repository.
	Force bool `salt:"force"`
	// Bare makes a repository with no files checked out.
	Bare bool `salt:"bare" default:"true"`
	Layout
	Runner
}

// Plan implements call.State.
func (a Present) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	local := a.in(env, a.Name)
	if local.exists(a.Bare) {
		return call.Unchanged("")
	}
	occupied, err := local.vacancy(a.Force, "force would delete what is in it")
	if err != nil {
		return call.Plan{}, err
	}
	changes := value.DictOf("new", a.Name)
	if occupied {
		changes.Set("forced init", true)
	}
	return call.Action{
		Would: "New repository would be created", Did: "Initialized repository in " + a.Name, Changes: changes, Predicted: true,
		Do: func(ctx context.Context) error {
			if occupied {
				if err := local.empty(); err != nil {
					return err
				}
			}
			return local.outside(ctx, append([]string{"init"}, a.options(a.Bare)...)...)
		},
	}.Plan()
}

// Cloned ensures that a folder is a clone, and never updates it.
type Cloned struct {
	Checkout
	// Branch is the branch to have checked out.
	Branch string `salt:"branch,literal"`
}

// Plan implements call.State.
func (a Cloned) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	address, err := a.address(a.Name)
	if err := errors.Join(err, call.Operands(a.Branch)); err != nil {
		return call.Plan{}, err
	}
	local := a.in(env, a.Target)
	if !local.exists(false) {
		if _, err := local.vacancy(false, "it cannot be cloned into"); err != nil {
			return call.Plan{}, err
		}
		var options []string
		if a.Branch != "" {
			options = []string{"--branch", a.Branch}
		}
		return call.Action{
			Would: redact(a.Name) + " would be cloned to " + a.Target, Did: redact(a.Name) + " cloned to " + a.Target,
			Changes: value.DictOf("new", a.arrow()), Predicted: true,
			Do: func(ctx context.Context) error { return local.clone(ctx, address, options...) },
		}.Plan()
	}
	branch, err := local.branch(ctx)
	if err != nil || a.Branch == "" || a.Branch == branch {
		return call.Plan{Comment: "Repository already exists at " + a.Target}, err
	}
	return call.Action{
		Would: "Branch would be changed to '" + a.Branch + "'", Did: "Branch changed to '" + a.Branch + "'",
		Changes: value.DictOf("branch", move(cmp.Or(branch, "HEAD"), a.Branch)), Predicted: true,
		Do: func(ctx context.Context) error { return local.do(ctx, "checkout", a.Branch, "--") },
	}.Plan()
}

// Detached ensures that a clone has a revision checked out, on no branch.
type Detached struct {
	Tracking
	// Rev is a branch, tag or commit of the remote.
	Rev string `salt:"rev,required"`
	// FetchRemote, if false, uses only what the clone has.
	FetchRemote bool `salt:"fetch_remote" default:"true"`
	// HardReset drops local edits.
	HardReset bool `salt:"hard_reset"`
}

// find returns the revision's commit among the refs of the clone, or "".
func (a Detached) find(ctx context.Context, local repo) (string, error) {
	have, err := local.localRefs(ctx)
	if commit := cmp.Or(have["refs/remotes/"+a.Remote+"/"+a.Rev], have.tag(a.Rev)); commit != "" || err != nil || !isHash(a.Rev) {
		return commit, err
	}
	return local.commit(ctx, a.Rev)
}

// Plan implements call.State.
func (a Detached) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	address, err := a.address(a.Name)
	if err := errors.Join(err, call.Operands(a.Rev, a.Remote)); err != nil {
		return call.Plan{}, err
	}
	local := a.in(env, a.Target)
	if !local.exists(false) {
		return a.planClone(local, address)
	}
	head, headErr := local.commit(ctx, "HEAD")
	dirty, dirtyErr := local.isDirty(ctx)
	submodulesRight, submodulesErr := a.submodulesAreRight(ctx, local)
	wanted, err := a.find(ctx, local)
	if err := cmp.Or(headErr, dirtyErr, submodulesErr, err); err != nil {
		return call.Plan{}, err
	}
	hasCommit := isHash(a.Rev) && strings.HasPrefix(wanted, strings.ToLower(a.Rev))
	fetching := a.FetchRemote && !hasCommit
	if fetching {
		remote, err := local.remoteRefs(ctx, address)
		if err != nil {
			return call.Plan{}, err
		}
		wanted = cmp.Or(remote["refs/heads/"+a.Rev], remote.tag(a.Rev), remote[a.Rev])
	}
	if wanted == head && head != "" && submodulesRight && (!dirty || !a.HardReset) {
		return call.Unchanged("Already checked out at correct revision")
	}
	return a.plan(local, head, &value.Dict{}, func(ctx context.Context) error {
		if a.HardReset && dirty {
			if err := local.do(ctx, "reset", "--hard", "HEAD"); err != nil {
				return err
			}
		}
		if !fetching {
			return nil
		} else if err := local.setRemote(ctx, a.Remote, address); err != nil {
			return err
		}
		return local.do(ctx, "fetch", "--", a.Remote, "+refs/heads/*:refs/remotes/"+a.Remote+"/*", "+refs/tags/*:refs/tags/*")
	}), nil
}

func (a Detached) planClone(local repo, address string) (call.Plan, error) {
	occupied, err := local.vacancy(a.ForceClone, forceCloneHint)
	if err != nil {
		return call.Plan{}, err
	}
	changes := &value.Dict{}
	return a.plan(local, "", changes, func(ctx context.Context) error {
		if occupied {
			// Nothing is deleted for a remote that does not answer.
			if _, err := local.remoteRefs(ctx, address); err != nil {
				return err
			} else if err := local.empty(); err != nil {
				return err
			}
			changes.Set("forced clone", true)
		}
		return local.clone(ctx, address, "--origin", a.Remote)
	}), nil
}

// plan checks the revision out, once prepare has brought it.
func (a Detached) plan(local repo, head string, changes *value.Dict, prepare func(context.Context) error) call.Plan {
	return call.Plan{
		Comment: "Revision " + a.Rev + " would be checked out at " + a.Target,
		Apply: func(ctx context.Context) (call.Report, error) {
			report := call.Report{Changes: changes}
			if err := prepare(ctx); err != nil {
				return report, err
			}
			commit, err := a.find(ctx, local)
			if commit == "" {
				return report, cmp.Or(err, fmt.Errorf("revision '%s' does not exist", a.Rev))
			}
			args := []string{"checkout", "--detach"}
			if a.ForceCheckout {
				args = append(args, "--force")
			}
			if err = local.do(ctx, append(args, commit)...); err != nil {
				return report, err
			} else if a.Submodules {
				err = local.updateSubmodules(ctx)
			}
			report.Comment = "Commit ID " + commit + " was checked out at " + a.Target
			return report, errors.Join(err, noteMove(ctx, local, changes, "HEAD", head))
		},
	}
}
