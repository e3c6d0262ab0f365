package beacon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/lang/value"
)

// watched is an inotify beacon on a folder of its own. The kernel queues an event before the change returns, so nothing waits.
type watched struct {
	watcher
	t      *testing.T
	env    *call.Env
	folder string
	events []string
}

// watchFolder makes some folders, and starts a beacon whose settings have DIR for the one above them.
func watchFolder(t *testing.T, settings string, folders ...string) *watched {
	made := &watched{t: t, folder: t.TempDir()}
	for _, folder := range folders {
		made.must(os.MkdirAll(made.path(folder), 0o755))
	}
	beacons, err := parse(t, "inotify: "+strings.ReplaceAll(settings, "DIR", made.folder))
	made.must(err)
	own := config.New(t.TempDir(), config.Minion, value.DictOf("root_dir", t.TempDir()))
	machine, err := call.NewMachine(own, call.NewRegistry(), slog.New(slog.DiscardHandler))
	made.must(err)
	made.env, made.Beacon = machine.NewEnv(call.Job{ID: "m1"}), beacons[0]
	made.set = &Set{Send: func(_ context.Context, _ string, data *value.Dict) error {
		made.events = append(made.events, value.Str(data.At("change"))+" "+strings.TrimPrefix(value.Str(data.At("path")), made.folder+"/"))
		return nil
	}}
	made.expect()
	return made
}

func (w *watched) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *watched) path(name string) string {
	return filepath.Join(w.folder, name)
}

func (w *watched) write(names ...string) {
	for _, name := range names {
		w.must(os.WriteFile(w.path(name), []byte("text"), 0o644))
	}
}

func (w *watched) expect(want ...string) {
	w.t.Helper()
	w.events = nil
	if w.must(w.take(w.t.Context(), w.env, true)); !slices.Equal(w.events, want) {
		w.t.Errorf("got %q, want %q", w.events, want)
	}
}

func TestBadWatchesAreRefused(t *testing.T) {
	refuses(t, map[string]string{
		"inotify: [files: {/etc: [mask: [open]]}]":                  "/etc must be a dict of options",
		"inotify: [files: {/etc: {exclude: ['(': {regex: true}]}}]": "/etc: exclude:",
	})
}

func TestMovedFoldersAreFollowed(t *testing.T) {
	beacon := watchFolder(t, "[files: {DIR/in: {mask: [close_write], recurse: true}}]", "in/old/deep", "in/leaving/deep")
	beacon.must(errors.Join(os.Rename(beacon.path("in/old"), beacon.path("in/new")), os.Rename(beacon.path("in/leaving"), beacon.path("out"))))
	beacon.expect()
	beacon.write("in/new/a", "in/new/deep/b", "out/deep/c")
	beacon.expect("IN_CLOSE_WRITE in/new/a", "IN_CLOSE_WRITE in/new/deep/b")
}

func TestNearestRuleApplies(t *testing.T) {
	beacon := watchFolder(t, `[files: {DIR/sub: {mask: [create]}, DIR: {mask: [modify], recurse: true, exclude: ['\.swp$': {regex: true}]}}, coalesce: true]`, "sub")
	beacon.write("sub/a", "b", "b.swp", "b")
	beacon.expect("IN_CREATE sub/a", "IN_MODIFY b")
}

func TestStateRunBetweenLooksIsNoticed(t *testing.T) {
	beacon := watchFolder(t, "[files: {DIR: {mask: [close_write]}}, disable_during_state_run: true]")
	beacon.write("before")
	beacon.must(beacon.take(t.Context(), beacon.env, false))
	settings := beacon.env.Config
	beacon.must(errors.Join(os.MkdirAll(settings.RunDir(), 0o700), os.WriteFile(settings.StateLock(), []byte("a run"), 0o600)))
	beacon.write("managed")
	beacon.expect("IN_CLOSE_WRITE before")
	beacon.write("after")
	beacon.expect("IN_CLOSE_WRITE after")
}
