package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/diff"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// edit is a change to the text of a file, worked out and not yet written.
type edit struct {
	path, before, after string
	// mark is the byte-order mark that the file starts with, if any. before and after are without it.
	mark string
	// backup, if not empty, ends the name of a copy of the old text.
	backup suffix
}

const byteOrderMark = "\ufeff"

// startEdit reads a text file.
func startEdit(path Path) (edit, error) {
	text, err := safefile.ReadText(string(path))
	if err == nil && !diff.IsText(text) {
		err = fmt.Errorf("%s is a binary file", path)
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	return edit{path: string(path), before: body, after: body, mark: text[:len(text)-len(body)]}, err
}

// seenBy makes the byte-order mark a part of the text for a pattern that names it, as one that removes it does.
func (e edit) seenBy(pattern string) edit {
	pattern = strings.ToLower(pattern)
	if strings.Contains(pattern, byteOrderMark) || strings.Contains(pattern, `\ufeff`) {
		e.before, e.after, e.mark = e.mark+e.before, e.mark+e.after, ""
	}
	return e
}

func (e edit) changed() bool { return e.before != e.after }

func (e edit) diff() string { return diff.Unified(e.before, e.after) }

// lineEnd is what the file's first line ends with.
func (e edit) lineEnd() string {
	if first, _, ended := strings.Cut(e.before, "\n"); strings.HasSuffix(first, "\r") || onWindows && !ended {
		return "\r\n"
	}
	return "\n"
}

func (e edit) lines() []string { return slices.Collect(strings.Lines(e.before)) }

func (e edit) save() error {
	if !e.changed() {
		return nil
	}
	if e.backup != "" {
		resolved, err := filepath.EvalSymlinks(e.path)
		if err != nil {
			return err
		}
		err = safefile.At(resolved+string(e.backup), false, func(place *safefile.Place) error {
			return place.Replace(strings.NewReader(e.mark+e.before), safefile.Stat(resolved).Meta())
		})
		if err != nil {
			return err
		}
	}
	return safefile.ReplaceText(e.path, e.mark+e.after)
}

// shown is the diff or, if that is to be hidden, whether there is one.
func (e edit) shown(showChanges bool) value.Value {
	if showChanges {
		return e.diff()
	}
	return e.changed()
}

func (e edit) plan(showChanges bool) (call.Plan, error) {
	if !e.changed() {
		return call.Unchanged("No changes needed to be made")
	}
	return change("Changes would be made", "Changes were made", value.DictOf("diff", e.shown(showChanges)), e.save)
}

// editor is the part of an editing state that its execution function shares.
type editor func(Path) (edit, error)

func (work editor) plan(name Path, showChanges bool) (call.Plan, error) {
	if _, err := name.Absolute(); err != nil {
		return call.Plan{}, err
	}
	edited, err := work(name)
	if err != nil {
		return call.Plan{}, err
	}
	return edited.plan(showChanges)
}

func (work editor) run(path Path, showChanges, dryRun bool) (value.Value, error) {
	edited, err := work(path)
	if err == nil && !dryRun {
		err = edited.save()
	}
	return edited.shown(showChanges), err
}

// suffix is the argument `backup`: the end of a backup's name, or False for none.
type suffix string

// Bind implements bind.Binder.
func (s *suffix) Bind(arg value.Value) error {
	switch {
	case !value.Truthy(arg):
		*s = ""
	case arg == true:
		*s = ".bak"
	default:
		*s = suffix(value.Str(arg))
	}
	return nil
}

// regexFlags is the argument `flags`: a number, a name such as IGNORECASE, or a list of names.
type regexFlags pyre.Flags

// Bind implements bind.Binder.
func (f *regexFlags) Bind(arg value.Value) error {
	*f = 0
	for _, item := range value.OneOrMany(arg) {
		if number, ok := item.(int); ok {
			*f |= regexFlags(number)
			continue
		}
		flag, err := pyre.ParseFlag(value.Str(item))
		if err != nil {
			return fmt.Errorf("is not valid: %w", err)
		}
		*f |= regexFlags(flag)
	}
	return nil
}

// TextSources holds the arguments that take a piece of a file from the file server.
type TextSources struct {
	// Source is the address of the text.
	Source string `salt:"source"`
	// SourceHash is its digest, for a download.
	SourceHash string `salt:"source_hash"`
	// Template is the engine that renders it.
	Template string `salt:"template" default:"jinja"`
	// SourceList holds the addresses of several texts.
	SourceList []string `salt:"sources"`
	// SourceHashes holds their digests.
	SourceHashes []string `salt:"source_hashes"`
	// Defaults are variables for the template.
	Defaults *value.Dict `salt:"defaults"`
	// Context holds variables that win over defaults.
	Context *value.Dict `salt:"context"`
}

// Sources returns the lone source, if there is one.
func (t TextSources) Sources() []string {
	if t.Source == "" {
		return nil
	}
	return []string{t.Source}
}

func (t TextSources) render(ctx context.Context, env *call.Env) ([]string, error) {
	if t.Source != "" {
		if len(t.SourceList) > 0 {
			return nil, errors.New("give only one of source and sources")
		}
		t.SourceList, t.SourceHashes = []string{t.Source}, []string{t.SourceHash}
	}
	var texts []string
	for i, address := range t.SourceList {
		source := fetch.Source{Address: address}
		if i < len(t.SourceHashes) {
			source.Hash = t.SourceHashes[i]
		}
		text, err := source.Render(ctx, env, t.Template, fetch.Variables(t.Defaults, t.Context))
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func withoutLineEnd(line string) string {
	return strings.TrimRight(line, "\r\n")
}
