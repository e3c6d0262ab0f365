package pillar

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/gitfs"
	"brine/internal/compile/roots"
	"brine/internal/compile/top"
	"brine/internal/config"
	"brine/internal/lang/value"
)

// ownBranch stands for the branch that the pillarenv names.
const ownBranch = "__env__"

type gitBranch struct {
	*gitfs.Remote
	name string
}

// gitSource reads the external pillar git, whose remotes are written "BRANCH ADDRESS". Each has its own top file.
func (c *Compiler) gitSource(from *config.Config, argument value.Value) (loader, error) {
	var branches []gitBranch
	err := gitfs.ForEach(argument, func(written string, listed value.Value) error {
		name, address, named := strings.Cut(written, " ")
		if !named {
			name, address = cmp.Or(from.Text("git_pillar_branch"), "master"), written
		}
		remote, err := gitfs.NewRemote(from, "git_pillar_", strings.TrimSpace(address), listed)
		branches, c.Remotes = append(branches, gitBranch{remote, name}), append(c.Remotes, remote)
		return err
	})
	return func(ctx context.Context, env *call.Env, _ *value.Dict) (*value.Dict, error) {
		checkouts, err := checkOut(ctx, env, branches)
		if err != nil {
			return nil, err
		}
		pillar := &value.Dict{}
		for _, each := range checkouts {
			// One that is mounted is there only for the others to use.
			if each.Mountpoint != "" {
				continue
			}
			tree := each.tree(checkouts)
			own := &run{Compiler: c, env: env, files: tree, tree: env.NewTree(tree), rendered: map[renderKey]*value.Dict{}}
			picks, err := top.Reader{Env: env, Tree: own.tree, File: c.TopFile}.Pillar(ctx, env.Pillarenv)
			own.fail(err)
			if pillar = own.addFiles(ctx, pillar, picks); len(own.problems) > 0 {
				return pillar, own.problems[0]
			}
		}
		return pillar, nil
	}, err
}

// checkout is a branch's files, and the environment that they are.
type checkout struct {
	*gitfs.Remote
	saltenv, folder string
}

// checkOut leaves out the branches of other environments than the job's pillarenv.
func checkOut(ctx context.Context, env *call.Env, branches []gitBranch) ([]checkout, error) {
	var checkouts []checkout
	for _, branch := range branches {
		ref, saltenv := branch.choose(env)
		if env.Pillarenv != "" && saltenv != env.Pillarenv {
			continue
		}
		switch folder, err := branch.FolderOf(ctx, ref); {
		case err != nil:
			return nil, err
		case folder != "":
			checkouts = append(checkouts, checkout{branch.Remote, saltenv, folder})
		case branch.name != ownBranch:
			return nil, fmt.Errorf("the repository has no branch or tag %q", ref)
		}
	}
	return checkouts, nil
}

func (c checkout) tree(all []checkout) *roots.Roots {
	tree := roots.FromFolders(nil)
	tree.AddConfined(c.saltenv, c.folder)
	for _, other := range all {
		if c.Includes && other.saltenv == c.saltenv && other.folder != c.folder {
			tree.AddConfined(c.saltenv, other.folder)
		}
	}
	return tree
}

func (b gitBranch) choose(env *call.Env) (ref, saltenv string) {
	ref, saltenv = b.name, b.name
	switch ref {
	case ownBranch:
		saltenv = cmp.Or(env.Pillarenv, env.Saltenv, "base")
		if ref = saltenv; saltenv == "base" {
			ref = b.Base
		}
	case b.Base:
		saltenv = "base"
	}
	if b.Everywhere != "" {
		return b.Everywhere, cmp.Or(env.Pillarenv, "base")
	}
	return ref, cmp.Or(b.Env, saltenv)
}
