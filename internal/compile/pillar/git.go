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

// gitSource reads the external pillar git, whose remotes are written "BRANCH ADDRESS". Together they are one tree, with its own top files.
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
		tree := roots.FromFolders(nil)
		for _, branch := range branches {
			if err := branch.addTo(ctx, tree, env); err != nil {
				return nil, err
			}
		}
		own := &run{Compiler: c, env: env, files: tree, tree: env.NewTree(tree), rendered: map[renderKey]*value.Dict{}}
		picks, err := top.Reader{Env: env, Tree: own.tree, File: c.TopFile}.Pillar(ctx, env.Pillarenv)
		own.fail(err)
		pillar := own.addFiles(ctx, &value.Dict{}, picks)
		return pillar, cmp.Or(own.problems...)
	}, err
}

func (b gitBranch) addTo(ctx context.Context, tree *roots.Roots, env *call.Env) error {
	ref, saltenv := b.name, b.name
	switch ref {
	case ownBranch:
		saltenv = cmp.Or(env.Pillarenv, env.Saltenv, "base")
		if ref = saltenv; saltenv == "base" {
			ref = b.Base
		}
	case b.Base:
		saltenv = "base"
	}
	saltenv = cmp.Or(b.Env, saltenv)
	if b.Everywhere != "" {
		ref, saltenv = b.Everywhere, cmp.Or(env.Pillarenv, "base")
	}
	if env.Pillarenv != "" && saltenv != env.Pillarenv {
		return nil
	}
	folder, err := b.FolderOf(ctx, ref, b.Root, b.Mountpoint)
	if folder != "" {
		tree.AddConfined(saltenv, folder)
	} else if err == nil && b.name != ownBranch {
		err = fmt.Errorf("the repository has no branch or tag %q", ref)
	}
	return err
}
