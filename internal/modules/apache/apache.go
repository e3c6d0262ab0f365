// Package apache turns the modules, sites and configuration files of Debian's Apache on and off.
package apache

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the apache modules.
func Register(r *call.Registry) {
	call.AddState[Enabled](r, "apache_module.enabled", "apache_conf.enabled", "apache_site.enabled")
	call.AddState[Disabled](r, "apache_module.disabled", "apache_conf.disabled", "apache_site.disabled")
	call.AddFunction[Switch](r, "apache.a2enmod", "apache.a2dismod", "apache.a2enconf", "apache.a2disconf", "apache.a2ensite", "apache.a2dissite")
	call.AddQuery[Check](r, "apache.check_mod_enabled", "apache.check_conf_enabled", "apache.check_site_enabled")
}

// part is a kind of thing that can be enabled.
type part struct{ noun, short, folder, suffix string }

// partIn returns the kind that the name of a function or a module mentions.
func partIn(function string) part {
	switch {
	case strings.Contains(function, "mod"):
		return part{"module", "mod", "mods-enabled", ".load"}
	case strings.Contains(function, "conf"):
		return part{"conf", "conf", "conf-enabled", ".conf"}
	}
	return part{"site", "site", "sites-enabled", ".conf"}
}

func (p part) isEnabled(ctx context.Context, env *call.Env, name string) (bool, error) {
	if name == "" || name[0] == '-' || strings.ContainsAny(name, "/*?[") {
		return false, fmt.Errorf("%q is not the name of an Apache %s", name, p.noun)
	}
	name = strings.TrimSuffix(name, p.suffix)
	if p.short == "mod" && env.Grain("os_family") == "Suse" {
		listed, err := env.Tool(ctx, "a2enmod", "-l")
		return strings.Contains(" "+strings.Join(strings.Fields(listed), " ")+" ", " "+name+" "), err
	}
	root, moved := env.Environ.Lookup("APACHE_CONFDIR")
	if !moved {
		root = "/etc/apache2"
	}
	linked := func(stem string) bool { return safefile.Lstat(filepath.Join(root, p.folder, stem+p.suffix)).Exists() }
	// With a threaded server, a2enmod takes cgi to mean cgid.
	return linked(name) || p.short == "mod" && name == "cgi" && linked("cgid") || p.short == "site" && name == "default" && linked("000-default"), nil
}

func (p part) tool(enable bool) string {
	if enable {
		return "a2en" + p.short
	}
	return "a2dis" + p.short
}

func plan(ctx context.Context, env *call.Env, name string, enable bool) (call.Plan, error) {
	kind, done, changes := partIn(env.Step.Module), "enabled", value.DictOf("old", nil, "new", name)
	if !enable {
		done, changes = "disabled", value.DictOf("old", name, "new", nil)
	}
	switch enabled, err := kind.isEnabled(ctx, env, name); {
	case err != nil:
		return call.CannotLook(err)
	case enabled == enable:
		return call.Unchanged(name + " already " + done + ".")
	}
	return call.Foreseen(fmt.Sprintf("Apache %s %s is set to be %s.", kind.noun, name, done), "", changes, func(ctx context.Context) error {
		_, err := env.Tool(ctx, kind.tool(enable), name)
		return err
	})
}

// Enabled ensures that a module, configuration file or site is enabled. It does not reload Apache.
type Enabled struct {
	// Name is its name.
	Name string `salt:"name,required"`
}

// Plan implements call.State.
func (a Enabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return plan(ctx, env, a.Name, true)
}

// Disabled ensures that a module, configuration file or site is disabled. It does not reload Apache.
type Disabled struct{ Enabled }

// Plan implements call.State.
func (a Disabled) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return plan(ctx, env, a.Name, false)
}

// Check reports whether a module, configuration file or site is enabled.
type Check struct {
	// Name is its name.
	Name string `salt:"name,required,alias=mod,alias=conf,alias=site"`
}

// Run implements call.Function.
func (a Check) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return partIn(env.Function).isEnabled(ctx, env, a.Name)
}

// Switch runs the tool of the same name.
type Switch struct{ Check }

// Run implements call.Function.
func (a Switch) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kind, enable, verb := partIn(env.Function), strings.Contains(env.Function, "a2en"), "Disable"
	if _, err := kind.isEnabled(ctx, env, a.Name); err != nil {
		return nil, err
	}
	if enable {
		verb = "Enable"
	}
	title := strings.ToUpper(kind.short[:1]) + kind.short[1:]
	_, err := env.Tool(ctx, kind.tool(enable), a.Name)
	return value.DictOf("Name", "Apache2 "+verb+" "+title, title, a.Name, "Status", title+" "+a.Name+" "+strings.ToLower(verb)+"d"), err
}
