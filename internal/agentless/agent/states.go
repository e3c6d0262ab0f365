package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"brine/internal/engine"
	"brine/internal/fleet/bus"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// What a deploy asks besides.
const (
	Converge bus.Method[State, *value.Dict]  = "converge"
	Inspect  bus.Method[string, *value.Dict] = "inspect"
)

// State is one state in its flat form.
type State struct {
	Low          *value.Dict  `msg:"low"`
	Test         bool         `msg:"test"`
	Surroundings Surroundings `msg:"in"`
}

func (a *agent) converge(ctx context.Context, state State) (*value.Dict, error) {
	ctx, env, done := a.begin(ctx, "", state.Surroundings)
	defer done()
	env.Test = state.Test
	return engine.RunOne(ctx, env, state.Low)
}

// inspect describes a path without following a link, or returns nil if there is nothing there.
func (a *agent) inspect(ctx context.Context, path string) (*value.Dict, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ctx, env, done := a.begin(ctx, "", Surroundings{})
	defer done()
	meta := safefile.Lstat(path)
	user, _ := env.Accounts().User(ctx, strconv.Itoa(meta.UID))
	group, _ := env.Accounts().Group(ctx, strconv.Itoa(meta.GID))
	// pyinfra gives a mode as the number that its octal digits spell.
	mode, _ := strconv.Atoi(strconv.FormatUint(uint64(meta.Mode), 8))
	kinds := map[fs.FileMode]string{0: "file", fs.ModeDir: "directory", fs.ModeSymlink: "link", fs.ModeSocket: "socket"}
	found := value.DictOf("type", cmp.Or(kinds[info.Mode().Type()], "device"), "user", cmp.Or(user.Name, strconv.Itoa(meta.UID)),
		"group", cmp.Or(group.Name, strconv.Itoa(meta.GID)), "mode", mode, "size", int(info.Size()), "mtime", int(info.ModTime().Unix()))
	if target, err := os.Readlink(path); err == nil {
		found.Set("link_target", target)
	}
	return found, nil
}
