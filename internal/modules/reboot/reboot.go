// Package reboot keeps, until the next boot, the fact that a Windows installer has asked for one.
package reboot

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/reg/winreg"
)

// Register adds the functions that read and set the mark.
func Register(r *call.Registry) {
	call.AddQuery[Witnessed](r, "system.get_reboot_required_witnessed")
	call.AddFunction[Witness](r, "system.set_reboot_required_witnessed")
}

// Asked says what an installer's exit code means if it is a success that needs a reboot, and otherwise returns "".
func Asked(code int) string {
	switch code {
	case 3010:
		return "success, reboot required"
	case 1641:
		return "success, reboot initiated"
	}
	return ""
}

// mark is a volatile key, which Windows drops when it boots.
func mark() winreg.Key {
	return winreg.Key{Hive: "HKLM", Path: `SOFTWARE\BrineRebootRequired`}
}

func setMark() error {
	return mark().Write(winreg.Value{Type: winreg.None}, true)
}

// Note sets the mark after an installer's success, which a failure to do so does not undo.
func Note(env *call.Env) {
	if err := setMark(); err != nil {
		env.Log.Warn("cannot note that a reboot is required", "error", err)
	}
}

// Witnessed reports whether a Windows installer has asked for a reboot since the last one.
type Witnessed struct{}

// Run implements call.Function.
func (Witnessed) Run(context.Context, *call.Env) (value.Value, error) {
	return mark().Exists()
}

// Witness makes system.get_reboot_required_witnessed true until the next boot of Windows.
type Witness struct{}

// Run implements call.Function.
func (Witness) Run(context.Context, *call.Env) (value.Value, error) {
	return true, setMark()
}
