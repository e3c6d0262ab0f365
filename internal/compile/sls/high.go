// Package sls compiles SLS files to an ordered list of steps, each with the place where it was written.
package sls

import (
	"maps"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// High is the declarations of a run, before they become steps. Salt calls it high data.
type High struct {
	// Errors are the faults that stop a run. Warnings are those that Salt lets pass.
	Errors, Warnings []error
	// Unrendered lists the SLS files that are missing or did not render.
	Unrendered []string

	loaded   map[call.Address]bool
	blocks   []*block
	byID     map[string]*block
	extends  []*block
	excludes []exclusion
	places   *places
	// grown marks the requisite lists that are Brine's own copies, and may be appended to.
	grown map[*value.List]bool
}

// block is everything under one ID.
type block struct {
	id           string
	origin       *origin
	declarations []*declaration
	offset       int
}

// origin is the SLS that blocks came from.
type origin struct {
	sls, saltenv string
	// includedFrom lists the SLS files through which it was first reached, innermost first.
	includedFrom []string
}

// declaration is one module under an ID.
type declaration struct {
	block            *block
	module, function string
	args             []value.Entry
	// functionAt is the function's place among args, for show_sls.
	functionAt int
	offset     int
}

type exclusion struct {
	isID    bool
	pattern string
}

func newHigh() *High {
	return &High{loaded: map[call.Address]bool{}, byID: map[string]*block{}, places: &places{}, grown: map[*value.List]bool{}}
}

func (h *High) failf(offset int, format string, args ...any) {
	h.Errors = append(h.Errors, h.places.Locate(offset).Errorf(format, args...))
}

func (h *High) warnf(offset int, format string, args ...any) {
	h.Warnings = append(h.Warnings, h.places.Locate(offset).Errorf(format, args...))
}

func (b *block) find(module string) *declaration {
	for _, declared := range b.declarations {
		if declared.module == module {
			return declared
		}
	}
	return nil
}

// arg returns the last argument of a name, which is the one that counts.
func (d *declaration) arg(name string) *value.Entry {
	for i := range slices.Backward(d.args) {
		if d.args[i].Key == name {
			return &d.args[i]
		}
	}
	return nil
}

// places gives each rendered file its own range of offsets, so that arguments from
// several files can sit in one state and each still find its way home.
type places struct {
	locators []source.Locator
}

// No rendered file is as long as this.
const fileSpan = 1 << 32

// add returns what to add to the file's offsets.
func (p *places) add(locator source.Locator) int {
	p.locators = append(p.locators, locator)
	return len(p.locators) * fileSpan
}

// Locate implements source.Locator.
func (p *places) Locate(offset int) source.Position {
	file := offset/fileSpan - 1
	if file < 0 || p.locators[file] == nil {
		return source.Position{}
	}
	return p.locators[file].Locate(offset % fileSpan)
}

// within returns the offset of an entry that is nested in the one at outer.
func within(outer int, entry value.Entry) int {
	return outer - outer%fileSpan + entry.Offset
}

// Value returns the declarations as state.show_sls shows them.
func (h *High) Value() *value.Dict {
	shown := blocksValue(h.blocks)
	if len(h.extends) > 0 {
		extends := value.NewList()
		for _, extension := range h.extends {
			extends.Append(blocksValue([]*block{extension}))
		}
		shown.Set("__extend__", extends)
	}
	if len(h.excludes) > 0 {
		excludes := value.NewList()
		for _, excluded := range h.excludes {
			excludes.Append(value.DictOf(map[bool]string{true: "id", false: "sls"}[excluded.isID], excluded.pattern))
		}
		shown.Set("__exclude__", excludes)
	}
	return shown
}

func blocksValue(blocks []*block) *value.Dict {
	shown := value.NewDict(len(blocks))
	for _, block := range blocks {
		body := &value.Dict{}
		for _, declared := range block.declarations {
			items := make([]value.Value, len(declared.args))
			for i, arg := range declared.args {
				items[i] = value.DictOf(arg.Key, arg.Value)
			}
			if declared.function != "" {
				items = slices.Insert(items, min(declared.functionAt, len(items)), value.Value(declared.function))
			}
			body.Set(declared.module, value.NewList(items...))
		}
		block.origin.describe(body)
		shown.Set(block.id, body)
	}
	return shown
}

func (o *origin) describe(into *value.Dict) {
	if o.sls != "" {
		into.Set("__sls__", o.sls)
		into.Set("__env__", o.saltenv)
	}
	if len(o.includedFrom) > 0 {
		into.Set("__sls_included_from__", value.ListOf(o.includedFrom))
	}
}

// HasID reports whether an ID is declared.
func (h *High) HasID(id string) bool {
	return h.byID[id] != nil
}

// IDs lists the declared IDs.
func (h *High) IDs() []string {
	ids := make([]string, len(h.blocks))
	for i, block := range h.blocks {
		ids[i] = block.id
	}
	return ids
}

// Files lists the SLS files that were asked for, each with its dotted name as the path.
func (h *High) Files() []call.Address {
	return slices.Collect(maps.Keys(h.loaded))
}

// MissingError says that an `extend` or an _in requisite names a state that the run lacks.
type MissingError struct {
	Name    string
	message string
}

func (e *MissingError) Error() string { return e.message }
