package mount

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

type activeKey struct{}

// active asks mount(8), which unlike the kernel's own list knows the files behind loop devices and options such as _netdev.
func active(ctx context.Context, env *call.Env) ([]entry, error) {
	return call.Observed(env, activeKey{}, func() ([]entry, error) {
		listing, err := env.Tool(ctx, "mount")
		var mounts []entry
		for _, line := range linefile.Split(listing) {
			device, rest, _ := strings.Cut(line, " on ")
			if at := strings.LastIndex(rest, " type "); at > 0 {
				kind, options, _ := strings.Cut(rest[at+len(" type "):], " (")
				mounts = append(mounts, entry{device: device, point: rest[:at], kind: kind, options: strings.TrimSuffix(options, ")")})
			}
		}
		return mounts, err
	})
}

func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil && filepath.IsAbs(name) {
		return resolved
	}
	return name
}

// activeAt returns the uppermost mount at a point.
func activeAt(ctx context.Context, env *call.Env, point string) (entry, bool, error) {
	mounts, err := active(ctx, env)
	point = cleanPoint(point)
	// Resolving a dead network mount would hang, so the name is tried as it is first.
	if !slices.ContainsFunc(mounts, func(each entry) bool { return each.point == point }) {
		point = realPath(point)
	}
	for _, each := range slices.Backward(mounts) {
		if each.point == point && each.kind != "autofs" {
			return each, true, nil
		}
	}
	return entry{}, false, err
}

// devicePath resolves links, and tags such as UUID=….
func devicePath(ctx context.Context, env *call.Env, device string) string {
	if tag, _, _ := strings.Cut(device, "="); slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag) {
		found, _ := env.Tool(ctx, "blkid", "-c", "/dev/null", "-l", "-o", "device", "-t", device)
		device = cmp.Or(strings.TrimSpace(found), device)
	}
	if strings.HasPrefix(device, "//") {
		return device
	}
	return realPath(unescape(device))
}

func joinOptions(options []string) string { return cmp.Or(strings.Join(options, ","), "defaults") }

// Runner is who mounts.
type Runner struct {
	// User is the account to run mount as.
	User string `salt:"user,keyword"`
}

func (r Runner) run(ctx context.Context, env *call.Env, args ...string) error {
	_, err := env.SucceedAs(ctx, r.User, process.Command{Args: args})
	return err
}

func (r Runner) mount(ctx context.Context, env *call.Env, wanted entry, makePoint bool) error {
	point := cleanPoint(wanted.point)
	if err := safefile.Check(point); errors.Is(err, safefile.ErrPlantedLink) {
		return err
	}
	if makePoint && !safefile.Stat(point).Exists() {
		var owner safefile.Meta
		if r.User != "" {
			user, err := env.Accounts().User(ctx, r.User)
			if err != nil {
				return err
			}
			owner = safefile.Meta{UID: &user.UID, GID: &user.GID}
		}
		if err := safefile.MkdirAll(point, owner); err != nil {
			return err
		}
	}
	if wanted.device == "" {
		return r.run(ctx, env, "mount", "--", point)
	}
	return r.run(ctx, env, "mount", "-o", wanted.options, "-t", cmp.Or(wanted.kind, "auto"), "--", unescape(wanted.device), point)
}

// Point is the first argument of most functions here.
type Point struct {
	// Name is the mount point.
	Name string `salt:"name,required"`
}

// Mount mounts a device, or with none what the table gives for the point. As mount.remount, it changes the options of an active mount.
type Mount struct {
	Point
	// Device is what to mount.
	Device string `salt:"device"`
	// Mkmnt makes the mount point.
	Mkmnt bool `salt:"mkmnt"`
	// Fstype is the type of file system.
	Fstype string `salt:"fstype"`
	// Opts are the mount options.
	Opts bind.CommaList `salt:"opts"`
	Runner
}

// Run implements call.Function.
func (a Mount) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	wanted := entry{device: a.Device, point: a.Name, kind: a.Fstype, options: joinOptions(a.Opts)}
	_, mounted, err := activeAt(ctx, env, a.Name)
	if mounted && env.Function == "mount.remount" {
		wanted.options += ",remount"
	}
	return true, cmp.Or(err, a.mount(ctx, env, wanted, a.Mkmnt))
}

// Unmount unmounts a point.
type Unmount struct {
	Point
	// Device is unmounted in place of the point.
	Device string `salt:"device"`
	// Lazy detaches it even while it is busy.
	Lazy bool `salt:"lazy,keyword"`
	Runner
}

// Run implements call.Function.
func (a Unmount) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if _, mounted, err := activeAt(ctx, env, a.Name); !mounted {
		return a.Name + " does not have anything mounted", err
	}
	args := []string{"umount"}
	if a.Lazy {
		args = append(args, "-l")
	}
	return true, a.run(ctx, env, append(args, "--", cmp.Or(a.Device, a.Name))...)
}

// Active returns the active mounts by mount point.
type Active struct {
	_ bind.Unsupported `salt:"extended,keyword"`
}

// Run implements call.Function.
func (Active) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	mounts, err := active(ctx, env)
	listed := &value.Dict{}
	for _, each := range mounts {
		listed.Set(
			each.point,
			value.DictOf(
				"device", each.device,
				"alt_device", each.device,
				"fstype", each.kind,
				"opts", value.ListOf(strings.Split(each.options, ",")),
			),
		)
	}
	return listed, err
}

// IsMounted reports whether something is mounted at a point.
type IsMounted struct{ Point }

// Run implements call.Function.
func (a IsMounted) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	_, mounted, err := activeAt(ctx, env, a.Name)
	return mounted, err
}
