package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// entry is one line of fstab(5), or one active mount.
type entry struct{ device, point, kind, options, dump, pass string }

func escape(field string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`).Replace(field)
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n").Replace(field)
}

func cleanPoint(point string) string { return path.Clean(unescape(point)) }

func parse(line string) (entry, bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 || fields[0][0] == '#' {
		return entry{}, false
	}
	fields = append(fields, "", "", "")
	return entry{
		unescape(fields[0]),
		cleanPoint(fields[1]),
		fields[2],
		unescape(cmp.Or(fields[3], "defaults")),
		cmp.Or(fields[4], "0"),
		cmp.Or(fields[5], "0"),
	}, true
}

func (e entry) String() string {
	return fmt.Sprintf("%s\t\t%s\t%s\t%s\t%s %s", escape(e.device), escape(e.point), e.kind, escape(e.options), e.dump, e.pass)
}

// sorted makes entries comparable whatever the order of their options.
func (e entry) sorted() entry {
	e.options = strings.Join(slices.Sorted(strings.SplitSeq(e.options, ",")), ",")
	return e
}

func (e entry) field(name string) (string, bool) {
	text, ok := map[string]string{"device": e.device, "name": e.point, "fstype": e.kind, "opts": e.options, "dump": e.dump, "pass_num": e.pass}[name]
	return text, ok
}

// What a change does to the table, as a state's changes spell it.
const (
	added   = "new"
	updated = "update"
)

// Table names the file of mounts.
type Table struct {
	// Config is the file.
	Config string `salt:"config" default:"/etc/fstab"`
}

// Matching says which line of the table an entry replaces.
type Matching struct {
	// MatchOn lists the fields that must be the same: device, name, fstype, opts, dump or pass_num. `auto` is the mount point or, for swap, the device.
	MatchOn bind.CommaList `salt:"match_on,keyword" default:"auto"`
}

func (m Matching) matcher(wanted entry) (func(string) bool, error) {
	fields := []string(m.MatchOn)
	if len(fields) == 0 || fields[0] == "auto" {
		fields = []string{"name"}
		if wanted.kind == "swap" || !path.IsAbs(wanted.point) {
			fields = []string{"device"}
		}
	}
	for _, name := range fields {
		if _, ok := wanted.field(name); !ok {
			return nil, fmt.Errorf("match_on has the unknown field %q", name)
		}
	}
	return func(line string) bool {
		found, ok := parse(line)
		return ok && !slices.ContainsFunc(fields, func(name string) bool {
			have, _ := found.field(name)
			want, _ := wanted.field(name)
			return have != want
		})
	}, nil
}

// put returns the table with an entry in it, and added, updated or "".
func (t Table) put(wanted entry, matching Matching) (*linefile.File, string, error) {
	wanted, ok := parse(wanted.String())
	if !ok || strings.Count(strings.Join(strings.Fields(wanted.String()), " "), " ") != 5 {
		return nil, "", errors.New("the entry would not be a line of fstab")
	}
	file, readErr := linefile.Read(t.Config)
	matches, err := matching.matcher(wanted)
	if err := errors.Join(readErr, err); err != nil {
		return nil, "", err
	}
	change := added
	for _, line := range file.Lines {
		if found, _ := parse(line); found.sorted() == wanted.sorted() {
			return file, "", nil
		} else if matches(line) {
			change = updated
		}
	}
	file.Set(matches, wanted.String())
	return file, change, nil
}

// drop returns the table without a mount point's lines, and whether it had any. An empty device is any.
func (t Table) drop(point, device string) (*linefile.File, bool, error) {
	file, err := linefile.Read(t.Config)
	had := len(file.Lines)
	file.Lines = slices.DeleteFunc(file.Lines, func(line string) bool {
		found, ok := parse(line)
		return ok && found.point == cleanPoint(point) && (device == "" || found.device == unescape(device))
	})
	return file, len(file.Lines) < had, err
}

// Line is the first arguments of the fstab states.
type Line struct {
	// Name is the device.
	Name string `salt:"name,required"`
	// File is the mount point.
	File string `salt:"fs_file,required"`
	// MountBy names the device in the table by its uuid, label, partuuid or partlabel, or as a device.
	MountBy string `salt:"mount_by,keyword"`
}

func (l Line) device(ctx context.Context, env *call.Env) (string, error) {
	tag := strings.ToUpper(l.MountBy)
	if tag == "" || strings.HasPrefix(l.Name, tag+"=") {
		return l.Name, nil
	}
	device := devicePath(ctx, env, l.Name)
	if tag == "DEVICE" {
		return device, nil
	}
	said, err := env.Tool(ctx, "blkid", "-c", "/dev/null", "-o", "value", "-s", tag, "--", device)
	if said = strings.TrimSpace(said); said == "" {
		return "", errors.Join(fmt.Errorf("cannot find the %s of %s", tag, l.Name), err)
	}
	return tag + "=" + said, nil
}

// FstabPresent ensures that the table has an entry.
type FstabPresent struct {
	Line
	// Type is the type of file system.
	Type string `salt:"fs_vfstype,required"`
	// Options are the mount options.
	Options bind.CommaList `salt:"fs_mntops" default:"defaults"`
	// Freq is the dump field.
	Freq string `salt:"fs_freq" default:"0"`
	// Pass is the order of checks at boot.
	Pass string `salt:"fs_passno" default:"0"`
	Table
	// Mount mounts an entry that is new.
	Mount bool `salt:"mount" default:"true"`
	Matching
	// NotChange leaves an existing entry as it is.
	NotChange bool         `salt:"not_change"`
	_         bind.Ignored `salt:"fs_mount,keyword"`
}

// Plan implements call.State.
func (a FstabPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	device, err := a.device(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	wanted := entry{device, a.File, a.Type, joinOptions(a.Options), a.Freq, a.Pass}
	file, change, err := a.put(wanted, a.Matching)
	if change == "" || change == updated && a.NotChange {
		return call.Plan{Comment: a.File + " entry was already in " + a.Config}, err
	}
	return call.Plan{
		Comment: a.File + " entry will be written in " + a.Config,
		Apply: func(ctx context.Context) (call.Report, error) {
			if err := file.Save(); err != nil {
				return call.Report{}, err
			}
			report := call.Report{
				Comment: a.File + " entry written in " + a.Config,
				Changes: value.DictOf("persist", strings.Replace(change, updated, "change", 1)),
			}
			_, mounted, err := activeAt(ctx, env, a.File)
			if err == nil && change == added && a.Mount && !mounted && a.Type != "swap" {
				err = Runner{}.mount(ctx, env, wanted, false)
			}
			return report, err
		},
	}, nil
}

// FstabAbsent ensures that the table does not have an entry.
type FstabAbsent struct {
	Line
	Table
}

// Plan implements call.State.
func (a FstabAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	device, err := a.device(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	file, had, err := a.drop(a.File, device)
	if !had {
		return call.Plan{Comment: a.File + " entry is already missing in " + a.Config}, err
	}
	return call.Action{
		Would: a.File + " entry will be removed from " + a.Config, Did: a.File + " entry removed from " + a.Config,
		Changes: value.DictOf("persist", "removed"), Do: func(context.Context) error { return file.Save() },
	}.Plan()
}

// SetFstab writes an entry, and returns "new", "change" or "present".
type SetFstab struct {
	Spec
	Table
	// Test only says what would be done.
	Test bool `salt:"test"`
	Matching
	// NotChange leaves an existing entry as it is.
	NotChange bool `salt:"not_change"`
}

// Run implements call.Function.
func (a SetFstab) Run(context.Context, *call.Env) (value.Value, error) {
	file, change, err := a.put(a.entry(), a.Matching)
	if change == "" || change == updated && a.NotChange {
		return "present", err
	} else if !a.Test {
		err = file.Save()
	}
	return strings.Replace(change, updated, "change", 1), err
}

// RemoveFstab removes an entry.
type RemoveFstab struct {
	Pair
	Table
}

// Run implements call.Function.
func (a RemoveFstab) Run(context.Context, *call.Env) (value.Value, error) {
	file, had, err := a.drop(a.Name, a.Device)
	if had {
		err = file.Save()
	}
	return true, err
}

// Fstab returns the table's entries by mount point.
type Fstab struct{ Table }

// Run implements call.Function.
func (a Fstab) Run(context.Context, *call.Env) (value.Value, error) {
	file, err := linefile.Read(a.Config)
	entries := &value.Dict{}
	for _, line := range file.Lines {
		if found, ok := parse(line); ok {
			for entries.Has(found.point) {
				found.point += "_"
			}
			entries.Set(found.point, value.DictOf("device", found.device, "fstype", found.kind,
				"opts", value.ListOf(strings.Split(found.options, ",")), "dump", found.dump, "pass", found.pass))
		}
	}
	return entries, err
}
