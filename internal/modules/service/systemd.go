package service

import (
	"context"
	"os"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

type systemd struct{ env *call.Env }

// unitName adds ".service" to a name that has no type.
func unitName(name string) string {
	types := []string{"service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice", "scope"}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 && slices.Contains(types, name[dot+1:]) {
		return name
	}
	return name + ".service"
}

type unitKey struct{ name string }

// show returns a unit's properties, or only some of them.
func (s systemd) show(ctx context.Context, name string, only ...string) (*value.Dict, error) {
	output, err := s.env.Tool(ctx, slices.Concat([]string{"systemctl", "show"}, only, []string{"--", unitName(name)})...)
	properties := &value.Dict{}
	for line := range strings.SplitSeq(output, "\n") {
		if key, text, ok := strings.Cut(line, "="); ok {
			properties.Set(key, text)
		}
	}
	return properties, err
}

// unit asks once for all that a state needs to know.
func (s systemd) unit(ctx context.Context, name string) (*value.Dict, error) {
	return call.Observed(s.env, unitKey{name}, func() (*value.Dict, error) {
		return s.show(ctx, name, "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload")
	})
}

func (s systemd) inspect(ctx context.Context, name string) (available, enabled bool, err error) {
	unit, err := s.unit(ctx, name)
	if err != nil {
		return false, false, err
	}
	available = unit.At("LoadState") != "not-found"
	switch unit.At("UnitFileState") {
	case "enabled", "enabled-runtime", "static":
		return true, true, nil
	case "masked":
		return available, false, nil
	case "disabled":
		if !strings.Contains(name, "@") {
			return true, false, nil
		}
	}
	// An instance, a SysV script, or a unit whose file is new since the last reload.
	output, err := s.env.Command(ctx, process.Command{Args: []string{"systemctl", "is-enabled", "--", unitName(name)}})
	said := strings.TrimSpace(output.Stdout)
	return available || said != "" && said != "not-found", output.Code == 0 && said != "indirect", err
}

func (s systemd) running(ctx context.Context, name string) (bool, error) {
	unit, err := s.unit(ctx, name)
	return unit.At("ActiveState") == "active" || unit.At("ActiveState") == "reloading", err
}

func (s systemd) control(ctx context.Context, name, action string, noBlock bool) error {
	unit, err := s.unit(ctx, name)
	if err == nil && (unit.At("NeedDaemonReload") == "yes" || unit.At("LoadState") == "not-found") {
		err = s.reloadUnits(ctx)
	}
	if err != nil {
		return err
	}
	args := []string{"systemctl", "--no-ask-password"}
	if noBlock {
		args = append(args, "--no-block")
	}
	_, err = s.env.Tool(ctx, append(args, action, "--", unitName(name))...)
	return err
}

func (s systemd) reloadUnits(ctx context.Context) error {
	_, err := s.env.Tool(ctx, "systemctl", "--no-ask-password", "daemon-reload")
	return err
}

func (s systemd) list(ctx context.Context) ([]string, error) {
	var names []string
	for _, listing := range []string{"list-unit-files", "list-units"} {
		output, err := s.env.Tool(ctx, "systemctl", listing, "--type=service,socket,timer,path", "--no-legend", "--plain", "--full")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(output) {
			if unit, _, ok := strings.Cut(line, " "); ok && !strings.Contains(unit, "@.") {
				names = append(names, strings.TrimSuffix(unit, ".service"))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (systemd) masked(name string, runtime bool) bool {
	folder := "/etc/systemd/system/"
	if runtime {
		folder = "/run/systemd/system/"
	}
	target, _ := os.Readlink(folder + unitName(name))
	return target == os.DevNull
}

func (s systemd) setMask(ctx context.Context, name string, masked, runtime bool) error {
	defer s.env.Changed()
	args := []string{"systemctl", "--no-ask-password", "unmask"}
	if masked {
		args[2] = "mask"
	}
	if runtime {
		args = append(args, "--runtime")
	}
	_, err := s.env.Tool(ctx, append(args, "--", unitName(name))...)
	return err
}
