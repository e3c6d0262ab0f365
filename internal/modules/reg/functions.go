package reg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/reg/winreg"
)

// Place is the first arguments of a function about one key.
type Place struct {
	// Hive is HKLM, HKCU, HKU, HKCR, HKCC or one of their long names.
	Hive string `salt:"hive,required"`
	// Key is the path below the hive.
	Key string `salt:"key,literal"`
}

func (p Place) with(view View, use func(winreg.Key) (value.Value, error)) (value.Value, error) {
	key, err := winreg.NewKey(p.Hive, p.Key, view.Use32)
	if err != nil {
		return nil, err
	}
	return use(key)
}

func (p Place) describe(held winreg.Value) *value.Dict {
	return value.DictOf("hive", p.Hive, "key", p.Key, "vname", shown(held.Name), "vdata", held.Data(), "vtype", held.Type.String(), "success", true)
}

// unreadable says why a key gave nothing, if that is an answer and not a fault.
func unreadable(key winreg.Key, err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "Cannot find key: " + key.String()
	case errors.Is(err, fs.ErrPermission):
		return "Access is denied: " + key.String()
	}
	return ""
}

// listed returns a list, or false and the reason why a key gave none.
func listed(key winreg.Key, items *value.List, err error) (value.Value, error) {
	if reason := unreadable(key, err); reason != "" {
		return value.Tuple{false, reason}, nil
	}
	return items, err
}

// ReadValue describes a value of the Windows registry, under `vdata` and `vtype`. If it is missing, `success` is false.
type ReadValue struct {
	Place
	// ValueName names the value. Without one it is the key's default value.
	ValueName string `salt:"vname,literal"`
	View
}

// Run implements call.Function.
func (a ReadValue) Run(context.Context, *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) {
		held, err := key.Read(a.ValueName)
		answer, reason := a.describe(winreg.Value{Name: a.ValueName, Type: winreg.Text}), unreadable(key, err)
		switch {
		case held != nil:
			return a.describe(*held), nil
		case err == nil && a.ValueName == "":
			answer.Set("vdata", "(value not set)")
			return answer, nil
		case err == nil:
			reason = "Cannot find " + a.ValueName + " in " + key.String()
		case reason == "":
			return nil, err
		}
		answer.Update(value.DictOf("vdata", nil, "vtype", nil, "success", false, "comment", reason))
		return answer, nil
	})
}

// ValueExists reports whether a key of the Windows registry has a value. Every key has a default value.
type ValueExists ReadValue

// Run implements call.Function.
func (a ValueExists) Run(context.Context, *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) {
		if a.ValueName == "" {
			return key.Exists()
		}
		held, err := lookUp(key, a.ValueName)
		return held != nil, err
	})
}

// DeleteValue removes a value of the Windows registry. It returns true, or null if there was none.
type DeleteValue ReadValue

// Run implements call.Function.
func (a DeleteValue) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if removed, err := call.Ensure(ctx, env, Absent{Name: a.Hive + `\` + a.Key, ValueName: a.ValueName, View: a.View}); err != nil || !removed {
		return nil, err
	}
	return true, nil
}

// SetValue writes a value of the Windows registry, makes its key if need be, and returns true.
type SetValue struct {
	Place
	Entry
	View
	// Volatile makes a new key last only until the next boot.
	Volatile bool `salt:"volatile"`
}

// Run implements call.Function.
func (a SetValue) Run(_ context.Context, env *call.Env) (value.Value, error) {
	stored, err := a.stored()
	if err != nil {
		return nil, err
	}
	return a.with(a.View, func(key winreg.Key) (value.Value, error) { return true, announce(env, key.Write(stored, a.Volatile)) })
}

// KeyExists reports whether the Windows registry has a key.
type KeyExists struct {
	Place
	View
}

// Run implements call.Function.
func (a KeyExists) Run(context.Context, *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) { return key.Exists() })
}

// ListKeys names the keys directly below a key of the Windows registry, or returns false and a reason.
type ListKeys KeyExists

// Run implements call.Function.
func (a ListKeys) Run(context.Context, *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) {
		names, err := key.Subkeys()
		return listed(key, value.ListOf(names), err)
	})
}

// ListValues describes each value of a key of the Windows registry, or returns false and a reason.
type ListValues KeyExists

// Run implements call.Function.
func (a ListValues) Run(context.Context, *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) {
		listing, err := key.List()
		described := value.NewList()
		for _, held := range listing.Values {
			described.Append(a.describe(held))
		}
		return listed(key, described, err)
	})
}

// DeleteKey removes a key of the Windows registry with all that is below it. It lists the keys
// under `Deleted` and `Failed`, or returns false if there was none.
type DeleteKey KeyExists

// Run implements call.Function.
func (a DeleteKey) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.with(a.View, func(key winreg.Key) (value.Value, error) {
		if exists, err := key.Exists(); !exists {
			return false, err
		}
		deleted, failures := key.DeleteTree()
		failed := value.NewList()
		for _, failure := range failures {
			failed.Append(failure.Error())
		}
		result := job.Result{Value: value.DictOf("Deleted", value.ListOf(deleted), "Failed", failed), Retcode: min(len(failures), 1)}
		return result, announce(env, nil)
	})
}

// BroadcastChange tells running Windows programs that the environment has changed, and returns true.
type BroadcastChange struct{}

// Run implements call.Function.
func (BroadcastChange) Run(context.Context, *call.Env) (value.Value, error) {
	return true, winreg.Broadcast()
}

// ImportFile loads a .reg file into the Windows registry, and returns true.
type ImportFile struct {
	// Source is the file's address or path.
	Source string `salt:"source,required"`
	View
}

// Run implements call.Function.
func (a ImportFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if runtime.GOOS != "windows" {
		return nil, fmt.Errorf("the registry %w", call.ErrWindowsOnly)
	}
	fetched, err := fetch.Source{Address: a.Source, UseEtag: true}.Fetch(ctx, env)
	if err != nil {
		return nil, err
	}
	view := "/reg:64"
	if a.Use32 {
		view = "/reg:32"
	}
	_, err = env.Tool(ctx, "reg.exe", "import", fetched.Local, view)
	return true, err
}
