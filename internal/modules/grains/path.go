package grains

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// path is one grain, perhaps nested.
type path struct {
	// Name is the grain's path.
	Name string `salt:"name,required"`
	// Delimiter separates the keys of the path.
	Delimiter string `salt:"delimiter,keyword" default:":"`
}

func (p path) read(env *call.Env) (value.Value, bool) {
	return value.Traverse(env.Grains(), p.Name, p.Delimiter)
}

// set returns the edit that gives the grain a value or, with remove, takes its key away.
// Without force it refuses to replace a plain value on the way there with a dict.
func (p path) set(env *call.Env, item value.Value, remove, force bool) (edit, error) {
	keys := strings.Split(p.Name, p.Delimiter)
	root := &value.Dict{}
	if old, ok := env.Grains().Get(keys[0]); ok {
		root.Set(keys[0], value.Clone(old))
	}
	parent := root
	var within value.Value
	for i, key := range keys[1:] {
		within = parent.At(keys[i])
		child, ok := holderOf(key, within)
		if !ok {
			if within != nil && within != key && !force {
				return edit{}, fmt.Errorf("the grain %q is %s, and force=True is needed to make it a dict", keys[i], bind.Describe(within))
			}
			child = &value.Dict{}
			parent.Set(keys[i], child)
		}
		parent = child
	}
	parent.Set(keys[len(keys)-1], item)
	if remove && parent != root {
		parent.Delete(keys[len(keys)-1])
	}
	if list, ok := within.(*value.List); ok && parent.Len() == 0 {
		list.Items = slices.DeleteFunc(list.Items, func(item value.Value) bool { return item == parent })
	}
	return edit{root, remove}, nil
}

// holderOf returns the dict in which key belongs. A list keeps its other items:
// the holder is its dict that has the key, or a new one in place of the bare key or at the end.
func holderOf(key string, within value.Value) (*value.Dict, bool) {
	list, isList := within.(*value.List)
	if !isList {
		dict, isDict := within.(*value.Dict)
		return dict, isDict
	}
	holder := &value.Dict{}
	for i, item := range list.Items {
		if dict, ok := item.(*value.Dict); ok && dict.Has(key) {
			return dict, true
		}
		if item == key {
			list.Items[i] = holder
			return holder, true
		}
	}
	list.Append(holder)
	return holder, true
}

// replacer is set that also needs force to replace a list or dict, or to put one over a plain value.
func (p path) replacer(env *call.Env, item value.Value, remove, force bool) editor {
	return func() (edit, error) {
		old, _ := p.read(env)
		changesShape := !value.Hashable(old) || old != nil && !value.Hashable(item)
		if changesShape && !force && !value.Equal(old, item) {
			return edit{}, fmt.Errorf("the grain %q is %s, and force=True is needed to replace it with %s",
				p.Name, bind.Describe(old), bind.Describe(item))
		}
		return p.set(env, item, remove, force)
	}
}

// items returns a grain that is a list, or nothing if it is absent. convert takes any other value as a list of one.
func (p path) items(env *call.Env, convert bool) ([]value.Value, error) {
	old, _ := p.read(env)
	if _, isList := value.Items(old); !isList && old != nil && !convert {
		return nil, fmt.Errorf("the grain %q is %s, not a list", p.Name, bind.Describe(old))
	}
	return slices.Clone(value.OneOrMany(old)), nil
}

// listEditor sets the grain to what change makes of its items.
func (p path) listEditor(env *call.Env, convert bool, change func(items []value.Value) []value.Value) editor {
	return func() (edit, error) {
		items, err := p.items(env, convert)
		if err != nil {
			return edit{}, err
		}
		return p.set(env, value.NewList(change(items)...), false, false)
	}
}
