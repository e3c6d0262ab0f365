package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"brine/internal/call"
	"brine/internal/compile/top"
	"brine/internal/config"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

var kinds = [...]string{modulesKind, statesKind, grainsKind, utilsKind, runnersKind}

// Salt has these kinds too. A tree that has files of one is told that they do nothing here.
const (
	minionsKinds = "beacons clouds engines executors log_handlers matchers output proxymodules renderers returners sdb serializers thorium"
	otherKinds   = minionsKinds + " pillar tops wrapper"
)

func registerSync(r *call.Registry) {
	call.AddFunction[Sync](r, "saltutil.sync_all")
	for _, kind := range kinds {
		call.AddFunction[Sync](r, "saltutil.sync_"+kind)
	}
	for kind := range strings.FieldsSeq(otherKinds) {
		call.AddQuery[SyncUnsupported](r, "saltutil.sync_"+kind)
	}
	call.AddQuery[ListSynced](r, "saltutil.list_extmods")
}

// Sync copies the tree's own Python to this machine: the kind that the function is named for, or all of it.
// It returns the modules that changed. A highstate does this by itself.
type Sync struct {
	// Saltenv lists the environments to take files from. The default is those that the top file gives this machine, or base.
	Saltenv bind.CommaList `salt:"saltenv"`
	// Refresh then compiles the pillar again, if grains changed.
	Refresh bool `salt:"refresh" default:"true"`
	// Allowed lists the only modules to copy, or maps each kind to such a list.
	Allowed value.Value `salt:"extmod_whitelist"`
	// Denied lists modules not to copy, in the same way.
	Denied value.Value  `salt:"extmod_blacklist"`
	_      bind.Ignored `salt:"clean_pillar_cache"`
}

// Run implements call.Function.
func (a Sync) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	var err error
	if a.Saltenv, err = a.envs(ctx, env); err != nil {
		return nil, err
	}
	if kind := strings.TrimPrefix(env.Function, "saltutil.sync_"); kind != "all" {
		return a.syncKind(ctx, env, kind)
	}
	changed := &value.Dict{}
	for _, kind := range kinds {
		if kind != runnersKind || env.Config.Role == config.Master {
			names, kindErr := a.syncKind(ctx, env, kind)
			changed.Set(kind, names)
			err = errors.Join(err, kindErr)
		}
	}
	listed := otherKinds
	if env.Config.Role == config.Minion && env.Config.Text("file_client") != "local" {
		listed = minionsKinds
	}
	for kind := range strings.FieldsSeq(listed) {
		changed.Set(kind, value.NewList())
	}
	return changed, err
}

// SyncUnsupported is for a kind of Python that Brine does not load. It fails if the tree has any.
type SyncUnsupported Sync

// Run implements call.Function.
func (a SyncUnsupported) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	envs, err := Sync(a).envs(ctx, env)
	if err != nil {
		return nil, err
	}
	kind := strings.TrimPrefix(env.Function, "saltutil.sync_")
	sources, err := treeSources(ctx, env, kind, envs)
	if len(sources) > 0 {
		return nil, bridge{}.Unsupported("_" + kind)
	}
	return value.NewList(), err
}

func (a Sync) envs(ctx context.Context, env *call.Env) ([]string, error) {
	if len(a.Saltenv) > 0 {
		return a.Saltenv, nil
	}
	if env.Saltenv != "" || env.Config.Role == config.Master {
		return []string{env.SourceEnv()}, nil
	}
	// A top file may call the very modules that are yet to be copied, so its failure is not the sync's.
	picks, _ := top.Reader{Env: env, Tree: env.Tree, File: env.Config.Text("state_top")}.States(ctx, "")
	var envs []string
	for _, pick := range picks {
		envs = append(envs, pick.Saltenv)
	}
	if len(envs) == 0 {
		return []string{"base"}, context.Cause(ctx)
	}
	return slices.Compact(envs), nil
}

// Sync implements call.Extensions. Without always, it acts only on a machine that has never synced.
func (bridge) Sync(ctx context.Context, env *call.Env, always bool) error {
	_, err := os.Stat(syncedFolder(env))
	synced := err == nil
	if env.Config.Role == config.Master || env.Config.Values.At("autoload_dynamic_modules") == false || synced && !always {
		return nil
	}
	if !synced {
		if found, err := hasPython(ctx, env); !found {
			return err
		}
	}
	_, err = env.Call(ctx, "saltutil.sync_all", nil, nil)
	return err
}

func hasPython(ctx context.Context, env *call.Env) (bool, error) {
	envs, err := []string{env.Saltenv}, error(nil)
	if env.Saltenv == "" {
		envs, err = env.Tree.Environments(ctx)
	}
	for _, saltenv := range envs {
		entries, err := env.Tree.List(ctx, saltenv, "_")
		if found := slices.ContainsFunc(entries, func(entry call.FileEntry) bool { return path.Ext(entry.Path) == ".py" }); found || err != nil {
			return found, err
		}
	}
	return false, err
}

// Unsupported returns the error for a Python file of the tree that Brine would never load, or nil.
func (bridge) Unsupported(treePath string) error {
	folder, _, _ := strings.Cut(treePath, "/")
	if slices.Contains(strings.Fields(otherKinds), strings.TrimPrefix(folder, "_")) {
		return fmt.Errorf("custom code in %s %w", folder, bind.ErrUnsupported)
	}
	return nil
}

func (a Sync) syncKind(ctx context.Context, env *call.Env, kind string) (*value.List, error) {
	wanted, err := treeSources(ctx, env, kind, a.Saltenv)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(wanted, func(name, _ string) bool { return !a.permits(env, kind, name) })
	changed, err := mirror(filepath.Join(syncedFolder(env), kind), wanted, env.Config.Values.At("clean_dynamic_modules") != false)
	names := value.NewList()
	for _, name := range changed {
		if _, added := wanted[name]; added {
			names.Append(kind + "." + strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", "."))
		}
	}
	if len(changed) > 0 && kind == grainsKind && err == nil {
		if err = env.RefreshGrains(ctx); err == nil && a.Refresh {
			err = env.Pillars.Refresh(ctx, env)
		}
	}
	return names, err
}

func (a Sync) permits(env *call.Env, kind, file string) bool {
	list := func(given value.Value, setting string) (names bind.CommaList, applies bool) {
		if given == nil {
			given = env.Config.Values.At(setting)
		}
		if byKind, ok := given.(*value.Dict); ok {
			given = byKind.At(kind)
		}
		_ = names.Bind(given) // An item that is not a name permits nothing.
		return names, given != nil
	}
	module, _, _ := strings.Cut(strings.TrimSuffix(file, ".py"), "/")
	allowed, limited := list(a.Allowed, "extmod_whitelist")
	denied, _ := list(a.Denied, "extmod_blacklist")
	return (!limited || slices.Contains(allowed, module)) && !slices.Contains(denied, module)
}

// treeSources reads a kind's Python files from the tree. A later environment wins.
func treeSources(ctx context.Context, env *call.Env, kind string, envs []string) (map[string]string, error) {
	sources, prefix := map[string]string{}, "_"+kind+"/"
	for _, saltenv := range envs {
		entries, err := env.Tree.List(ctx, saltenv, prefix)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := strings.TrimPrefix(entry.Path, prefix); path.Ext(name) == ".py" && !entry.Mode.IsDir() && filepath.IsLocal(name) {
				file, err := env.Tree.Read(ctx, saltenv, entry.Path)
				if err != nil {
					return nil, err
				}
				sources[name] = file.Text
			}
		}
	}
	return sources, nil
}

func syncedSources(folder string) (map[string]string, error) {
	sources := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".py" {
			return err
		}
		text, err := os.ReadFile(filepath.Join(folder, name))
		sources[name] = string(text)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return sources, nil
	}
	return sources, err
}

// mirror makes a folder hold the wanted files, and returns the names that it wrote or removed.
func mirror(folder string, wanted map[string]string, clean bool) ([]string, error) {
	if _, err := os.Stat(folder); err != nil && len(wanted) == 0 {
		return nil, nil // There is nothing to write and nothing to remove.
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	have, err := syncedSources(folder)
	var changed []string
	for name, text := range wanted {
		if old, exists := have[name]; !exists || old != text {
			target := filepath.Join(folder, name)
			changed, err = append(changed, name), errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), safefile.Write(target, []byte(text), 0o600))
		}
	}
	for name := range have {
		if _, kept := wanted[name]; !kept && clean {
			changed, err = append(changed, name), errors.Join(err, os.Remove(filepath.Join(folder, name)))
		}
	}
	if len(wanted) == 0 {
		_ = os.Remove(folder) // Only if it is empty, so that Python is not started for nothing.
	}
	slices.Sort(changed)
	return changed, err
}

// ListSynced lists the custom modules on this machine, by kind.
type ListSynced struct{}

// Run implements call.Function.
func (ListSynced) Run(_ context.Context, env *call.Env) (value.Value, error) {
	listed := &value.Dict{}
	for _, kind := range kinds {
		sources, err := syncedSources(filepath.Join(syncedFolder(env), kind))
		if err != nil {
			return nil, err
		}
		names := value.NewList()
		for _, name := range slices.Sorted(maps.Keys(sources)) {
			names.Append(strings.TrimSuffix(name, ".py"))
			listed.Set(kind, names)
		}
	}
	return listed, nil
}
