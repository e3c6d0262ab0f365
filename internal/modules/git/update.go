package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// update brings an existing clone to its goal.
type update struct {
	Latest
	local repo
	url   string
	goal  goal

	head, knownURL string
	// base is the commit of the branch that will move. It is empty if that branch is new.
	base string
	// hasGoal says that the goal's commit was here before any fetch.
	hasGoal                  bool
	dirty, switching, moving bool
	needsFetch               bool
	newTags, goneTags        []string
}

// look fills in what the clone is like, and reports whether its upstream and submodules are right.
func (u *update) look(ctx context.Context, remote refs) (upstreamRight, submodulesRight bool, err error) {
	have, err := u.local.localRefs(ctx)
	if err != nil {
		return false, false, err
	}
	branch, branchErr := u.local.branch(ctx)
	var dirtyErr, urlErr, goalErr, upstreamErr error
	u.dirty, dirtyErr = u.local.isDirty(ctx)
	u.knownURL, _, urlErr = u.local.ask(ctx, "config", "--get", "remote."+u.Remote+".url")
	u.head, u.base, u.switching = have["HEAD"], have["HEAD"], u.Branch != "" && u.Branch != branch
	if u.switching {
		u.base = have["refs/heads/"+u.Branch]
	}
	u.hasGoal = strings.HasPrefix(u.base, u.goal.commit)
	u.moving = !u.hasGoal && (u.UpdateHead || u.switching)
	if !u.hasGoal {
		var found string
		found, goalErr = u.local.commit(ctx, u.goal.commit)
		u.hasGoal = found != ""
	}
	u.compareTags(have, remote)
	u.needsFetch = !u.hasGoal || len(u.newTags) > 0 || u.goal.isBranch() && have["refs/remotes/"+u.Remote+"/"+u.Rev] != u.goal.commit
	if strings.HasPrefix(u.goal.ref, "refs/tags/") && have.tag(u.Rev) != u.goal.commit {
		u.needsFetch = true
		if have.tag(u.Rev) != "" && !u.ForceReset.allowed {
			return false, false, fmt.Errorf("the tag '%s' has moved on the remote; force_reset would follow it", u.Rev)
		}
	}
	upstreamRight, upstreamErr = u.upstreamIsRight(ctx, u.local, branch, u.goal)
	submodulesRight, err = u.submodulesAreRight(ctx, u.local)
	return upstreamRight, submodulesRight, errors.Join(branchErr, dirtyErr, urlErr, goalErr, upstreamErr, err)
}

func (t Tracking) submodulesAreRight(ctx context.Context, local repo) (bool, error) {
	if !t.Submodules {
		return true, nil
	}
	status, err := local.run(ctx, "submodule", "status", "--recursive")
	return !strings.Contains("\n"+status, "\n-") && !strings.Contains("\n"+status, "\n+"), err
}

func (u *update) compareTags(have, remote refs) {
	lacking := func(from, in refs, pattern string) (names []string) {
		for _, ref := range slices.Sorted(maps.Keys(from)) {
			if in[ref] == "" && covers("refs/tags/"+pattern, ref) && !strings.HasSuffix(ref, "^{}") {
				names = append(names, strings.TrimPrefix(ref, "refs/tags/"))
			}
		}
		return names
	}
	if u.FetchTags && u.Depth == 0 {
		u.newTags = lacking(remote, have, u.RefspecTag)
	}
	if u.SyncTags {
		u.goneTags = lacking(have, remote, "*")
	}
}

// discarding reports whether local edits go although the clone is at its goal.
func (u *update) discarding() bool {
	return u.dirty && u.UpdateHead && u.ForceReset.allowed && !u.ForceReset.onlyForRemote
}

func (u *update) plan(ctx context.Context, remote refs) (call.Plan, error) {
	upstreamRight, submodulesRight, err := u.look(ctx, remote)
	switch {
	case err != nil:
		return call.Plan{}, err
	case u.goal.commit == "" && u.head != "":
		return call.Plan{}, errors.New("the remote repository has no HEAD to update to")
	case u.dirty && u.switching && !u.ForceCheckout:
		return call.Plan{}, fmt.Errorf("%s has uncommitted changes; force_checkout would discard them", u.Target)
	case u.dirty && u.moving && !u.switching && !u.ForceReset.allowed:
		return call.Plan{}, fmt.Errorf("%s has uncommitted changes; force_reset would discard them", u.Target)
	}
	changes := &value.Dict{}
	if u.hasGoal {
		if _, err := u.isFastForward(ctx, changes); err != nil {
			return call.Plan{}, err
		}
	}
	if (u.moving || u.switching) && !strings.HasPrefix(u.head, u.goal.commit) {
		changes.Set("revision", move(u.head, u.goal.commit))
	}
	u.noteTags(changes)
	var steps []string
	for step, needed := range map[string]bool{
		"remote": u.knownURL != u.url, "fetch": u.needsFetch, "branch": u.switching, "upstream": !upstreamRight, "submodules": !submodulesRight, "head": u.moving,
	} {
		if needed {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	if changes.Len() == 0 && len(steps) == 0 {
		comment := "Repository " + u.Target + " is up-to-date"
		if u.dirty {
			comment += ", but with uncommitted changes"
		}
		return call.Unchanged(comment)
	}
	return call.Plan{
		Comment: "Repository " + u.Target + " would be updated to " + short(u.goal.commit), Changes: changes,
		Apply: func(ctx context.Context) (call.Report, error) {
			report := call.Report{Changes: &value.Dict{}}
			err := errors.Join(u.apply(ctx, report.Changes), noteMove(ctx, u.local, report.Changes, "revision", u.head))
			if err == nil {
				report.Comment = "Repository " + u.Target + " was updated"
				if len(steps) > 0 {
					report.Comment += ": " + strings.Join(steps, ", ")
				}
			}
			return report, err
		},
	}, nil
}

func (u *update) noteTags(changes *value.Dict) {
	if len(u.newTags) > 0 {
		changes.Set("new_tags", value.ListOf(u.newTags))
	}
	if len(u.goneTags) > 0 {
		changes.Set("deleted_tags", value.ListOf(u.goneTags))
	}
}

// isFastForward refuses a move that would lose commits unless it is forced, and notes a forced one.
func (u *update) isFastForward(ctx context.Context, changes *value.Dict) (forward bool, err error) {
	if forward = !u.moving || u.base == ""; !forward {
		if _, forward, err = u.local.ask(ctx, "merge-base", "--is-ancestor", u.base, u.goal.commit); err != nil {
			return false, err
		}
	}
	if !forward && !u.ForceReset.allowed {
		return false, fmt.Errorf("going from %s to %s is not a fast-forward merge; force_reset would allow it", short(u.base), short(u.goal.commit))
	} else if !forward || u.hasGoal && u.discarding() {
		changes.Set("forced update", true)
	}
	return forward, nil
}

func (u *update) refspecs() []string {
	branches := func(glob string) string { return "refs/heads/" + glob + ":refs/remotes/" + u.Remote + "/" + glob }
	tags := func(glob string) string { return "+refs/tags/" + glob + ":refs/tags/" + glob }
	var refspecs []string
	if u.Depth == 0 {
		refspecs = append(refspecs, branches(u.RefspecBranch))
		if u.FetchTags {
			refspecs = append(refspecs, tags(u.RefspecTag))
		}
	}
	if u.goal.isBranch() {
		return append(refspecs, branches(u.Rev))
	} else if u.goal.ref != "" {
		return append(refspecs, tags(u.Rev))
	}
	return refspecs
}

func (u *update) apply(ctx context.Context, changes *value.Dict) error {
	if u.knownURL != u.url {
		if err := u.local.setRemote(ctx, u.Remote, u.url); err != nil {
			return err
		} else if u.knownURL == "" {
			changes.Set("new", redact(u.Name)+" => "+u.Remote)
		}
	}
	if len(u.goneTags) > 0 {
		if err := u.local.do(ctx, append([]string{"tag", "--delete", "--"}, u.goneTags...)...); err != nil {
			return err
		}
	}
	if u.needsFetch {
		if err := u.fetch(ctx, u.local, u.refspecs()); err != nil {
			return err
		} else if found, err := u.local.commit(ctx, u.goal.commit); found == "" {
			return cmp.Or(err, fmt.Errorf("the fetch did not bring revision '%s'", u.Rev))
		}
	}
	u.noteTags(changes)
	if err := u.moveHead(ctx, changes); err != nil {
		return err
	}
	return u.finish(ctx, u.local, u.goal)
}

func (u *update) moveHead(ctx context.Context, changes *value.Dict) error {
	forward, err := u.isFastForward(ctx, changes)
	switch {
	case err != nil:
		return err
	case u.switching && u.ForceCheckout:
		return u.local.do(ctx, "checkout", "--force", "-B", u.Branch, u.goal.commit, "--")
	case u.switching:
		return u.local.do(ctx, "checkout", "-B", u.Branch, u.goal.commit, "--")
	case u.discarding() || u.moving && (u.dirty || !forward):
		return u.local.do(ctx, "reset", "--hard", u.goal.commit, "--")
	case u.moving:
		return u.local.do(ctx, "merge", "--ff-only", u.goal.commit)
	}
	return nil
}
