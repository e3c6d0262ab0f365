package sls

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/top"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// The first state without an `order` gets this one, so that small numbers come before it.
const firstAutoOrder = 10000

// loader renders SLS files into a High.
type loader struct {
	*High
	env       *call.Env
	autoOrder bool
	nextOrder int
	// parsing, if set, is closed when the files rendered so far are in High. Until then, only High.loaded may be used.
	parsing chan struct{}
}

func newLoader(env *call.Env) *loader {
	setting, isSet := env.Config.Values.Get("state_auto_order")
	return &loader{High: newHigh(), env: env, autoOrder: !isSet || value.Truthy(setting), nextOrder: firstAutoOrder}
}

// Load renders the picked SLS files and all that they include. It goes on after a fault, to report every one.
func Load(ctx context.Context, env *call.Env, picks []top.Pick) *High {
	loader := newLoader(env)
	for _, pick := range picks {
		loader.loadPick(ctx, pick, nil)
	}
	loader.catchUp()
	return loader.High
}

// LoadFile renders one file that is not part of the tree. Its includes come from the tree.
func LoadFile(ctx context.Context, env *call.Env, file *source.File) *High {
	loader := newLoader(env)
	loader.loadFile(ctx, render.Input{File: file, Saltenv: env.SourceEnv()}, &origin{sls: file.Name, saltenv: env.SourceEnv()})
	loader.catchUp()
	return loader.High
}

// FromData reads declarations that are data already, as state.high is given them. They get no order of their own.
func FromData(data *value.Dict) *High {
	high := newHigh()
	base := high.places.add(nil)
	for _, entry := range data.Entries() {
		entry.Offset = base
		switch entry.Key {
		case "__extend__":
			for _, entry.Value = range value.OneOrMany(entry.Value) {
				high.addExtends(entry, &origin{})
			}
		case "__exclude__":
			high.Exclude(entry.Value)
		default:
			body, _ := entry.Value.(*value.Dict)
			sls, _ := body.At("__sls__").(string)
			saltenv, _ := body.At("__env__").(string)
			high.addBlock(entry, &origin{sls: sls, saltenv: saltenv})
		}
	}
	return high
}

func (l *loader) fail(err error) {
	if err != nil {
		l.catchUp()
		l.Errors = append(l.Errors, err)
	}
}

func (l *loader) catchUp() {
	if l.parsing != nil {
		<-l.parsing
	}
}

func (l *loader) loadPick(ctx context.Context, pick top.Pick, includedFrom []string) {
	names, err := top.Expand(ctx, l.env.Tree, pick.Saltenv, pick.SLS)
	l.fail(err)
	for _, name := range names {
		key := call.Address{Saltenv: pick.Saltenv, Path: name}
		if l.loaded[key] || ctx.Err() != nil {
			continue
		}
		l.loaded[key] = true
		file, path, err := l.env.Tree.ReadSLS(ctx, pick.Saltenv, name)
		if errors.Is(err, fs.ErrNotExist) {
			err = top.Missing(ctx, l.env.Tree, pick.Saltenv, name)
		}
		if err != nil {
			l.fail(pick.Position.Wrap(err))
			l.Unrendered = append(l.Unrendered, name)
			continue
		}
		l.loadFile(ctx, render.Input{File: file, Path: path, Saltenv: pick.Saltenv, SLS: name}, &origin{name, pick.Saltenv, includedFrom})
	}
}

func (l *loader) loadFile(ctx context.Context, input render.Input, from *origin) {
	draft := l.env.Renderer.Begin(ctx, l.env.TemplateHost(ctx, l.env.Tree), input)
	if draft.Lacks("include") {
		l.addLater(draft, input.File, from)
		return
	}
	l.catchUp()
	own, include := l.add(draft, input.File, from)
	if include != nil {
		l.loadIncludes(ctx, *include, from, strings.HasSuffix(input.Path, "/init.sls"))
	}
	l.catchUp()
	l.number(own)
}

// addLater adds a file with no includes while the next is rendered, which is the same whatever this one holds.
func (l *loader) addLater(draft render.Draft, file *source.File, from *origin) {
	earlier, done := l.parsing, make(chan struct{})
	l.parsing = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		if err := l.env.Protect(func() error {
			own, _ := l.add(draft, file, from)
			l.number(own)
			return nil
		}); err != nil {
			l.Errors = append(l.Errors, err)
		}
	}()
}

// add returns the file's own blocks, and its `include` if it has one.
func (l *loader) add(draft render.Draft, file *source.File, from *origin) (own []*block, include *value.Entry) {
	document, err := draft.Finish()
	if err != nil {
		l.Errors, l.Unrendered = append(l.Errors, err), append(l.Unrendered, from.sls)
		return nil, nil
	}
	if !value.Truthy(document.Data) {
		return nil, nil
	}
	data, ok := document.Data.(*value.Dict)
	if !ok {
		l.Errors = append(l.Errors, file.Locate(0).Errorf("an SLS file %w", bind.Mismatch("a dict of state IDs", document.Data)))
		return nil, nil
	}
	base, first := l.places.add(document.Locator), len(l.blocks)
	for _, entry := range data.Entries() {
		entry.Offset += base
		switch entry.Key {
		case "include":
			include = new(entry)
		case "extend":
			l.addExtends(entry, from)
		case "exclude":
			if _, ok := value.Items(entry.Value); !ok {
				l.failf(entry.Offset, "`exclude` %w", bind.Mismatch("a list", entry.Value))
			}
			l.Exclude(entry.Value)
		default:
			l.addBlock(entry, from)
		}
	}
	return l.blocks[first:], include
}

func (l *loader) loadIncludes(ctx context.Context, include value.Entry, from *origin, isInit bool) {
	items, ok := value.Items(include.Value)
	if !ok {
		l.failf(include.Offset, "`include` %w", bind.Mismatch("a list", include.Value))
	}
	includedFrom := slices.Concat([]string{from.sls}, from.includedFrom)
	position := l.places.Locate(include.Offset)
	for _, item := range items {
		pick := top.Pick{Saltenv: from.saltenv, Position: position}
		if dict, ok := item.(*value.Dict); ok && dict.Len() == 1 {
			pick.Saltenv, item = dict.Names()[0], dict.Entries()[0].Value
		}
		name, err := bind.Text(item)
		if err != nil {
			l.fail(position.Errorf("each include %w", err))
			continue
		}
		if pick.SLS, err = top.Resolve(name, from.sls, isInit); err != nil {
			l.fail(pick.Position.Wrap(err))
			continue
		}
		l.loadPick(ctx, pick, includedFrom)
	}
}

// number gives a file's states their place in the run: after those of its includes, in the order written.
func (l *loader) number(blocks []*block) {
	for _, block := range blocks {
		for _, declared := range block.declarations {
			if l.autoOrder && declared.arg("order") == nil {
				declared.args = append(declared.args, value.Entry{Key: "order", Value: l.nextOrder, Offset: declared.offset})
				l.nextOrder++
			}
		}
	}
}
