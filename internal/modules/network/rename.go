package network

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Rename sets the host name, now and at boot, and replaces the old one in /etc/hosts.
type Rename struct {
	// Hostname is the new name.
	Hostname string `salt:"hostname,required"`
}

// Run implements call.Function.
func (a Rename) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("network.mod_hostname on %s %w", runtime.GOOS, bind.ErrUnsupported)
	}
	if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(a.Hostname) {
		return nil, fmt.Errorf("%q is not a host name", a.Hostname)
	}
	old, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	command := []string{"hostname", a.Hostname}
	if env.Which("hostnamectl") != "" && safefile.Stat("/run/systemd/system").Exists() {
		command = []string{"hostnamectl", "set-hostname", a.Hostname}
	}
	if _, err := env.Tool(ctx, command...); err != nil {
		return nil, err
	}
	return true, errors.Join(
		safefile.ReplaceText("/etc/hostname", a.Hostname+"\n"),
		rewrite("/etc/sysconfig/network", `(?m)^HOSTNAME=.*`, func(string) string { return "HOSTNAME=" + a.Hostname }),
		rewrite("/etc/hosts", `#.*|[^\s#]+`, func(word string) string {
			if word == old && !strings.HasPrefix(old, "localhost") {
				return a.Hostname
			}
			return word
		}))
}

// rewrite replaces the matches of a pattern in a file, if there is such a file.
func rewrite(path, pattern string, replace func(string) string) error {
	text, err := safefile.ReadText(path)
	if safefile.IsMissing(err) {
		return nil
	}
	if changed := regexp.MustCompile(pattern).ReplaceAllStringFunc(text, replace); err == nil && changed != text {
		return safefile.ReplaceText(path, changed)
	}
	return err
}
