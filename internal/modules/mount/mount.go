// Package mount manages mounts, swap and /etc/fstab, with the tools of util-linux.
package mount

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Register adds the mount module.
func Register(r *call.Registry) {
	call.AddState[Mounted](r, "mount.mounted")
	call.AddState[Unmounted](r, "mount.unmounted")
	call.AddState[Swap](r, "mount.swap")
	call.AddState[FstabPresent](r, "mount.fstab_present")
	call.AddState[FstabAbsent](r, "mount.fstab_absent")
	call.AddFunction[Mount](r, "mount.mount", "mount.remount")
	call.AddFunction[Unmount](r, "mount.umount")
	call.AddFunction[SetFstab](r, "mount.set_fstab")
	call.AddFunction[RemoveFstab](r, "mount.rm_fstab")
	call.AddFunction[SwapOn](r, "mount.swapon")
	call.AddFunction[SwapOff](r, "mount.swapoff")
	call.AddQuery[Active](r, "mount.active")
	call.AddQuery[IsMounted](r, "mount.is_mounted")
	call.AddQuery[Fstab](r, "mount.fstab")
	call.AddQuery[Swaps](r, "mount.swaps")
}

// Pair is a mount point and its device.
type Pair struct {
	Point
	// Device is a path, a tag such as `UUID=…`, or a server's share.
	Device string `salt:"device,required"`
}

// Spec is the fields of a line of fstab.
type Spec struct {
	Pair
	// Fstype is the type of file system.
	Fstype string `salt:"fstype,required"`
	// Opts are the mount options.
	Opts bind.CommaList `salt:"opts" default:"defaults"`
	// Dump is the dump field.
	Dump string `salt:"dump" default:"0"`
	// PassNum is the order of checks at boot.
	PassNum string `salt:"pass_num" default:"0"`
}

func (s Spec) entry() entry {
	return entry{s.Device, s.Name, s.Fstype, joinOptions(s.Opts), s.Dump, s.PassNum}
}

func (s Spec) isBind() bool {
	return slices.Contains(s.Opts, "bind") || slices.Contains(s.Opts, "rbind")
}

// step is one change of several, and the key of the changes that it goes under.
type step struct {
	key    string
	change value.Value
	do     func(context.Context) error
}

func saving(file *linefile.File, change string) step {
	return step{"persist", change, func(context.Context) error { return file.Save() }}
}

// planSteps stops at the first step that fails, and reports those that were done.
func planSteps(subject, done string, steps []step) (call.Plan, error) {
	if len(steps) == 0 {
		return call.Unchanged(subject + " was already " + done)
	}
	return call.Plan{
		Comment: subject + " would be " + done,
		Apply: func(ctx context.Context) (call.Report, error) {
			changes := &value.Dict{}
			for _, each := range steps {
				if err := each.do(ctx); err != nil {
					return call.Report{Changes: changes}, err
				} else if details, ok := each.change.(*value.Dict); ok {
					changes.Update(details)
				} else {
					changes.Set(each.key, each.change)
				}
			}
			return call.Report{Comment: subject + " was " + done, Changes: changes}, nil
		},
	}, nil
}

// Mounted ensures that a device is mounted, and is in the table. An entry that cannot be mounted is not saved.
type Mounted struct {
	Spec
	// Mkmnt makes the mount point.
	Mkmnt bool `salt:"mkmnt"`
	Table
	// Persist keeps the entry in the table.
	Persist bool `salt:"persist" default:"true"`
	// Mount, if false, only writes the table.
	Mount bool `salt:"mount" default:"true"`
	Runner
	Matching
	// DeviceNameRegex lists patterns of other names that the active device may have.
	DeviceNameRegex []string `salt:"device_name_regex"`
	// HiddenOpts are options that never cause a remount.
	HiddenOpts []string `salt:"hidden_opts"`
	// InvisibleOptions are more of those.
	InvisibleOptions []string `salt:"extra_mount_invisible_options"`
	// InvisibleKeys are the names of such options that have values.
	InvisibleKeys []string `salt:"extra_mount_invisible_keys"`
	// IgnoreKeys lists such names by type of file system.
	IgnoreKeys *value.Dict `salt:"extra_mount_ignore_fs_keys"`
	// Translate gives the spelling that an option has once it is active.
	Translate *value.Dict  `salt:"extra_mount_translate_options"`
	_         bind.Ignored `salt:"bind_mount_copy_active_opts,keyword"`
}

// Plan implements call.State.
func (a Mounted) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	var steps []step
	var file *linefile.File
	var change string
	var err error
	if a.Persist {
		if file, change, err = a.put(a.entry(), a.Matching); err != nil {
			return call.Plan{}, err
		}
	}
	if a.Mount {
		if steps, err = a.steps(ctx, env, a.newOptions(change)); err != nil {
			return call.Plan{}, err
		}
	} else if a.Mkmnt && !safefile.Stat(a.Name).Exists() {
		steps = append(steps, step{"mkmnt", true, func(context.Context) error { return safefile.MkdirAll(a.Name, safefile.Meta{}) }})
	}
	if change != "" {
		steps = append(steps, saving(file, change))
	}
	return planSteps(a.Name, map[bool]string{true: "mounted", false: "in " + a.Config}[a.Mount], steps)
}

// newOptions lists the options that a change adds to an existing entry of the table.
func (a Mounted) newOptions(change string) []string {
	if change != updated {
		return nil
	}
	// The table was read a moment ago, without an error.
	file, _ := linefile.Read(a.Config)
	options := slices.Clone(a.Opts)
	for _, line := range file.Lines {
		if found, ok := parse(line); ok && found.point == cleanPoint(a.Name) {
			options = slices.DeleteFunc(options, func(option string) bool { return slices.Contains(strings.Split(found.options, ","), option) })
		}
	}
	return options
}

// Watch implements call.Watcher.
func (a Mounted) Watch(_ context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return planSteps(a.Name, "remounted", []step{{"remount", true, a.remount(env)}})
}

func (a Mounted) remount(env *call.Env) func(context.Context) error {
	wanted := a.entry()
	wanted.options += ",remount"
	return func(ctx context.Context) error { return a.mount(ctx, env, wanted, false) }
}

func (a Mounted) steps(ctx context.Context, env *call.Env, newOptions []string) ([]step, error) {
	mount := step{"mount", true, func(ctx context.Context) error { return a.mount(ctx, env, a.entry(), a.Mkmnt) }}
	have, mounted, err := activeAt(ctx, env, a.Name)
	if !mounted {
		return []step{mount}, err
	}
	unmount := func(why string) step {
		return step{"umount", why, func(ctx context.Context) error { return a.run(ctx, env, "umount", "--", have.point) }}
	}
	if same, err := a.isDevice(ctx, env, have); !same {
		return []step{unmount("Forced unmount because devices don't match. Wanted: " + a.Device + ", current: " + have.device), mount}, err
	}
	lacking := strings.Join(a.lacking(have, newOptions), ",")
	switch {
	case lacking == "":
		return nil, nil
	case strings.HasPrefix(a.Fstype, "nfs") || strings.HasPrefix(a.Fstype, "fuse") || a.Fstype == "cifs":
		return []step{unmount("Forced unmount and mount because options (" + lacking + ") changed"), mount}, nil
	}
	return []step{{"umount", "Forced remount because options (" + lacking + ") changed", a.remount(env)}}, nil
}

func (a Mounted) isDevice(ctx context.Context, env *call.Env, have entry) (bool, error) {
	if a.isBind() {
		return safefile.Stat(unescape(a.Device)).Same(safefile.Stat(have.point)), nil
	}
	// The kernel lists a FUSE device without its "helper#", and a file system in memory under any name.
	wanted := strings.TrimRight(devicePath(ctx, env, a.Device[strings.IndexByte(a.Device, '#')+1:]), "/")
	if wanted == strings.TrimRight(devicePath(ctx, env, have.device), "/") ||
		have.kind == a.Fstype && !strings.ContainsAny(a.Device+have.device, "/=:") {
		return true, nil
	}
	for _, pattern := range a.DeviceNameRegex {
		compiled, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		} else if match, err := compiled.Search(have.device); match != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// lacking lists the options that call for a remount. The kernel hides or respells many, so those
// that it does not always show count only in the run that adds them to the table's entry.
func (a Mounted) lacking(have entry, newOptions []string) []string {
	shown := strings.Split(have.options, ",")
	ignored := slices.Concat(a.HiddenOpts, a.InvisibleOptions, a.InvisibleKeys,
		strings.Fields("defaults auto noauto user users nouser owner group nofail _netdev bind rbind loop comment bg fg retry nobootwait"))
	for _, key := range value.OneOrMany(a.IgnoreKeys.At(a.Fstype)) {
		ignored = append(ignored, value.Str(key))
	}
	var lacking []string
	for _, option := range a.Opts {
		if spelling, ok := a.Translate.Get(option); ok {
			option = value.Str(spelling)
		}
		key, setting, _ := strings.Cut(option, "=")
		differs := slices.Contains(newOptions, option)
		switch {
		case slices.Contains(shown, option) || slices.Contains(ignored, option) || slices.Contains(ignored, key) || strings.HasPrefix(key, "x-"):
			differs = false
		case slices.Contains([]string{"ro", "rw", "nosuid", "nodev", "noexec", "noatime", "sync"}, option):
			differs = true
		case slices.Contains([]string{"suid", "dev", "exec"}, option):
			differs = slices.Contains(shown, "no"+option)
		case key == "size" && a.Fstype == "tmpfs" && kibibytes(setting) > 0:
			differs = !slices.Contains(shown, fmt.Sprintf("size=%dk", kibibytes(setting)))
		}
		if key == "password" || key == "pass" {
			option = key
		}
		if differs {
			lacking = append(lacking, option)
		}
	}
	return slices.Sorted(slices.Values(lacking))
}

// kibibytes reads a size such as "2G", or returns 0 for one that the kernel may round.
func kibibytes(size string) int {
	for unit, scale := range map[string]int{"m": 1 << 10, "g": 1 << 20} {
		if digits, ok := strings.CutSuffix(strings.ToLower(size), unit); ok {
			number, _ := strconv.Atoi(digits)
			return number * scale
		}
	}
	return 0
}

// Unmounted ensures that nothing is mounted at a point.
type Unmounted struct {
	Point
	// Device keeps to that device.
	Device string `salt:"device"`
	Table
	// Persist also removes the entry from the table.
	Persist bool `salt:"persist"`
	Runner
}

// Plan implements call.State.
func (a Unmounted) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	have, mounted, err := activeAt(ctx, env, a.Name)
	if mounted && a.Device != "" {
		mounted = devicePath(ctx, env, a.Device) == devicePath(ctx, env, have.device) || safefile.Stat(a.Device).Same(safefile.Stat(have.point))
	}
	var steps []step
	if mounted {
		steps = append(steps, step{"umount", true, func(ctx context.Context) error { return a.run(ctx, env, "umount", "--", have.point) }})
	}
	if a.Persist && err == nil {
		var file *linefile.File
		var had bool
		file, had, err = a.drop(a.Name, a.Device)
		if had {
			steps = append(steps, saving(file, "purged"))
		}
	}
	if err != nil {
		return call.Plan{}, err
	}
	return planSteps(a.Name, "unmounted", steps)
}
