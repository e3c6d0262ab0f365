// Package reactor starts jobs in answer to events.
package reactor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// User is whom reactions are recorded as.
const User = "Reactor"

// Rules is the setting `reactor`.
type Rules struct {
	rules  []rule
	limits limits
}

type rule struct {
	pattern string
	// files are paths or salt:// addresses, and may be globs.
	files []string
}

// Load reads the rules.
func Load(settings *config.Config) (Rules, error) {
	chosen, err := config.Section[limits](settings)
	if err != nil {
		return Rules{}, err
	}
	const most = 1_000_000
	if chosen.Running < 1 || chosen.Waiting < 1 || chosen.Waiting > most {
		return Rules{}, fmt.Errorf("reactor_worker_threads must be at least 1, and reactor_worker_hwm between 1 and %d", most)
	}
	rules, err := readRules(settings)
	return Rules{rules, chosen}, err
}

func readRules(settings *config.Config) ([]rule, error) {
	var rules []rule
	for _, item := range value.OneOrMany(settings.Values.At("reactor")) {
		byPattern, ok := item.(*value.Dict)
		if !ok {
			return nil, settings.Errorf("reactor", "reactor must be a list of dicts, each from a tag to its SLS files")
		}
		for pattern, files := range byPattern.All() {
			added := rule{pattern: value.Str(pattern)}
			for _, file := range value.OneOrMany(files) {
				name, err := bind.Text(file)
				if err != nil {
					return nil, settings.Errorf("reactor", "each file of the tag %q %w", added.pattern, err)
				}
				added.files = append(added.files, name)
			}
			rules = append(rules, added)
		}
	}
	return rules, nil
}

// Patterns lists the tags that the rules answer.
func (r Rules) Patterns() []string {
	patterns := make([]string, len(r.rules))
	for i, each := range r.rules {
		patterns[i] = each.pattern
	}
	return patterns
}

// Serve answers events in order until ctx ends. It starts each reaction's job, and does not wait for it.
func (r Rules) Serve(ctx context.Context, listener *events.Listener, service operator.Service, log *slog.Logger, newEnv func() (*call.Env, error)) {
	if len(r.rules) == 0 {
		return
	}
	start := starter{service: service, runners: newPool(r.limits), log: log}
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { start.runners.serve(ctx) })
	for ctx.Err() == nil {
		event, err := listener.Next(ctx)
		if isOwnRunner(event) {
			continue
		}
		var env *call.Env
		if err == nil {
			env, err = newEnv()
		}
		if err == nil {
			err = env.Protect(func() error { return r.answer(ctx, env, start, event) })
		}
		if err != nil && ctx.Err() == nil {
			log.Error("a reaction failed", "tag", event.Tag, "error", err)
		}
	}
}

func (r Rules) answer(ctx context.Context, env *call.Env, start starter, event events.Event) error {
	// Python that a template starts ends with the event.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var faults []error
	answered := map[string]bool{}
	for _, name := range r.filesFor(event.Tag) {
		inputs, err := read(ctx, env, name)
		faults = append(faults, err)
		for _, input := range inputs {
			// Several rules may lead to one file.
			if answered[input.File.Name] {
				continue
			}
			answered[input.File.Name] = true
			input.Variables = value.DictOf("tag", event.Tag, "data", event.Data.Clone())
			faults = append(faults, start.react(ctx, env, input))
		}
	}
	return errors.Join(faults...)
}

func (r Rules) filesFor(tag string) []string {
	var files []string
	for _, each := range r.rules {
		if events.Matches([]string{each.pattern}, tag) {
			files = append(files, each.files...)
		}
	}
	return files
}

// isOwnRunner reports whether an event is of a runner that a reaction started. To answer it could be to go round for ever.
func isOwnRunner(event events.Event) bool {
	return strings.HasPrefix(event.Tag, "salt/run/") && event.Data.At("user") == User
}

// read reads the files anew for each event, so that an edit needs no restart.
func read(ctx context.Context, env *call.Env, name string) ([]render.Input, error) {
	if address, inTree := call.ParseAddress(name, "base"); inTree {
		file, err := env.Tree.Read(ctx, address.Saltenv, address.Path)
		if err != nil {
			return nil, err
		}
		return []render.Input{{File: file, Path: address.Path, Saltenv: address.Saltenv}}, nil
	}
	paths, _ := filepath.Glob(name)
	if len(paths) == 0 {
		paths = []string{name} // Reading it gives the error.
	}
	var inputs []render.Input
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return inputs, err
		}
		inputs = append(inputs, render.Input{File: &source.File{Name: path, Text: string(text)}, Saltenv: "base"})
	}
	return inputs, nil
}
