// Package disk reports on file systems, and makes them.
package disk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// Register adds the disk functions and the blockdev states.
func Register(r *call.Registry) {
	call.AddState[Formatted](r, "blockdev.formatted")
	call.AddFunction[Format](r, "disk.format")
	call.AddQuery[Usage](r, "disk.usage", "disk.inodeusage")
	call.AddQuery[Percent](r, "disk.percent")
	call.AddQuery[Identify](r, "disk.blkid")
	call.AddQuery[Type](r, "disk.fstype")
}

// df returns, by mount point, the first five columns of df(1) under the given names.
func df(ctx context.Context, env *call.Env, flags string, columns ...string) (*value.Dict, error) {
	// df fails for one file system that it cannot read, and still lists the rest.
	output, err := env.Command(ctx, process.Command{Args: []string{"df", flags}})
	if err == nil && output.Stdout == "" {
		err = fmt.Errorf("df: %s", strings.TrimSpace(output.Stderr))
	}
	table := &value.Dict{}
	for i, line := range linefile.Split(output.Stdout) {
		words := strings.Fields(line)
		// Both the device and the mount point may hold spaces.
		share := slices.IndexFunc(words[min(4, len(words)):], func(word string) bool { return word == "-" || strings.HasSuffix(word, "%") }) + 4
		if i == 0 || share < 4 {
			continue
		}
		row := value.DictOf(columns[0], strings.Join(words[:share-3], " "))
		for column, name := range columns[1:] {
			row.Set(name, words[share-3+column])
		}
		table.Set(strings.Join(words[share+1:], " "), row)
	}
	return table, err
}

// Usage returns the space or, as disk.inodeusage, the inodes of each file system.
type Usage struct {
	// Args are more flags for df, of the letters `ahHiklPtTxv`.
	Args string `salt:"args"`
}

// Run implements call.Function.
func (a Usage) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if strings.Trim(a.Args, "ahHiklPtTxv") != "" {
		return nil, fmt.Errorf("invalid flags %q", a.Args)
	} else if env.Function == "disk.inodeusage" {
		return df(ctx, env, "-iP"+a.Args, "filesystem", "inodes", "used", "free", "use")
	}
	return df(ctx, env, "-kP"+a.Args, "filesystem", "1K-blocks", "used", "available", "capacity")
}

// Percent returns how full each file system is.
type Percent struct {
	// Args is one mount point to return the figure of.
	Args string `salt:"args"`
}

// Run implements call.Function.
func (a Percent) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	table, err := df(ctx, env, "-kP", "filesystem", "size", "used", "available", "capacity")
	shares := &value.Dict{}
	for point, row := range table.All() {
		shares.Set(point, row.(*value.Dict).At("capacity"))
	}
	if a.Args == "" || err != nil {
		return shares, err
	} else if !shares.Has(a.Args) {
		return nil, fmt.Errorf("nothing is mounted at %s", a.Args)
	}
	return shares.At(a.Args), nil
}

// blkid returns the tags of each device that it finds. It leaves blkid's cache alone, which may be stale.
func blkid(ctx context.Context, env *call.Env, args ...string) (*value.Dict, error) {
	output, err := env.Command(ctx, process.Command{Args: append([]string{"blkid", "-c", "/dev/null", "-o", "export"}, args...)})
	if err == nil && (output.Code != 0 && output.Code != 2 || output.Stderr != "") {
		err = fmt.Errorf("blkid exited with %d: %s", output.Code, strings.TrimSpace(output.Stderr))
	}
	devices, tags := &value.Dict{}, &value.Dict{}
	for _, line := range linefile.Split(output.Stdout) {
		name, setting, found := strings.Cut(line, "=")
		setting = strings.NewReplacer(`\\`, `\`, `\`, "").Replace(setting)
		if name == "DEVNAME" {
			tags = &value.Dict{}
			devices.Set(setting, tags)
		} else if found {
			tags.Set(name, setting)
		}
	}
	return devices, err
}

// Identify returns the tags of block devices, such as UUID and TYPE.
type Identify struct {
	// Device keeps to one device.
	Device string `salt:"device"`
	// Token keeps to those with a tag, such as `TYPE=ext4`.
	Token string `salt:"token"`
}

// Run implements call.Function.
func (a Identify) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Device != "" {
		return blkid(ctx, env, "--", a.Device)
	} else if a.Token != "" {
		return blkid(ctx, env, "-t", a.Token)
	}
	return blkid(ctx, env)
}

// Type returns the type of file system on a device, or "".
type Type struct {
	// Name is the device.
	Name string `salt:"name,required,alias=device"`
}

// probe returns the device's file system and its partition table.
func (a Type) probe(ctx context.Context, env *call.Env) (kind, partitions string, err error) {
	devices, err := blkid(ctx, env, "-p", "--", a.Name)
	for _, tags := range devices.All() {
		kind, _ = tags.(*value.Dict).At("TYPE").(string)
		partitions, _ = tags.(*value.Dict).At("PTTYPE").(string)
	}
	return kind, partitions, err
}

// Run implements call.Function.
func (a Type) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kind, _, err := a.probe(ctx, env)
	return kind, err
}

// Format makes a file system.
type Format struct {
	Type
	// FSType is its type.
	FSType string `salt:"fs_type" default:"ext4"`
	// InodeSize is the bytes for each inode on ext, or the size of an inode on xfs.
	InodeSize int `salt:"inode_size"`
	// LazyInit, 0 or 1, is ext's lazy_itable_init.
	LazyInit *int `salt:"lazy_itable_init"`
	// Fat is 12, 16 or 32.
	Fat int `salt:"fat"`
	// Force overwrites a file system or a partition table.
	Force bool `salt:"force"`
}

func (a Format) options() []string {
	isExt := strings.HasPrefix(a.FSType, "ext")
	var options []string
	add := func(wanted bool, words ...string) {
		if wanted {
			options = append(options, words...)
		}
	}
	add(a.InodeSize > 0 && isExt, "-i", strconv.Itoa(a.InodeSize))
	add(a.InodeSize > 0 && a.FSType == "xfs", "-i", "size="+strconv.Itoa(a.InodeSize))
	add(a.Fat > 0 && strings.HasSuffix(a.FSType, "fat"), "-F", strconv.Itoa(a.Fat))
	add(a.Force && isExt, "-F")
	add(a.Force && (a.FSType == "xfs" || a.FSType == "btrfs"), "-f")
	if a.LazyInit != nil {
		add(isExt, "-E", "lazy_itable_init="+strconv.Itoa(*a.LazyInit))
	}
	return options
}

// mayOverwrite guards data: with no terminal, mkfs.ext4 does not ask.
func (a Format) mayOverwrite(kind, partitions string) error {
	if found := cmp.Or(kind, partitions); found != "" && !a.Force {
		return fmt.Errorf("%s already holds %s; force would destroy it", a.Name, found)
	}
	return call.Operands(a.Name)
}

// Run implements call.Function.
func (a Format) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	kind, partitions, err := a.probe(ctx, env)
	if err := cmp.Or(err, a.mayOverwrite(kind, partitions)); err != nil {
		return nil, err
	}
	_, err = env.Tool(ctx, slices.Concat([]string{"mkfs", "-t", a.FSType}, a.options(), []string{a.Name})...)
	return true, err
}

// Formatted ensures that a device holds a type of file system.
type Formatted struct{ Format }

// Plan implements call.State.
func (a Formatted) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	// A device that cannot be read may still be to come, and Format looks again.
	kind, partitions, _ := a.probe(ctx, env)
	if kind == a.FSType {
		return call.Unchanged(a.Name + " already formatted with " + kind)
	} else if err := a.mayOverwrite(kind, partitions); err != nil {
		return call.Plan{}, err
	}
	return call.Action{
		Would: a.Name + " will be formatted with " + a.FSType, Did: a.Name + " has been formatted with " + a.FSType,
		Changes: value.DictOf("new", a.FSType, "old", kind),
		Do: func(ctx context.Context) error {
			_, err := a.Run(ctx, env)
			return err
		},
	}.Plan()
}
