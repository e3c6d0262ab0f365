package check

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/engine"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// caller is a state that calls execution functions which its arguments name.
type caller interface {
	Functions() []string
}

func (c *checker) checkStep(ctx context.Context, step *sls.Step) {
	state, err := engine.Bind(ctx, c.env, step)
	for _, fault := range flatten(err) {
		if argument, ok := errors.AsType[*bind.Error](fault); ok && engine.HasSlot(step.Args.At(argument.Name)) {
			continue
		}
		c.Add(Error, fault)
	}
	declaration := c.env.Registry.States[step.Module+"."+step.Function]
	if declaration == nil {
		return
	}
	if calls, ok := state.(caller); ok {
		for _, function := range calls.Functions() {
			c.checkFunction(ctx, step.Position(), function)
		}
	} else if declaration.Spec().Extra != nil {
		c.checkIgnored(step, declaration)
	}
	for _, entry := range step.Args.Entries() {
		position := step.Locator.Locate(entry.Offset)
		switch name := value.Str(entry.Key); {
		case engine.HasSlot(entry.Value):
			c.Add(Undecided, position.Errorf("%q is a slot, which is computed when the state runs", name))
		case name == "unless" || name == "onlyif":
			for _, condition := range value.OneOrMany(entry.Value) {
				if dict, ok := condition.(*value.Dict); ok {
					c.checkFunction(ctx, position, value.Str(dict.At("fun")))
				}
			}
		case name == "source" || name == "name" && step.Function == "script" && !step.Args.Has("source"):
			c.checkSources(ctx, step, position, texts(entry.Value))
		case name == "source_hash" || name == "key_url" || name == "requirements" || name == "sources":
			for _, address := range addresses(entry.Value) {
				c.findSource(ctx, step, position, []string{address})
			}
		}
	}
}

func (c *checker) checkFunction(ctx context.Context, position source.Position, name string) {
	if _, err := c.env.FindFunction(ctx, name); err != nil {
		c.Add(Error, position.Errorf("the function %w", err))
	}
}

// checkIgnored reports the arguments that a state accepts, as Salt does, and has no use for.
func (c *checker) checkIgnored(step *sls.Step, declaration *call.Declaration) {
	known := slices.Concat(declaration.Spec().Names(), []string{"require", "require_in", "watch", "watch_in", "onchanges", "unless", "onlyif"})
	for _, entry := range step.Args.Entries() {
		name := value.Str(entry.Key)
		if declaration.Spec().Takes(name) || sls.IsGlobal(name) {
			continue
		}
		position, hint := step.Locator.Locate(entry.Offset), source.Suggest(name, known)
		switch templated := value.Truthy(step.Args.At("template")); {
		case !templated:
			c.Add(Error, position.Errorf("%s: unknown argument %q, which a run would ignore%s", declaration.Name, name, hint))
		case hint != "":
			c.Add(Warning, position.Errorf("%s: %q is only a variable of the template%s", declaration.Name, name, hint))
		}
	}
}

// addresses returns every text in a value, such as the files of a package's `sources`.
func addresses(arg value.Value) []string {
	var found []string
	value.MapLeaves(arg, &value.Walk{}, func(leaf value.Value) value.Value {
		if text, ok := leaf.(string); ok {
			found = append(found, text)
		}
		return leaf
	})
	return found
}

func (c *checker) checkSources(ctx context.Context, step *sls.Step, position source.Position, alternatives []string) {
	engineName := step.Args.At("template")
	for _, address := range c.findSource(ctx, step, position, alternatives) {
		if !value.Truthy(engineName) || c.templates[address] {
			continue
		}
		c.templates[address] = true
		file, err := c.env.Tree.Read(ctx, address.Saltenv, address.Path)
		if err == nil {
			err = c.env.Renderer.Check(value.Str(engineName), file)
		}
		c.Add(Error, position.Wrap(err))
	}
}

// findSource returns the files of the first alternative that the tree has. One outside the tree cannot be checked.
func (c *checker) findSource(ctx context.Context, step *sls.Step, position source.Position, alternatives []string) []call.Address {
	saltenv := step.Saltenv
	if chosen, ok := step.Args.At("saltenv").(string); ok {
		saltenv = chosen
	}
	var last call.Address
	for _, text := range alternatives {
		var inTree bool
		if last, inTree = call.ParseAddress(text, saltenv); !inTree {
			return nil
		}
		files, err := c.filesAt(ctx, last)
		if !errors.Is(err, fs.ErrNotExist) {
			c.Add(Error, position.Wrap(err))
			return files
		}
	}
	if len(alternatives) > 0 {
		entries, _ := c.env.Tree.List(ctx, last.Saltenv, strings.SplitN(last.Path, "/", 2)[0])
		paths := make([]string, len(entries))
		for i, entry := range entries {
			paths[i] = entry.Path
		}
		c.Add(
			Error,
			position.Errorf(
				"the source %s is not in the environment %q%s",
				strings.Join(alternatives, " or "),
				last.Saltenv,
				source.Suggest(last.Path, paths),
			),
		)
	}
	return nil
}

// filesAt returns the file at an address, or those under it if it is a folder.
func (c *checker) filesAt(ctx context.Context, address call.Address) ([]call.Address, error) {
	_, err := c.env.Tree.Fetch(ctx, address.Saltenv, address.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		return []call.Address{address}, err
	}
	folder := strings.Trim(address.Path, "/")
	entries, listErr := c.env.Tree.List(ctx, address.Saltenv, folder)
	if listErr != nil || len(entries) == 0 || entries[0].Path != folder && folder != "" {
		return nil, errors.Join(listErr, err)
	}
	var files []call.Address
	for _, entry := range entries {
		if !entry.Mode.IsDir() && strings.HasPrefix(entry.Path, strings.TrimPrefix(folder+"/", "/")) {
			files = append(files, call.Address{Saltenv: address.Saltenv, Path: entry.Path})
		}
	}
	return files, nil
}
