package cmd

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Variables is the argument `env`, a dict or a list of dicts, as NAME=VALUE entries.
type Variables []string

// Bind implements bind.Binder.
func (v *Variables) Bind(arg value.Value) error {
	*v = nil
	if !value.Truthy(arg) {
		return nil
	}
	for _, item := range value.OneOrMany(arg) {
		dict, ok := item.(*value.Dict)
		if !ok {
			return bind.Mismatch("a dict or a list of dicts", item)
		}
		for name, text := range dict.All() {
			if text == nil {
				text = ""
			}
			*v = append(*v, value.Str(name)+"="+value.Str(text))
		}
	}
	return nil
}

// environment returns the command's variables. A later entry wins.
func (o Options) environment(ctx context.Context, env *call.Env, user *account.User) []string {
	var entries []string
	if !o.CleanEnv {
		// A command must not be able to speak to systemd as the minion.
		entries = slices.DeleteFunc(env.Environ.List(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	}
	if o.ResetLocale && !onWindows {
		entries = append(entries, "LC_CTYPE=C", "LC_NUMERIC=C", "LC_TIME=C", "LC_COLLATE=C", "LC_MONETARY=C", "LC_MESSAGES=C",
			"LC_PAPER=C", "LC_NAME=C", "LC_ADDRESS=C", "LC_TELEPHONE=C", "LC_MEASUREMENT=C", "LC_IDENTIFICATION=C", "LANGUAGE=C")
	}
	if user != nil {
		entries = append(append(entries, "LOGNAME="+user.Name), loginVariables(ctx, env, user.Name, o.Shell)...)
	}
	entries = append(entries, o.Env...)
	if user != nil {
		entries = append(entries, "USER="+user.Name, "HOME="+user.Home)
	}
	if o.PrependPath != "" {
		const separator = string(os.PathListSeparator)
		entries = append(entries, "PATH="+strings.TrimSuffix(o.PrependPath+separator+process.Getenv(entries, "PATH"), separator))
	}
	return entries
}

// loginVariables returns what PAM and the user's profile set. A user who cannot log in has none.
func loginVariables(ctx context.Context, env *call.Env, user, shell string) []string {
	if os.Geteuid() != 0 {
		return nil
	}
	// A profile may print, so two NULs mark where the variables start.
	output, _ := env.Exec(ctx, process.Command{
		Args:    []string{"su", "-s", shell, "-", user, "-c", `printf '\0\0'; exec env -0`},
		Env:     env.Environ.List(),
		Dir:     "/",
		Timeout: time.Minute,
	})
	_, listed, _ := strings.Cut(output.Stdout, "\x00\x00")
	return slices.DeleteFunc(strings.Split(listed, "\x00"), func(entry string) bool {
		name, _, isVariable := strings.Cut(entry, "=")
		return !isVariable || name == "PWD" || name == "SHLVL" || name == "_"
	})
}
