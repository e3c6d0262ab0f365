package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Shell runs commands. It always counts as a change.
type Shell struct {
	Commands []string `salt:"commands,required"`
}

// Apply implements Operation.
func (a Shell) Apply(ctx context.Context, run *Run) error {
	for _, command := range a.Commands {
		if err := run.Command(ctx, command, command); err != nil {
			return err
		}
	}
	return nil
}

// Script copies a script to the host and runs it.
type Script struct {
	Source local    `salt:"src,required"`
	Args   []string `salt:"args"`
}

// Apply implements Operation.
func (a Script) Apply(ctx context.Context, run *Run) error {
	return run.withScratch(ctx, func(script string) error {
		if err := (Put{Source: a.Source, Destination: script, access: access{Mode: "700"}}).Apply(ctx, run); err != nil {
			return err
		}
		// As in pyinfra, the shell reads the arguments.
		line := strings.Join(append([]string{shellquote.Join(script)}, a.Args...), " ")
		return run.Command(ctx, line, line)
	})
}

// ScriptTemplate renders a script, and then does the same.
type ScriptTemplate struct {
	Script
	Variables *value.Dict `salt:",extra"`
}

// Apply implements Operation.
func (a ScriptTemplate) Apply(ctx context.Context, run *Run) (err error) {
	if a.Source, err = a.Source.render(ctx, run, a.Variables, nil); err != nil {
		return err
	}
	return a.Script.Apply(ctx, run)
}

// Wait waits until something on the host listens on a TCP port. _timeout limits the wait.
type Wait struct {
	Port int `salt:"port,required"`
}

// Apply implements Operation.
func (a Wait) Apply(ctx context.Context, run *Run) error {
	const listening = "0A" // The state's number in /proc/net/tcp.
	line := fmt.Sprintf(
		`until cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -Eq ':%04X [0-9A-F:]+ %s ' || `+
			`netstat -an 2>/dev/null | grep -Eq '[.:]%[1]d .*LISTEN'; do sleep 1; done`,
		a.Port,
		listening,
	)
	return run.Command(ctx, line, fmt.Sprint("wait for port ", a.Port))
}

// Reboot restarts the host, and waits for it to come back from a new boot.
type Reboot struct {
	Delay    time.Duration `salt:"delay" default:"10"`
	Interval time.Duration `salt:"interval" default:"1"`
	Timeout  time.Duration `salt:"reboot_timeout" default:"300"`
}

func bootID(ctx context.Context, run *Run) (string, error) {
	output, err := run.Probe(ctx, "cat /proc/sys/kernel/random/boot_id 2>/dev/null || sysctl -n kern.boottime 2>/dev/null")
	return output.Stdout, err
}

// Apply implements Operation.
func (a Reboot) Apply(ctx context.Context, run *Run) error {
	before, err := bootID(ctx, run)
	if err != nil {
		return err
	}
	// The machine may end the command with a signal, or drop the connection, before it can exit.
	err = run.program(ctx, "reboot")
	exit, exited := errors.AsType[exitError](err)
	cutShort := errors.Is(err, ErrLost) || exited && (exit.Code <= 0 || exit.Code >= 128)
	if run.Dry || err != nil && !cutShort {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, a.Delay+a.Timeout)
	defer cancel()
	for pause := a.Delay; ; pause = a.Interval {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("the host did not come back in %s: %w", a.Timeout, cmp.Or(err, errors.New("it still has its old boot id")))
		}
		var now string
		if err = run.Host.Reconnect(ctx); err == nil {
			now, err = bootID(ctx, run)
		}
		if err == nil && (now != before && now != "" || before == "") {
			return nil
		}
	}
}

// Hostname sets the host's name, now and for later boots.
type Hostname struct {
	Name string `salt:"hostname,required"`
	File string `salt:"hostname_file" default:"/etc/hostname"`
}

// Apply implements Operation.
func (a Hostname) Apply(ctx context.Context, run *Run) error {
	current, err := run.Read(ctx, "uname -n")
	return inOrder(
		func() error { return err },
		when(cmp.Or(current...) != a.Name, func() error { return run.program(ctx, "hostname", a.Name) }),
		func() error { return run.state(ctx, "file.managed", a.File, "contents", a.Name) },
	)
}

// Sysctl sets a kernel parameter.
type Sysctl struct {
	Key     string   `salt:"key,required"`
	Value   []string `salt:"value,required"`
	Persist bool     `salt:"persist"`
	File    string   `salt:"persist_file" default:"/etc/sysctl.conf"`
}

// Apply implements Operation.
func (a Sysctl) Apply(ctx context.Context, run *Run) error {
	wanted := strings.Join(a.Value, " ")
	if a.Persist {
		return run.state(ctx, "sysctl.present", a.Key, "value", wanted, "config", a.File)
	}
	current, err := run.query(ctx, "sysctl.get", a.Key)
	if err != nil || slices.Equal(strings.Fields(value.Str(current)), strings.Fields(wanted)) {
		return err
	}
	return run.change(ctx, "sysctl.assign", a.Key, wanted)
}

// Mount mounts or unmounts a path. It does not change fstab.
type Mount struct {
	Path    string   `salt:"path,required"`
	Mounted bool     `salt:"mounted" default:"true"`
	Options []string `salt:"options"`
	Device  string   `salt:"device"`
	Type    string   `salt:"fs_type"`
}

// Apply implements Operation.
func (a Mount) Apply(ctx context.Context, run *Run) error {
	mounts, err := Mounts{}.Read(ctx, run)
	if err != nil {
		return err
	}
	current, _ := mounts.(*value.Dict).At(path.Clean(a.Path)).(*value.Dict)
	options := strings.Join(a.Options, ",")
	lacks := func(option string) bool { return !value.Contains(value.OneOrMany(current.At("options")), option) }
	switch {
	case a.Mounted && current == nil:
		return run.program(ctx, "mount", flag(a.Type != "", "-t"), a.Type, flag(options != "", "-o"), options, a.Device, a.Path)
	case a.Mounted && slices.ContainsFunc(a.Options, lacks):
		return run.program(ctx, "mount", "-o", "remount,"+options, a.Path)
	case !a.Mounted && current != nil:
		return run.program(ctx, "umount", a.Path)
	}
	return nil
}

// Modprobe loads or unloads kernel modules.
type Modprobe struct {
	Modules []string         `salt:"module,required"`
	Present bool             `salt:"present" default:"true"`
	_       bind.Unsupported `salt:"force"`
}

// Apply implements Operation.
func (a Modprobe) Apply(ctx context.Context, run *Run) error {
	return run.state(ctx, "kmod."+presence(a.Present), "modules", "mods", value.ListOf(a.Modules))
}

func presence(present bool) string {
	if present {
		return "present"
	}
	return "absent"
}

// Crontab keeps an entry in a user's crontab, or removes it.
type Crontab struct {
	Command string           `salt:"command,required"`
	Present bool             `salt:"present" default:"true"`
	User    string           `salt:"user"`
	Name    string           `salt:"cron_name"`
	Minute  []string         `salt:"minute"`
	Hour    []string         `salt:"hour"`
	Month   []string         `salt:"month"`
	Weekday []string         `salt:"day_of_week"`
	Day     []string         `salt:"day_of_month"`
	Special string           `salt:"special_time"`
	_       bind.Unsupported `salt:"interpolate_variables"`
}

// Apply implements Operation.
func (a Crontab) Apply(ctx context.Context, run *Run) error {
	if a.User == "" {
		own, err := run.query(ctx, "grains.get", "username")
		a.User = value.Str(own)
		if err != nil {
			return err
		}
	}
	arguments := []value.Value{"user", a.User, "identifier", a.Name, "special", a.Special}
	if a.Present && a.Special == "" {
		for name, field := range map[string][]string{"minute": a.Minute, "hour": a.Hour, "month": a.Month, "dayweek": a.Weekday, "daymonth": a.Day} {
			arguments = append(arguments, name, cmp.Or(strings.Join(field, ","), "*"))
		}
	}
	return run.state(ctx, "cron."+presence(a.Present), a.Command, arguments...)
}

// PuppetAgent runs Puppet once. Exit code 2 means that it made its changes, and is a success.
type PuppetAgent struct {
	Server string `salt:"server"`
	Port   int    `salt:"port"`
}

// Apply implements Operation.
func (a PuppetAgent) Apply(ctx context.Context, run *Run) error {
	if run.SuccessCodes == nil {
		run.SuccessCodes = []int{0, 2}
	}
	err := run.program(ctx, "puppet", "agent", "-t", flag(a.Server != "", "--server="+a.Server), flag(a.Port != 0, "--masterport="+strconv.Itoa(a.Port)))
	meanings := map[int]string{1: "the run failed, or another was in progress", 4: "some resources failed", 6: "it made changes, and some resources failed"}
	if exit, ok := errors.AsType[exitError](err); ok && meanings[exit.Code] != "" {
		return fmt.Errorf("puppet: %s: %w", meanings[exit.Code], err)
	}
	return err
}
