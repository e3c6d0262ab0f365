// Package webutil manages the users of htpasswd files.
package webutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the webutil states.
func Register(r *call.Registry) {
	call.AddState[UserExists](r, "webutil.user_exists")
	call.AddState[UserAbsent](r, "webutil.user_absent")
}

// Entry is one user of one file.
type Entry struct {
	// Name is the user.
	Name string `salt:"name,required"`
	// File is the htpasswd file.
	File string `salt:"htpasswd_file,required"`
}

func (e Entry) exists() (bool, error) {
	if err := cmp.Or(call.Operands(e.File), linefile.OneLine(e.Name)); err != nil {
		return false, err
	}
	text, err := safefile.ReadText(e.File)
	if safefile.IsMissing(err) {
		err = nil
	}
	return strings.Contains("\n"+text, "\n"+e.Name+":"), err
}

func (e Entry) htpasswd(ctx context.Context, env *call.Env, options, password string) (process.Output, error) {
	return env.SucceedAs(ctx, "", process.Command{Args: []string{"htpasswd", "-" + options, e.File, e.Name}, Stdin: strings.NewReader(password)})
}

// UserExists ensures that an htpasswd file has a user. It makes the file if need be.
type UserExists struct {
	Entry
	// Password is the user's password.
	Password string `salt:"password,required"`
	// Options are letters that choose the hash, such as `B` for bcrypt.
	Options string `salt:"options"`
	// Force sets the password on every run.
	Force bool `salt:"force"`
	// Update sets the password if the user has another.
	Update bool `salt:"update"`
}

// wrongPassword is the exit code of `htpasswd -v` for a password that does not match.
const wrongPassword = 3

// Plan implements call.State.
func (a UserExists) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	exists, err := a.exists()
	switch {
	case err != nil:
		return call.Plan{}, err
	case strings.Trim(a.Options, "mB25dsp") != "":
		return call.Plan{}, fmt.Errorf("options %q may only choose a hash: m, B, 2, 5, d, s or p", a.Options)
	case strings.ContainsAny(a.Password, "\r\n"):
		return call.Plan{}, errors.New("a password cannot have a line break")
	case exists && a.Update && !a.Force:
		output, err := a.htpasswd(ctx, env, "iv", a.Password)
		if exists = err == nil; !exists && output.Code != wrongPassword {
			return call.CannotLook(err)
		}
	}
	if exists && !a.Force {
		return call.Unchanged("User already known")
	}
	return call.Foreseen(
		"User '"+a.Name+"' is set to be added to htpasswd file",
		"Set the password for user "+a.Name,
		value.DictOf(a.Name, true),
		func(ctx context.Context) error {
			if !safefile.Stat(a.File).Exists() {
				a.Options += "c"
			}
			_, err := a.htpasswd(ctx, env, "i"+a.Options, a.Password)
			return err
		},
	)
}

// UserAbsent ensures that an htpasswd file does not have a user.
type UserAbsent struct{ Entry }

// Plan implements call.State.
func (a UserAbsent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	if exists, err := a.exists(); !exists {
		return call.Plan{Comment: "User already not in file"}, err
	}
	return call.Foreseen(
		"User '"+a.Name+"' is set to be removed from htpasswd file",
		"Deleting password for user "+a.Name,
		value.DictOf(a.Name, true),
		func(ctx context.Context) error {
			_, err := a.htpasswd(ctx, env, "D", "")
			return err
		},
	)
}
