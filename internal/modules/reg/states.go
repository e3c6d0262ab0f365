// Package reg manages the Windows registry.
package reg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/reg/winreg"
)

// Register adds the reg module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "reg.present")
	call.AddState[Absent](r, "reg.absent")
	call.AddState[KeyAbsent](r, "reg.key_absent")
	call.AddFunction[SetValue](r, "reg.set_value")
	call.AddFunction[DeleteValue](r, "reg.delete_value")
	call.AddFunction[DeleteKey](r, "reg.delete_key_recursive")
	call.AddFunction[ImportFile](r, "reg.import_file")
	call.AddFunction[BroadcastChange](r, "reg.broadcast_change")
	call.AddQuery[ReadValue](r, "reg.read_value")
	call.AddQuery[KeyExists](r, "reg.key_exists")
	call.AddQuery[ValueExists](r, "reg.value_exists")
	call.AddQuery[ListKeys](r, "reg.list_keys")
	call.AddQuery[ListValues](r, "reg.list_values")
}

// View is the argument that chooses between the registry's two views.
type View struct {
	// Use32 means the registry as 32-bit programs see it.
	Use32 bool `salt:"use_32bit_registry"`
}

func (v View) parse(name string) (winreg.Key, error) {
	hive, path, _ := strings.Cut(name, `\`)
	return winreg.NewKey(hive, path, v.Use32)
}

// Entry is the arguments that give a value.
type Entry struct {
	// ValueName names the value. Without one it is the key's default value.
	ValueName string `salt:"vname,literal"`
	// Data is text, a number, a list of texts or bytes, as the type needs.
	Data value.Value `salt:"vdata"`
	// Type is REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD, REG_BINARY or REG_NONE.
	Type winreg.Type `salt:"vtype" default:"REG_SZ"`
}

func (e Entry) stored() (winreg.Value, error) {
	stored, err := winreg.NewValue(e.ValueName, e.Type, e.Data)
	if err != nil {
		err = fmt.Errorf(`"vdata" for %s %w`, e.Type, err)
	}
	return stored, err
}

func shown(valueName string) string {
	return cmp.Or(valueName, "(Default)")
}

// lookUp returns nil if the value or its key is missing.
func lookUp(key winreg.Key, name string) (*winreg.Value, error) {
	held, err := key.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return held, err
}

// announce follows a change. A program that does not listen is no reason to fail it.
func announce(env *call.Env, err error) error {
	if err == nil {
		if unheard := winreg.Broadcast(); unheard != nil {
			env.Log.Debug(unheard.Error())
		}
	}
	return err
}

// planChange plans an action whose changes stand under one heading when predicted, and another when made.
func planChange(env *call.Env, will, did, what string, detail *value.Dict, act func() error) (call.Plan, error) {
	return call.Plan{
		Comment: will + " " + what,
		Changes: value.DictOf("reg", value.DictOf(will, detail)),
		Apply: func(context.Context) (call.Report, error) {
			if err := announce(env, act()); err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: did + " " + what, Changes: value.DictOf("reg", value.DictOf(did, detail))}, nil
		},
	}, nil
}

// Present ensures that a key of the Windows registry has a value, of the type given.
type Present struct {
	// Name is the key with its hive, such as `HKLM\SOFTWARE\Example`. It is made if it is missing.
	Name string `salt:"name,required"`
	Entry
	View
	_ bind.Unsupported `salt:"win_owner win_perms win_deny_perms"`
	// Inheritance can only be true: a key's permissions are left as they are.
	Inheritance bool             `salt:"win_inheritance" default:"true"`
	_           bind.Unsupported `salt:"win_perms_reset"`
}

// Plan implements call.State.
func (a Present) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if !a.Inheritance {
		return call.Plan{}, fmt.Errorf(`"win_inheritance: false" %w`, bind.ErrUnsupported)
	}
	key, keyErr := a.parse(a.Name)
	wanted, dataErr := a.stored()
	if err := errors.Join(keyErr, dataErr); err != nil {
		return call.Plan{}, err
	}
	if held, err := lookUp(key, a.ValueName); err != nil || held != nil && held.Same(wanted) {
		return call.Plan{Comment: shown(a.ValueName) + " in " + a.Name + " is already present"}, err
	}
	detail := value.DictOf("Key", key.String(), "Entry", shown(a.ValueName), "Value", wanted.Data(),
		"Owner", nil, "Perms", value.DictOf("Grant", nil, "Deny", nil), "Inheritance", true)
	return planChange(env, "Will add", "Added", shown(a.ValueName)+" to "+key.String(), detail, func() error { return key.Write(wanted, false) })
}

// Absent ensures that a key of the Windows registry does not have a value.
type Absent struct {
	// Name is the key with its hive.
	Name string `salt:"name,required"`
	// ValueName names the value. Without one it is the key's default value.
	ValueName string `salt:"vname,literal"`
	View
}

// Plan implements call.State.
func (a Absent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	key, err := a.parse(a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	if held, err := lookUp(key, a.ValueName); held == nil {
		return call.Plan{Comment: a.Name + " is already absent"}, err
	}
	detail := value.DictOf("Key", key.String(), "Entry", shown(a.ValueName))
	return planChange(
		env,
		"Will remove",
		"Removed",
		shown(a.ValueName)+" from "+key.String(),
		detail,
		func() error { return key.DeleteValue(a.ValueName) },
	)
}

// KeyAbsent ensures that a key of the Windows registry is gone, with all that is below it.
type KeyAbsent struct {
	// Name is the key with its hive.
	Name string `salt:"name,required"`
	View
}

// Plan implements call.State.
func (a KeyAbsent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	key, err := a.parse(a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	if exists, err := key.Exists(); !exists {
		return call.Plan{Comment: a.Name + " is already absent"}, err
	}
	if err := key.CheckDeletable(); err != nil {
		return call.Plan{}, err
	}
	changes := value.DictOf("reg", value.DictOf("Removed", value.DictOf("Key", key.String())))
	return call.Foreseen("Will remove "+key.String(), "Removed "+key.String(), changes, func(context.Context) error {
		_, failures := key.DeleteTree()
		return announce(env, errors.Join(failures...))
	})
}
