package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Checkout is a remote repository and where its copy goes.
type Checkout struct {
	// Name is the remote's address.
	Name string `salt:"name,required"`
	// Target is the folder of the copy.
	Target string `salt:"target,required"`
	Access
}

func (c Checkout) arrow() string { return redact(c.Name) + " => " + c.Target }

// Tracking is the arguments that git.latest and git.detached share.
type Tracking struct {
	Checkout
	// Remote is the name of the remote.
	Remote string `salt:"remote" default:"origin"`
	// ForceClone deletes what is in a target that is not a repository.
	ForceClone bool `salt:"force_clone"`
	// ForceCheckout drops local edits that are in the way of a checkout.
	ForceCheckout bool `salt:"force_checkout"`
	// Submodules updates the submodules too.
	Submodules bool `salt:"submodules"`
}

const forceCloneHint = "force_clone would delete what is in it"

// Reset is the argument force_reset.
type Reset struct{ allowed, onlyForRemote bool }

// Bind implements bind.Binder.
func (r *Reset) Bind(arg value.Value) error {
	if _, isBool := arg.(bool); !isBool && arg != nil && arg != "remote-changes" {
		return bind.Mismatch("True, False or remote-changes", arg)
	}
	*r = Reset{value.Truthy(arg), arg == "remote-changes"}
	return nil
}

// Latest ensures that a folder is a clone that is at a revision of the remote.
type Latest struct {
	Tracking
	// Rev is a branch, tag or commit of the remote.
	Rev string `salt:"rev" default:"HEAD"`
	// Branch is the local branch to use. The default is whichever is checked out.
	Branch string `salt:"branch,literal"`
	// UpdateHead, if false, only fetches.
	UpdateHead bool `salt:"update_head" default:"true"`
	// ForceFetch accepts branches that were rewritten.
	ForceFetch bool `salt:"force_fetch"`
	// ForceReset drops local edits and commits. With `remote-changes`, edits stay until the remote moves.
	ForceReset Reset `salt:"force_reset"`
	// Bare makes a clone with no files checked out.
	Bare bool `salt:"bare"`
	// Mirror makes a bare clone of every ref.
	Mirror bool `salt:"mirror"`
	// FetchTags fetches the remote's tags.
	FetchTags bool `salt:"fetch_tags" default:"true"`
	// SyncTags deletes the local tags that the remote lacks.
	SyncTags bool `salt:"sync_tags" default:"true"`
	// Depth makes a shallow clone. Rev must be a branch or a tag.
	Depth int `salt:"depth"`
	// RefspecBranch is a glob of the branches to fetch.
	RefspecBranch string `salt:"refspec_branch" default:"*"`
	// RefspecTag is a glob of the tags to fetch.
	RefspecTag string `salt:"refspec_tag" default:"*"`
}

// goal is what Rev stands for on the remote.
type goal struct {
	// commit may be abbreviated, and is empty if the remote is.
	commit string
	// ref is the full name of the branch or tag, if Rev is one.
	ref string
}

func (g goal) isBranch() bool { return strings.HasPrefix(g.ref, "refs/heads/") }

func (a Latest) resolve(remote refs) (goal, error) {
	var found goal
	switch branch := "refs/heads/" + a.Rev; {
	case a.Rev == "HEAD":
		found.commit = remote["HEAD"]
	case remote[branch] != "":
		return goal{remote[branch], branch}, nil
	case remote.tag(a.Rev) != "":
		return goal{remote.tag(a.Rev), "refs/tags/" + a.Rev}, nil
	case isHash(a.Rev):
		found.commit = strings.ToLower(a.Rev)
	default:
		return found, fmt.Errorf("no revision matching '%s' exists in the remote repository", a.Rev)
	}
	if a.Depth > 0 {
		return found, errors.New("with depth, rev must be a branch or a tag")
	}
	return found, nil
}

// Plan implements call.State.
func (a Latest) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	address, err := a.address(a.Name)
	if err := errors.Join(err, call.Operands(a.Rev, a.Branch, a.Remote)); err != nil {
		return call.Plan{}, err
	} else if a.Bare = a.Bare || a.Mirror; a.Bare && a.Rev != "HEAD" {
		return call.Plan{}, errors.New("rev cannot be given with bare or mirror")
	}
	local := a.in(env, a.Target)
	if !local.exists(a.Bare) {
		return a.planClone(ctx, local, address)
	}
	remote, err := local.remoteRefs(ctx, address)
	if err != nil {
		return call.Plan{}, err
	} else if a.Bare {
		return a.planBare(ctx, local, address, remote)
	}
	wanted, err := a.resolve(remote)
	if err != nil {
		return call.Plan{}, err
	}
	return (&update{Latest: a, local: local, url: address, goal: wanted}).plan(ctx, remote)
}

func (a Latest) planClone(ctx context.Context, local repo, address string) (call.Plan, error) {
	occupied, err := local.vacancy(a.ForceClone, forceCloneHint)
	if err != nil {
		return call.Plan{}, err
	}
	// An earlier state may yet bring git, the user or the key, so only Apply minds an unreachable remote.
	remote, unreachable := a.in(local.env, "").remoteRefs(ctx, address)
	wanted, err := a.resolve(remote)
	if err != nil && unreachable == nil {
		return call.Plan{}, err
	}
	changes := value.DictOf("new", a.arrow())
	if occupied {
		changes.Set("forced clone", true)
	}
	return call.Plan{
		Comment: "Repository " + redact(a.Name) + " would be cloned to " + a.Target, Changes: changes,
		Apply: func(ctx context.Context) (call.Report, error) {
			if unreachable != nil {
				return call.Report{}, unreachable
			} else if occupied {
				if err := local.empty(); err != nil {
					return call.Report{}, err
				}
			}
			if err := local.clone(ctx, address, a.cloneOptions()...); err != nil {
				return call.Report{}, err
			}
			report := call.Report{Comment: redact(a.Name) + " cloned to " + a.Target, Changes: changes.Copy()}
			if !a.Bare && wanted.commit != "" {
				if err := a.settleClone(ctx, local, wanted); err != nil {
					return report, err
				}
			}
			return report, noteMove(ctx, local, report.Changes, "revision", "")
		},
	}, nil
}

// noteMove adds to changes where HEAD has gone, if it has moved.
func noteMove(ctx context.Context, local repo, changes *value.Dict, key, before string) error {
	after, err := local.commit(ctx, "HEAD")
	if err == nil && after != before {
		changes.Set(key, move(before, after))
	}
	return err
}

func move(before, after string) *value.Dict {
	return value.DictOf("old", nullable(before), "new", nullable(after))
}

func (a Latest) cloneOptions() []string {
	var options []string
	if a.Mirror {
		options = append(options, "--mirror")
	} else if a.Bare {
		options = append(options, "--bare")
	}
	if a.Remote != "origin" {
		options = append(options, "--origin", a.Remote)
	}
	if a.Depth > 0 {
		options = append(options, "--depth", strconv.Itoa(a.Depth), "--branch", a.Rev)
	}
	return options
}

func (a Latest) settleClone(ctx context.Context, local repo, wanted goal) error {
	step := []string{"reset", "--hard", wanted.commit, "--"}
	if a.Branch != "" {
		step = []string{"checkout", "-B", a.Branch, wanted.commit, "--"}
	}
	if err := local.do(ctx, step...); err != nil {
		return err
	}
	return a.finish(ctx, local, wanted)
}

// upstreamIsRight reports whether a branch follows the goal's branch, or nothing for a tag or a commit.
func (a Latest) upstreamIsRight(ctx context.Context, local repo, branch string, wanted goal) (bool, error) {
	if branch == "" || a.Rev == "HEAD" {
		return true, nil
	}
	merge, follows, err := local.ask(ctx, "config", "--get", "branch."+branch+".merge")
	if err != nil || !wanted.isBranch() {
		return !follows, err
	}
	remote, _, err := local.ask(ctx, "config", "--get", "branch."+branch+".remote")
	return merge == wanted.ref && remote == a.Remote, err
}

// finish sets the upstream and the submodules, once HEAD is in place.
func (a Latest) finish(ctx context.Context, local repo, wanted goal) error {
	branch, err := local.branch(ctx)
	if err != nil {
		return err
	}
	right, err := a.upstreamIsRight(ctx, local, branch, wanted)
	switch {
	case err != nil || right:
	case wanted.isBranch():
		// --set-upstream-to refuses a branch that a shallow clone does not follow.
		err = errors.Join(
			local.do(ctx, "config", "branch."+branch+".remote", a.Remote),
			local.do(ctx, "config", "branch."+branch+".merge", wanted.ref),
		)
	default:
		err = local.do(ctx, "branch", "--unset-upstream")
	}
	if err != nil || !a.Submodules {
		return err
	}
	return local.updateSubmodules(ctx)
}

func (a Latest) fetch(ctx context.Context, local repo, refspecs []string) error {
	args := []string{"fetch"}
	if a.ForceFetch {
		args = append(args, "--force")
	}
	output, err := local.exec(ctx, slices.Concat(args, []string{"--", a.Remote}, refspecs)...)
	if err != nil || output.Code == 0 {
		return err
	} else if strings.Contains(output.Stderr, "non-fast-forward") {
		return fmt.Errorf("the remote was rewritten, which force_fetch would accept: %w", failure(args, output))
	}
	return failure(args, output)
}

func (a Latest) planBare(ctx context.Context, local repo, address string, remote refs) (call.Plan, error) {
	have, refsErr := local.localRefs(ctx)
	known, _, err := local.ask(ctx, "config", "--get", "remote."+a.Remote+".url")
	var stale, refspecs []string
	for _, ref := range slices.Sorted(maps.Keys(remote)) {
		followed := a.Mirror || covers("refs/heads/"+a.RefspecBranch, ref) || a.FetchTags && covers("refs/tags/"+a.RefspecTag, ref)
		if followed && ref != "HEAD" && !strings.HasSuffix(ref, "^{}") && have[ref] != remote[ref] {
			stale = append(stale, ref)
			refspecs = append(refspecs, ref+":"+ref)
		}
	}
	if err := errors.Join(refsErr, err); err != nil || len(stale) == 0 && known == address {
		return call.Plan{Comment: "Repository " + a.Target + " is up-to-date"}, err
	}
	if a.Mirror {
		refspecs = []string{"+refs/*:refs/*"}
	}
	return call.Plan{
		Comment: "Bare repository at " + a.Target + " would be fetched",
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := local.setRemote(ctx, a.Remote, address); err != nil {
				return call.Report{}, err
			} else if err := a.fetch(ctx, local, refspecs); err != nil {
				return call.Report{}, err
			}
			changes := &value.Dict{}
			err := noteMove(ctx, local, changes, "revision", have["HEAD"])
			if changes.Len() == 0 {
				changes.Set("refs", value.ListOf(stale))
			}
			return call.Report{Comment: "Bare repository at " + a.Target + " was fetched", Changes: changes}, err
		},
	}, nil
}

// covers matches a ref against a side of a refspec, which has at most one star.
func covers(pattern, ref string) bool {
	prefix, suffix, hasStar := strings.Cut(pattern, "*")
	rest, found := strings.CutPrefix(ref, prefix)
	return found && strings.HasSuffix(rest, suffix) && (hasStar || rest == "")
}

func short(hash string) string { return cmp.Or(hash[:min(len(hash), 7)], "nothing") }
