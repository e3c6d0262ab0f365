package service

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
)

const scriptFolder = "/etc/init.d/"

// scripts is the part that SysV init and OpenRC share.
type scripts struct{ env *call.Env }

func hasScript(name string) bool {
	info := safefile.Stat(scriptFolder + name)
	return info.IsRegular() && info.Mode&0o111 != 0
}

func (scripts) list(context.Context) ([]string, error) {
	entries, err := os.ReadDir(scriptFolder)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); hasScript(name) && !slices.Contains([]string{"rc", "rcS", "skeleton", "functions"}, name) {
			names = append(names, name)
		}
	}
	return names, err
}

func (s scripts) succeeds(ctx context.Context, args ...string) (bool, error) {
	output, err := s.env.Command(ctx, process.Command{Args: args})
	return err == nil && output.Code == 0, err
}

// run runs a tool that must succeed or, with detach, leaves it running, so that it outlives this process.
func (s scripts) run(ctx context.Context, detach bool, args ...string) error {
	if detach {
		_, err := s.env.Command(ctx, process.Command{Args: args, Background: true})
		return err
	}
	_, err := s.env.Tool(ctx, args...)
	return err
}

type sysV struct {
	scripts
	runlevel string
}

// links returns a service's links in some runlevels: those that start it for "S", and those that stop it for "K".
func (sysV) links(levels, kind, name string) []string {
	paths, _ := filepath.Glob("/etc/rc[" + levels + "].d/" + kind + "[0-9][0-9]*")
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path)[len("S00"):] != name })
}

func (s sysV) inspect(_ context.Context, name string) (available, enabled bool, err error) {
	return hasScript(name), len(s.links("S"+s.runlevel, "S", name)) > 0, nil
}

func (s sysV) script(name, action string) []string {
	if s.env.Which("service") != "" {
		return []string{"service", name, action}
	}
	return []string{scriptFolder + name, action}
}

func (s sysV) running(ctx context.Context, name string) (bool, error) {
	if !hasScript(name) {
		return false, nil
	}
	return s.succeeds(ctx, s.script(name, "status")...)
}

func (s sysV) control(ctx context.Context, name, action string, noBlock bool) error {
	if action != "enable" && action != "disable" {
		return s.run(ctx, noBlock, s.script(name, action)...)
	}
	if s.env.Which("update-rc.d") == "" {
		return s.run(ctx, false, "chkconfig", name, map[string]string{"enable": "on", "disable": "off"}[action])
	}
	// update-rc.d can only switch links that exist.
	if len(s.links("S0-6", "[SK]", name)) == 0 {
		if err := s.run(ctx, false, "update-rc.d", name, "defaults"); err != nil {
			return err
		}
	}
	return s.run(ctx, false, "update-rc.d", name, action)
}

type openRC struct{ scripts }

func (openRC) inspect(_ context.Context, name string) (available, enabled bool, err error) {
	levels, err := filepath.Glob("/etc/runlevels/*")
	return hasScript(name), slices.ContainsFunc(levels, func(level string) bool { return safefile.Lstat(level + "/" + name).Exists() }), err
}

func (o openRC) running(ctx context.Context, name string) (bool, error) {
	return o.succeeds(ctx, "rc-service", name, "status")
}

func (o openRC) control(ctx context.Context, name, action string, noBlock bool) error {
	switch action {
	case "enable":
		return o.run(ctx, false, "rc-update", "add", name, "default")
	case "disable":
		return o.run(ctx, false, "rc-update", "--all", "delete", name)
	}
	return o.run(ctx, noBlock, "rc-service", name, strings.Replace(action, "force-reload", "restart", 1))
}
