package ops

import (
	"cmp"
	"context"
	"slices"
)

// wishes are what a service should be.
type wishes struct {
	Name      string `salt:"service,required"`
	Running   *bool  `salt:"running" default:"true"`
	Restarted bool   `salt:"restarted"`
	Reloaded  bool   `salt:"reloaded"`
	Command   string `salt:"command"`
	Enabled   *bool  `salt:"enabled"`
}

// grant takes the actions that the wishes call for. is answers "active" and "enabled"; do takes "start", "enable" and so on.
func (w wishes) grant(is func(question string) (bool, error), do func(action string) error) error {
	active, err := is("active")
	if err != nil {
		return err
	}
	var actions []string
	add := func(wanted bool, action string) {
		if wanted {
			actions = append(actions, action)
		}
	}
	add(w.Running != nil && *w.Running && !active, "start")
	add(w.Running != nil && !*w.Running && active, "stop")
	add(w.Restarted && active, "restart")
	add(w.Reloaded && active, "reload")
	add(w.Command != "", w.Command)
	if w.Enabled != nil {
		enabled, err := is("enabled")
		if err != nil {
			return err
		}
		add(*w.Enabled && !enabled, "enable")
		add(!*w.Enabled && enabled, "disable")
	}
	for _, action := range actions {
		if err := do(action); err != nil {
			return err
		}
	}
	return nil
}

// Service manages a service with whichever init system the host has.
type Service struct{ wishes }

// Apply implements Operation.
func (a Service) Apply(ctx context.Context, run *Run) error {
	return a.grant(func(question string) (bool, error) {
		answer, err := run.query(ctx, map[string]string{"active": "service.status", "enabled": "service.enabled"}[question], a.Name)
		return answer == true, err
	}, func(action string) error {
		if slices.Contains([]string{"start", "stop", "restart", "reload", "enable", "disable"}, action) {
			return run.change(ctx, "service."+action, a.Name)
		}
		return run.program(ctx, "service", a.Name, action)
	})
}

// manager says which systemd to talk to.
type manager struct {
	UserMode bool   `salt:"user_mode"`
	Machine  string `salt:"machine"`
	UserName string `salt:"user_name"`
}

func (m manager) systemctl(args ...string) []string {
	command := []string{"systemctl"}
	if m.UserMode {
		command = append(command, "--user")
	}
	if m.Machine != "" || m.UserName != "" {
		command = append(command, "--machine="+flag(m.UserName != "", m.UserName+"@")+cmp.Or(m.Machine, ".host"))
	}
	return append(command, args...)
}

// SystemdService manages a systemd unit, of the system or of a user.
type SystemdService struct {
	wishes
	Reload bool `salt:"daemon_reload"`
	manager
}

// Apply implements Operation.
func (a SystemdService) Apply(ctx context.Context, run *Run) error {
	if a.Reload {
		if err := (DaemonReload{a.manager}).Apply(ctx, run); err != nil {
			return err
		}
	}
	return a.grant(
		func(question string) (bool, error) { return run.holds(ctx, a.systemctl("is-"+question, a.Name)...) },
		func(action string) error { return run.program(ctx, a.systemctl(action, a.Name)...) },
	)
}

// DaemonReload has systemd read its unit files again.
type DaemonReload struct{ manager }

// Apply implements Operation.
func (a DaemonReload) Apply(ctx context.Context, run *Run) error {
	return run.program(ctx, a.systemctl("daemon-reload")...)
}
