package manager

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

const (
	lockPatience = 10 * time.Minute
	lockPause    = 500 * time.Millisecond
)

// invocation is one run of a package manager. It has no input, so a prompt cannot hang it.
type invocation struct {
	args, environment []string
	// fine lists the exit codes, other than 0, that are not failures.
	fine []int
	// changes marks a run that must outlive a restart of the minion by a package's script.
	changes bool
}

// run returns the standard output. It waits for as long as another program holds the manager's lock.
func (i invocation) run(ctx context.Context, env *call.Env) (string, error) {
	command := process.Command{Args: i.args, Env: i.environment}
	if i.changes && needsScope(env) {
		command.Args = slices.Concat([]string{"systemd-run", "--quiet", "--scope", "--"}, i.args)
	}
	for deadline := time.Now().Add(lockPatience); ; {
		output, err := env.Command(ctx, command)
		if err != nil || output.Code == 0 || slices.Contains(i.fine, output.Code) {
			return output.Stdout, err
		}
		if !saysLocked(output.Stderr) || time.Now().After(deadline) {
			said := cmp.Or(strings.TrimSpace(output.Stderr), strings.TrimSpace(output.Stdout))
			return output.Stdout, fmt.Errorf("%s exited with %d: %s", i.args[0], output.Code, said)
		}
		select {
		case <-ctx.Done():
			return "", fmt.Errorf("while waiting for the lock of %s: %w", i.args[0], context.Cause(ctx))
		case <-time.After(lockPause):
		}
	}
}

func (i invocation) do(ctx context.Context, env *call.Env) error {
	_, err := i.run(ctx, env)
	return err
}

// saysLocked tells a lock that is held from one that may not be taken, which waiting would not cure.
func saysLocked(said string) bool {
	return slices.ContainsFunc([]string{
		"Could not get lock",
		"locked by another process",
		"System management is locked",
		"could not lock database: File exists",
		"Unable to lock database: temporary error",
		"Unable to lock database: Resource temporarily unavailable",
	}, func(phrase string) bool { return strings.Contains(said, phrase) })
}

// needsScope reports whether Brine runs as a systemd service, whose children end with it.
func needsScope(env *call.Env) bool {
	setting, set := env.Config.Values.Get("systemd.scope")
	_, inService := env.Environ.Lookup("INVOCATION_ID")
	return inService && (!set || value.Truthy(setting)) && os.Geteuid() == 0 &&
		safefile.Stat("/run/systemd/system").IsDir() && env.Which("systemd-run") != ""
}

type databaseKey struct{ path string }

type fileVersionKey struct {
	path           string
	inode          uint64
	size, modified int64
}

// readDatabase parses a database that is one file, and again only when the file has changed.
func readDatabase(env *call.Env, path string, parse func(string) *Inventory) (*Inventory, error) {
	return call.Observed(env, databaseKey{path}, func() (*Inventory, error) {
		info := safefile.Stat(path)
		return call.Kept(env, fileVersionKey{path, info.Inode, info.Size, info.Changed.UnixNano()}, func() (*Inventory, error) {
			text, err := safefile.ReadText(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read the package database: %w", err)
			}
			return parse(text), nil
		})
	})
}

// spell returns the targets as arguments, with separator before a version.
func spell(targets []Target, separator string) []string {
	words := make([]string, len(targets))
	for i, target := range targets {
		words[i] = cmp.Or(target.File, target.Name)
		if target.File == "" && target.Version != "" {
			words[i] += separator + target.Version
		}
	}
	return words
}

func anyReinstall(targets []Target) bool {
	return slices.ContainsFunc(targets, func(target Target) bool { return target.Reinstall })
}

func anyDowngrade(targets []Target) bool {
	return slices.ContainsFunc(targets, func(target Target) bool { return target.Downgrade })
}

// when returns the flags if the condition holds.
func when(condition bool, flags ...string) []string {
	if condition {
		return flags
	}
	return nil
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return char == '\n' })
}

// offer adds a version to a package's offer, whose candidate is the highest.
func offer(offers map[string]Offer, name, version string, compare func(a, b string) int) {
	known := offers[name]
	if known.Candidate == "" || compare(version, known.Candidate) > 0 {
		known.Candidate = version
	}
	if !slices.Contains(known.Versions, version) {
		known.Versions = append(known.Versions, version)
	}
	offers[name] = known
}

// describe runs a query that prints one field a line, the last of which may take several.
func describe(ctx context.Context, env *call.Env, keys []string, args ...string) (*value.Dict, error) {
	output, err := env.Tool(ctx, args...)
	description := &value.Dict{}
	for i, field := range strings.SplitN(output, "\n", len(keys)) {
		if field != "" && field != "(none)" {
			description.Set(keys[i], field)
		}
	}
	return description, err
}
