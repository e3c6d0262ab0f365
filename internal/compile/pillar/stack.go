package pillar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/roots"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// stackSource implements PillarStack: each config file is a template that lists YAML templates,
// which are merged in order and see the result so far as `stack`.
func stackSource(argument value.Value) (loader, error) {
	selectors, _ := argument.(*value.Dict)
	for _, selector := range selectors.Names() {
		if kind, _, _ := strings.Cut(selector, ":"); kind != "pillar" && kind != "grains" && kind != "opts" {
			return nil, fmt.Errorf("chooses by %q; it can choose by pillar:KEY, grains:KEY or opts:KEY", selector)
		}
	}
	return func(ctx context.Context, env *call.Env, pillar *value.Dict) (*value.Dict, error) {
		run := stackRun{env: env, pillar: pillar.Clone(), stack: &value.Dict{}}
		configs := value.OneOrMany(argument)
		if selectors != nil {
			configs = run.choose(selectors)
		}
		for _, config := range configs {
			if err := run.apply(ctx, value.Str(config)); err != nil {
				return nil, err
			}
		}
		return run.stack, nil
	}, nil
}

type stackRun struct {
	env           *call.Env
	pillar, stack *value.Dict
}

func (s *stackRun) choose(selectors *value.Dict) []value.Value {
	var configs []value.Value
	for selector, choices := range selectors.All() {
		kind, path, _ := strings.Cut(value.Str(selector), ":")
		data := map[string]*value.Dict{"pillar": s.pillar, "grains": s.env.Grains(), "opts": s.env.Opts()}[kind]
		key, _ := value.Traverse(data, path, value.Delimiter)
		if byKey, ok := choices.(*value.Dict); ok && value.Hashable(key) {
			chosen, _ := byKey.Lookup(key)
			configs = append(configs, value.OneOrMany(chosen)...)
		}
	}
	return configs
}

func (s *stackRun) apply(ctx context.Context, config string) error {
	folder := filepath.Dir(config)
	tree := s.env.NewTree(roots.FromFolders(value.DictOf("base", folder)))
	listing, err := s.render(ctx, tree, filepath.Base(config))
	if errors.Is(err, fs.ErrNotExist) && listing == nil {
		return fmt.Errorf("the config file %s does not exist", config)
	}
	if err != nil {
		return err
	}
	for _, pattern := range listedPaths(*listing) {
		paths, err := filepath.Glob(filepath.Join(folder, pattern))
		if err != nil {
			return fmt.Errorf("%s lists %q: %w", config, pattern, err)
		}
		for _, path := range paths {
			if err := s.addLayer(ctx, tree, strings.TrimPrefix(path, folder+"/")); err != nil {
				return err
			}
		}
	}
	return nil
}

// listedPaths reads a config: a YAML list, or a path on each line.
func listedPaths(text string) []string {
	var paths []string
	text = strings.TrimPrefix(text, "\ufeff")
	parsed, _ := yaml.Load(text, nil)
	if items, ok := value.Items(parsed); ok {
		for _, item := range items {
			paths = append(paths, value.Str(item))
		}
		return paths
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			paths = append(paths, line)
		}
	}
	return paths
}

func (s *stackRun) input(ctx context.Context, tree *call.Tree, path string) (render.Input, error) {
	file, err := tree.Read(ctx, "base", path)
	s.env.SetPillar(s.pillar)
	return render.Input{File: file, Path: path, Saltenv: "base", Pipe: "jinja|yaml", Variables: value.DictOf(
		"stack", s.stack, "minion_id", s.env.ID, "__grains__", s.env.Grains(), "__opts__", s.env.Opts(),
	)}, err
}

func (s *stackRun) render(ctx context.Context, tree *call.Tree, path string) (*string, error) {
	input, err := s.input(ctx, tree, path)
	if err != nil {
		return nil, err
	}
	text, err := s.env.Renderer.Text(ctx, s.env.TemplateHost(ctx, tree), "jinja", input)
	return &text, err
}

func (s *stackRun) addLayer(ctx context.Context, tree *call.Tree, path string) error {
	input, err := s.input(ctx, tree, path)
	if err != nil {
		return err
	}
	document, err := s.env.Renderer.Data(ctx, s.env.TemplateHost(ctx, tree), input)
	layer, err := asDict(document.Data, input.File, err)
	if err != nil || layer == nil {
		return err
	}
	merged, err := stackMerge(s.stack, layer.Clone())
	if err == nil {
		s.stack = merged.(*value.Dict)
	}
	return input.File.Locate(0).Wrap(err)
}

// takeStrategy removes the "__" marker from a dict, or from the first item of a list.
func takeStrategy(layer value.Value) (string, error) {
	marker, _ := layer.(*value.Dict)
	if list, ok := layer.(*value.List); ok && len(list.Items) > 0 {
		if marker, _ = list.Items[0].(*value.Dict); marker.Has("__") {
			list.Items = list.Items[1:]
		}
	}
	strategy, marked := marker.Delete("__")
	if !marked {
		return "merge-last", nil
	}
	if !value.Contains([]value.Value{"merge-last", "merge-first", "overwrite", "remove"}, strategy) {
		return "", fmt.Errorf("`__` %w", bind.Mismatch("merge-last, merge-first, overwrite or remove", strategy))
	}
	return value.Str(strategy), nil
}

// stackMerge lays layer over old, which is nil when there is nothing beneath.
func stackMerge(old, layer value.Value) (value.Value, error) {
	strategy, err := takeStrategy(layer)
	if err != nil {
		return nil, err
	}
	if strategy == "overwrite" {
		old = nil
	}
	switch layer := layer.(type) {
	case *value.Dict:
		base, _ := old.(*value.Dict)
		return stackDicts(base.Copy(), layer, strategy)
	case *value.List:
		base, _ := value.Items(old)
		switch strategy {
		case "remove":
			return value.NewList(
				slices.DeleteFunc(slices.Clone(base), func(item value.Value) bool { return value.Contains(layer.Items, item) })...), nil
		case "merge-first":
			return value.NewList(slices.Concat(layer.Items, base)...), nil
		}
		return value.NewList(slices.Concat(base, layer.Items)...), nil
	}
	return layer, nil
}

func stackDicts(base, layer *value.Dict, strategy string) (value.Value, error) {
	for key, item := range layer.All() {
		if strategy == "remove" {
			base.Delete(key)
			continue
		}
		old, had := base.Lookup(key)
		var err error
		if had && strategy == "merge-first" {
			if item, err = stackMerge(nil, item); err != nil {
				return nil, err
			}
			old, item = item, old
		}
		if item, err = stackMerge(old, item); err != nil {
			return nil, err
		}
		base.Set(key, item)
	}
	return base, nil
}
