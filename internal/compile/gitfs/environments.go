package gitfs

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// fullHash is the length of a commit's whole name.
const fullHash = 40

func (o Options) admits(saltenv string) bool {
	fits := func(pattern string) bool {
		regex, err := pyre.Compile(`^(?:`+pattern+`)\Z`, 0)
		if err == nil {
			if match, _ := regex.Search(saltenv); match != nil {
				return true
			}
		}
		return glob.Match(pattern, saltenv)
	}
	return (len(o.Allowed) == 0 || slices.ContainsFunc(o.Allowed, fits)) && !slices.ContainsFunc(o.Denied, fits)
}

// kinds lists the folders of refs that count, in order.
func (o Options) kinds() []string {
	if o.RefTypes == nil {
		return []string{"heads/", "tags/"}
	}
	var kinds []string
	for _, name := range o.RefTypes {
		if kind := map[string]string{"branch": "heads/", "tag": "tags/"}[name]; kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// mappedOption returns an environment's own ref, root or mountpoint, or "".
func mappedOption(mapped *value.Dict, saltenv, name string) string {
	_, own := call.Listed(mapped.At(saltenv))
	given, _ := own.At(name).(string)
	return given
}

// Environments lists those that the remote has, with base first. A ref that is mapped to one has none of its own name.
func (r *Remote) Environments(ctx context.Context) ([]string, error) {
	refs, err := r.Refs(ctx)
	_, mapped := call.Listed(r.Mapped)
	names := append([]string{"base"}, slices.DeleteFunc(mapped.Names(), func(name string) bool { return name == "base" })...)
	taken := map[string]bool{r.Base: true}
	for _, name := range names {
		taken[name], taken[mappedOption(mapped, name, "ref")] = true, true
	}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		kind, name, _ := strings.Cut(ref, "/")
		if !taken[name] && !r.OnlyMapped && slices.Contains(r.kinds(), kind+"/") {
			taken[name] = true
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !r.admits(name) }), err
}

// Folder returns the files of an environment, or "" if the remote does not have it.
func (r *Remote) Folder(ctx context.Context, saltenv string) (string, error) {
	_, mapped := call.Listed(r.Mapped)
	if !r.admits(saltenv) || r.OnlyMapped && saltenv != "base" && !mapped.Has(saltenv) && r.Everywhere == "" {
		return "", nil
	}
	ref := cmp.Or(r.Everywhere, mappedOption(mapped, saltenv, "ref"))
	if ref == "" && saltenv == "base" {
		ref = r.Base
	}
	// Minions choose the environment, and by short hashes could search the history for what was removed from it.
	byHash := (ref != "" || len(saltenv) >= fullHash) && (r.RefTypes == nil || slices.Contains(r.RefTypes, "sha"))
	commit, err := r.commitOf(ctx, cmp.Or(ref, saltenv), byHash)
	if commit == "" {
		return "", err
	}
	root := cmp.Or(mappedOption(mapped, saltenv, "root"), r.Root)
	mountpoint := cmp.Or(mappedOption(mapped, saltenv, "mountpoint"), r.Mountpoint)
	return r.Checkout(ctx, commit, inside(root), inside(mountpoint))
}

// FolderOf returns the files of a branch or a tag, or else of the fallback, or "" if there is neither.
func (r *Remote) FolderOf(ctx context.Context, ref string) (string, error) {
	commit, err := r.commitOf(ctx, ref, false)
	if commit == "" {
		return "", err
	}
	return r.Checkout(ctx, commit, inside(r.Root), inside(r.Mountpoint))
}

func (r *Remote) commitOf(ctx context.Context, ref string, byHash bool) (string, error) {
	refs, err := r.Refs(ctx)
	if err != nil {
		return "", err
	}
	named := func(name string) (commit string) {
		for _, kind := range r.kinds() {
			commit = cmp.Or(commit, refs[kind+name])
		}
		return commit
	}
	commit := named(ref)
	if commit == "" && byHash {
		if commit, err = r.pin(ctx, ref); err != nil {
			return "", err
		}
	}
	return cmp.Or(commit, named(r.Fallback)), nil
}

func inside(folder string) string {
	return path.Clean("/" + strings.TrimPrefix(folder, "salt://"))[1:]
}
