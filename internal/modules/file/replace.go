package file

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Substitution holds the arguments of file.replace.
type Substitution struct {
	// Pattern is a Python regular expression, matched against the whole file.
	Pattern string `salt:"pattern,required"`
	// Repl is the replacement, in which \1 and \g<name> stand for groups.
	Repl string `salt:"repl,required"`
	// Count is the most matches to replace, or 0 for all.
	Count int `salt:"count"`
	// Flags are the expression's flags, such as [IGNORECASE, MULTILINE].
	Flags regexFlags   `salt:"flags" default:"MULTILINE"`
	_     bind.Ignored `salt:"bufsize"`
	// Append adds the replacement as a last line if the pattern does not match.
	Append bool `salt:"append_if_not_found"`
	// Prepend adds it as a first line.
	Prepend bool `salt:"prepend_if_not_found"`
	// NotFoundContent is the line to add, if not the replacement.
	NotFoundContent string `salt:"not_found_content,quoted"`
	// Backup ends the name of a copy of the old file, or is False for none.
	Backup suffix `salt:"backup" default:".bak"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes,keyword" default:"true"`
	// IgnoreMissing makes a missing file no fault.
	IgnoreMissing bool `salt:"ignore_if_missing,keyword"`
	// BackslashLiteral takes backslashes in the replacement as they are.
	BackslashLiteral bool `salt:"backslash_literal,keyword"`
}

func (s Substitution) edit(path Path) (edit, error) {
	if s.Append && s.Prepend {
		return edit{}, errors.New("give only one of append_if_not_found and prepend_if_not_found")
	}
	edited, err := startEdit(path)
	if err != nil {
		return edited, unlessMissing(err, s.IgnoreMissing)
	}
	regex, err := pyre.Compile(s.Pattern, pyre.Flags(s.Flags))
	if err != nil {
		return edited, err
	}
	template := s.Repl
	if s.BackslashLiteral {
		template = strings.ReplaceAll(template, `\`, `\\`)
	}
	var count int
	edited = edited.seenBy(s.Pattern)
	edited.backup = s.Backup
	if edited.after, count, err = regex.Sub(edited.before, template, s.Count); err != nil || count > 0 || !s.Append && !s.Prepend {
		return edited, err
	}
	added, lineEnd := cmp.Or(s.NotFoundContent, s.Repl), edited.lineEnd()
	flags := pyre.Flags(s.Flags)&pyre.IgnoreCase | pyre.Multiline
	if present, err := search("^"+pyre.Escape(added)+`\r?$`, flags, edited.before); present || err != nil {
		return edited, err
	}
	if s.Prepend {
		edited.after = added + lineEnd + edited.before
	} else {
		edited.after = terminated(edited.before, lineEnd) + added + lineEnd
	}
	return edited, nil
}

func unlessMissing(err error, ignore bool) error {
	if ignore && safefile.IsMissing(err) {
		return nil
	}
	return err
}

// ReplaceState replaces what a regular expression matches in a file, and can add a line if nothing matches.
type ReplaceState struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	Substitution
}

// Plan implements call.State.
func (a ReplaceState) Plan(context.Context, *call.Env) (call.Plan, error) {
	return editor(a.edit).plan(a.Name, a.ShowChanges)
}

// Replace replaces what a regular expression matches in a file, and returns the diff.
type Replace struct {
	OnePath
	Substitution
	// DryRun returns the diff and writes nothing.
	DryRun bool `salt:"dry_run"`
	// SearchOnly only reports whether the pattern matches.
	SearchOnly bool         `salt:"search_only"`
	_          bind.Ignored `salt:"preserve_inode,keyword"`
}

// Run implements call.Function.
func (a Replace) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	switch {
	case a.SearchOnly:
		return Search{OnePath: a.OnePath, Pattern: a.Pattern, Flags: a.Flags, IgnoreMissing: a.IgnoreMissing}.Run(ctx, env)
	case a.IgnoreMissing && !safefile.Stat(string(a.Path)).Exists():
		return false, nil
	}
	return editor(a.edit).run(a.Path, a.ShowChanges, a.DryRun)
}

// Search reports whether a regular expression matches in a file.
type Search struct {
	OnePath
	// Pattern is a Python regular expression.
	Pattern string `salt:"pattern,required"`
	// Flags are its flags.
	Flags regexFlags   `salt:"flags" default:"MULTILINE"`
	_     bind.Ignored `salt:"bufsize"`
	// IgnoreMissing returns False for a missing file.
	IgnoreMissing bool `salt:"ignore_if_missing"`
	// Multiline adds the flag MULTILINE.
	Multiline bool `salt:"multiline"`
}

// Run implements call.Function.
func (a Search) Run(context.Context, *call.Env) (value.Value, error) {
	file, err := startEdit(a.Path)
	if err != nil {
		return false, unlessMissing(err, a.IgnoreMissing)
	}
	if a.Multiline {
		a.Flags |= regexFlags(pyre.Multiline)
	}
	return search(a.Pattern, pyre.Flags(a.Flags), file.seenBy(a.Pattern).before)
}

// Contains reports whether a file holds a text. A missing file holds nothing.
type Contains struct {
	OnePath
	// Text is what to look for, without the white space around it.
	Text string `salt:"text,required"`
}

// Run implements call.Function.
func (a Contains) Run(context.Context, *call.Env) (value.Value, error) {
	text, err := safefile.ReadText(string(a.Path))
	return err == nil && strings.Contains(text, strings.TrimSpace(a.Text)), unlessMissing(err, true)
}

// ContainsRegex reports whether a regular expression matches in some line of a file.
type ContainsRegex struct {
	OnePath
	// Regex is a Python regular expression.
	Regex string `salt:"regex,required"`
	// Strip holds characters to remove from the start of each line first.
	Strip string `salt:"lchar"`
}

// Run implements call.Function.
func (a ContainsRegex) Run(context.Context, *call.Env) (value.Value, error) {
	text, err := safefile.ReadText(string(a.Path))
	for line := range strings.Lines(text) {
		if found, err := search(a.Regex, 0, strings.TrimLeft(line, a.Strip)); found || err != nil {
			return found, err
		}
	}
	return false, unlessMissing(err, true)
}

// ContainsGlob reports whether a glob matches the whole of a file's text.
type ContainsGlob struct {
	OnePath
	// Glob is a pattern such as '*text*'.
	Glob string `salt:"glob_expr,required"`
}

// Run implements call.Function.
func (a ContainsGlob) Run(context.Context, *call.Env) (value.Value, error) {
	text, err := safefile.ReadText(string(a.Path))
	return err == nil && glob.Match(a.Glob, text), unlessMissing(err, true)
}
