package pillar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/roots"
	"brine/internal/compile/top"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// run is one compilation.
type run struct {
	*Compiler
	env   *call.Env
	files *roots.Roots
	tree  *call.Tree
	// rendered holds each included file, and nil for one that is still rendering.
	rendered map[renderKey]*value.Dict
	ahead    map[renderKey]*early
	problems []error
}

type renderKey struct {
	saltenv, sls string
	// defaults spells the variables, since one file may be included with several sets.
	defaults string
}

// missingError is safe to show a minion: it holds only a name from its own top file entries.
type missingError struct{ error }

func (r *run) fail(err error) {
	if err != nil {
		r.problems = append(r.problems, err)
	}
}

func (r *run) merge(base, update *value.Dict) *value.Dict {
	if update.Len() == 0 {
		return base
	}
	merged, _ := value.Merge(base, update, r.Strategy, r.MergeLists) // New checked the strategy.
	return merged
}

func (r *run) addFiles(ctx context.Context, pillar *value.Dict, picks []top.Pick) *value.Dict {
	r.renderAhead(ctx, picks)
	seen := map[[2]string]bool{}
	for _, pick := range picks {
		if key := [2]string{pick.Saltenv, pick.SLS}; !seen[key] {
			seen[key] = true
			names, err := top.Expand(ctx, r.tree, pick.Saltenv, pick.SLS)
			r.fail(err)
			for _, pick.SLS = range names {
				pillar = r.merge(pillar, r.renderFile(ctx, pick, nil))
			}
		}
	}
	return pillar
}

// renderFile returns a file's data with its includes, or nil. The caller owns the result.
func (r *run) renderFile(ctx context.Context, pick top.Pick, variables *value.Dict) *value.Dict {
	file, path, err := r.tree.ReadSLS(ctx, pick.Saltenv, pick.SLS)
	if errors.Is(err, fs.ErrNotExist) {
		if !r.files.Has(pick.Saltenv) {
			r.fail(missingError{fmt.Errorf("%s: the pillar has no environment '%s'", pick.Position, pick.Saltenv)})
		} else if !pick.IgnoreMissing && len(r.files.Folders(pick.Saltenv)) > 0 {
			r.fail(missingError{fmt.Errorf("%s: the pillar SLS '%s' is not available in env '%s'", pick.Position, pick.SLS, pick.Saltenv)})
		}
		return nil
	}
	var document render.Document
	if err == nil {
		document, err = r.render(ctx, render.Input{File: file, Path: path, Saltenv: pick.Saltenv, SLS: pick.SLS, Variables: variables})
	}
	if r.fail(err); err != nil || !value.Truthy(document.Data) {
		return nil
	}
	data, ok := document.Data.(*value.Dict)
	if !ok {
		r.fail(file.Locate(0).Errorf("a pillar file %w", bind.Mismatch("a dict", document.Data)))
		return nil
	}
	// YAML aliases share their values, and merging into one must not change the others.
	if !document.Unshared {
		data = data.Clone()
	}
	includes, ok := data.Entry("include")
	if !ok {
		return data
	}
	data.Delete("include")
	key := renderKey{pick.Saltenv, pick.SLS, spell(variables)}
	if _, seen := r.rendered[key]; !seen {
		r.rendered[key] = nil
		defer delete(r.rendered, key)
	}
	pick.Position, pick.IgnoreMissing = document.Locator.Locate(includes.Offset), false
	return r.withIncludes(ctx, data, includes.Value, pick, strings.HasSuffix(path, "/init.sls"))
}

func spell(variables *value.Dict) string {
	if variables.Len() == 0 {
		return ""
	}
	return value.Repr(variables)
}

type includeOptions struct {
	Defaults *value.Dict `salt:"defaults"`
	Key      string      `salt:"key"`
}

func (r *run) withIncludes(ctx context.Context, own *value.Dict, includes value.Value, from top.Pick, isInit bool) *value.Dict {
	items, ok := value.Items(includes)
	if !ok {
		r.fail(from.Position.Errorf("`include` %w", bind.Mismatch("a list", includes)))
	}
	var layers []*value.Dict
	for _, item := range items {
		name, options, err := parseInclude(item, from.Position)
		if err == nil {
			name, err = top.Resolve(name, from.SLS, isInit)
		}
		var names []string
		if err == nil {
			names, err = top.Expand(ctx, r.tree, from.Saltenv, name)
		}
		r.fail(from.Position.Wrap(err))
		for _, name := range names {
			layer := r.include(ctx, top.Pick{Saltenv: from.Saltenv, SLS: name, Position: from.Position}, options.Defaults)
			if options.Key != "" && layer.Len() > 0 {
				layer = value.Nest(options.Key, value.Delimiter, layer)
			}
			layers = append(layers, layer)
		}
	}
	if r.IncludesOverride {
		layers = slices.Insert(layers, 0, own)
	} else {
		layers = append(layers, own)
	}
	merged := layers[0].Copy()
	for _, layer := range layers[1:] {
		merged = r.merge(merged, layer)
	}
	return merged
}

// include renders a file once, however often it is included. A file that includes itself adds nothing more.
func (r *run) include(ctx context.Context, pick top.Pick, defaults *value.Dict) *value.Dict {
	const maxFiles = 100_000 // Defaults that change on each level could otherwise recurse for ever.
	key := renderKey{pick.Saltenv, pick.SLS, spell(defaults)}
	if _, seen := r.rendered[key]; !seen {
		if len(r.rendered) > maxFiles {
			r.fail(pick.Position.Errorf("the pillar includes more than %d files", maxFiles))
			return nil
		}
		r.rendered[key] = nil
		r.rendered[key] = r.renderFile(ctx, pick, defaults)
	}
	return r.rendered[key].Clone()
}

func parseInclude(item value.Value, at source.Position) (string, includeOptions, error) {
	dict, ok := item.(*value.Dict)
	if !ok {
		name, err := bind.Text(item)
		if err != nil {
			err = at.Errorf("each include %w", err)
		}
		return name, includeOptions{}, err
	}
	if dict.Len() != 1 {
		return "", includeOptions{}, at.Errorf("an include with options names one SLS; indent `defaults` and `key` under it")
	}
	entry := dict.Entries()[0]
	given, ok := entry.Value.(*value.Dict)
	if !ok && entry.Value != nil {
		return "", includeOptions{}, at.Errorf("the options of an include %w", bind.Mismatch("a dict of `defaults` and `key`", entry.Value))
	}
	options, err := bind.Known[includeOptions](given)
	return value.Str(entry.Key), options, err
}
