// Package gem manages Ruby's gems.
package gem

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds the gem module.
func Register(r *call.Registry) {
	call.AddState[Installed](r, "gem.installed")
	call.AddState[Removed](r, "gem.removed")
	call.AddFunction[Installed](r, "gem.install")
	call.AddFunction[Removed](r, "gem.uninstall")
	call.AddFunction[Update](r, "gem.update")
	call.AddQuery[List](r, "gem.list")
}

// Ruby says which gem program to run, and as whom.
type Ruby struct {
	_ bind.Unsupported `salt:"ruby"`
	// Program is the path of gem.
	Program string `salt:"gem_bin"`
	// User is who runs it.
	User string `salt:"user,alias=runas"`
}

func (r Ruby) run(ctx context.Context, env *call.Env, args ...string) (string, error) {
	output, err := env.SucceedAs(ctx, r.User, process.Command{Args: append([]string{cmp.Or(r.Program, "gem")}, args...)})
	return strings.TrimSpace(output.Stdout), err
}

// act runs a command on some gems, whose names are separated by spaces.
func (r Ruby) act(ctx context.Context, env *call.Env, gems string, args ...string) (string, error) {
	names := strings.Fields(gems)
	// What follows "--" would go to the gems' builds.
	if err := call.Operands(names...); err != nil {
		return "", err
	}
	return r.run(ctx, env, append(args, names...)...)
}

// has asks gem whether a gem is installed. Until an earlier state has brought gem or the user, none is.
func (r Ruby) has(ctx context.Context, env *call.Env, name, version string) bool {
	_, err := r.run(ctx, env, "list", "--local", "--installed", "--exact", name, "--version", cmp.Or(version, ">= 0.a"))
	return err == nil
}

func plan(name, done string, do func(context.Context) error) (call.Plan, error) {
	verb := strings.ToLower(done)
	return call.Pending("The gem "+name+" would have been "+verb, "Gem was successfully "+verb, value.DictOf(name, done), do)
}

// Installed installs a gem.
type Installed struct {
	// Name is the gem. The function takes several, with spaces between.
	Name string `salt:"name,required,alias=gems"`
	Ruby
	// Version is exact, or a requirement such as `>= 1.2`.
	Version string `salt:"version"`
	// RDoc makes RDoc documentation.
	RDoc bool `salt:"rdoc"`
	// RI makes ri documentation.
	RI bool `salt:"ri"`
	// PreReleases accepts versions that are not final.
	PreReleases bool `salt:"pre_releases"`
	// Proxy is an HTTP proxy.
	Proxy string `salt:"proxy"`
	// Source is a further repository.
	Source string `salt:"source"`
}

// Run implements call.Function.
func (a Installed) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	args := []string{"install"}
	for option, text := range map[string]string{"--version": a.Version, "--http-proxy": a.Proxy, "--source": a.Source} {
		if text != "" {
			args = append(args, option, text)
		}
	}
	switch {
	case a.RDoc && a.RI:
		args = append(args, "--document=rdoc,ri")
	case a.RDoc:
		args = append(args, "--document=rdoc")
	case !a.RI:
		args = append(args, "--no-document")
	}
	if a.PreReleases {
		args = append(args, "--prerelease")
	}
	return a.act(ctx, env, a.Name, args...)
}

// Plan implements call.State.
func (a Installed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.has(ctx, env, a.Name, a.Version) {
		return call.Unchanged("Gem is already installed.")
	}
	return plan(a.Name, "Installed", func(ctx context.Context) error {
		_, err := a.Run(ctx, env)
		return err
	})
}

// Removed removes every version of a gem.
type Removed struct {
	// Name is the gem. The function takes several, with spaces between.
	Name string `salt:"name,required,alias=gems"`
	Ruby
}

// Run implements call.Function.
func (a Removed) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.act(ctx, env, a.Name, "uninstall", "--all", "--executables", "--abort-on-dependent")
}

// Plan implements call.State.
func (a Removed) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch gems, err := (List{Ruby: a.Ruby}).gems(ctx, env); {
	case err != nil:
		return call.CannotLook(err)
	case !gems.Has(a.Name):
		return call.Unchanged("Gem is not installed.")
	}
	return plan(a.Name, "Removed", func(ctx context.Context) error {
		said, err := a.Run(ctx, env)
		// gem exits with 0 when it declines to remove one of Ruby's own.
		if err == nil && a.has(ctx, env, a.Name, "") {
			return fmt.Errorf("the gem %s is still installed: %s", a.Name, said)
		}
		return err
	})
}

// Update upgrades gems.
type Update Removed

// Run implements call.Function.
func (a Update) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.act(ctx, env, a.Name, "update")
}

// List returns the versions of each installed gem.
type List struct {
	// Prefix is how their names start.
	Prefix string `salt:"prefix"`
	Ruby
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) { return a.gems(ctx, env) }

func (a List) gems(ctx context.Context, env *call.Env) (*value.Dict, error) {
	output, err := a.run(ctx, env, "list", "--local")
	gems := &value.Dict{}
	for line := range strings.SplitSeq(output, "\n") {
		if name, versions, ok := strings.Cut(line, " ("); ok && strings.HasPrefix(name, a.Prefix) {
			gems.Set(name, value.ListOf(strings.Split(strings.TrimSuffix(versions, ")"), ", ")))
		}
	}
	return gems, err
}
