package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// LineEdit holds the arguments of file.line.
type LineEdit struct {
	// Content is the line.
	Content *string `salt:"content"`
	// Match is a regular expression or a text that finds the line to replace or delete. The default is content.
	Match string `salt:"match"`
	// Mode is ensure, replace, delete or insert. An insert at a location adds the line on every run.
	Mode string `salt:"mode"`
	// Location is start or end, for insert.
	Location string `salt:"location"`
	// Before finds the one line that the new line goes before.
	Before string `salt:"before"`
	// After finds the one line that the new line goes after.
	After string `salt:"after"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes" default:"true"`
	// Backup keeps the old file, with the time added to its name.
	Backup bool `salt:"backup"`
	// Quiet makes a missing file no fault, for the execution function.
	Quiet bool `salt:"quiet"`
	// Indent gives the line its neighbour's indentation.
	Indent bool `salt:"indent" default:"true"`
}

func (l LineEdit) edit(path Path) (edit, error) {
	edited, err := startEdit(path)
	if err != nil {
		return edited, err
	}
	return l.rewrite(edited)
}

func (l LineEdit) rewrite(edited edit) (edit, error) {
	l.Mode = strings.ToLower(l.Mode)
	if !slices.Contains([]string{"ensure", "replace", "delete", "insert"}, l.Mode) {
		return edited, errors.New("mode must be ensure, replace, delete or insert")
	}
	if l.Content == nil && l.Mode != "delete" {
		return edited, errors.New("content is required, unless mode is delete")
	}
	if l.Content != nil && l.Match+l.Before+l.After == "" {
		l.Match = *l.Content
	}
	// What follows the last line end counts as a line, so that a file keeps its last line end or its lack of one.
	lines := edited.lines()
	if strings.HasSuffix(edited.before, "\n") {
		lines = append(lines, "")
	}
	var err error
	if l.Mode == "replace" || l.Mode == "delete" {
		lines, err = l.alter(lines)
	} else {
		lines, err = l.add(lines)
	}
	for i, line := range lines {
		if i < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			lines[i] = strings.TrimRightFunc(line, unicode.IsSpace) + edited.lineEnd()
		}
	}
	edited.after = strings.Join(lines, "")
	if l.Backup {
		edited.backup = suffix(time.Now().Format(".2006-01-02-15-04-05"))
	}
	return edited, err
}

// findLines returns the indexes of the lines that hold a text, or that it matches as a regular expression.
func findLines(lines []string, wanted string) ([]int, error) {
	if wanted == "" {
		return nil, nil
	}
	// Content such as "alias ll='ls (long'" is no regular expression, and is still found as text.
	regex, compileErr := pyre.Compile(wanted, pyre.DotAll)
	var found []int
	for i, line := range lines {
		matches := strings.Contains(line, wanted)
		if !matches && compileErr == nil {
			match, err := regex.Search(strings.Replace(line, "\r\n", "\n", 1))
			if err != nil {
				return nil, err
			}
			matches = match != nil
		}
		if matches {
			found = append(found, i)
		}
	}
	return found, nil
}

func (l LineEdit) alter(lines []string) ([]string, error) {
	found, err := findLines(lines, l.Match)
	if len(found) == 0 {
		return lines, err
	}
	first := lines[found[0]]
	if l.Mode == "delete" {
		return slices.DeleteFunc(lines, func(line string) bool { return line == first }), nil
	}
	lines[found[0]] = l.beside(first)
	return lines, nil
}

// beside returns the new line as it should look next to another.
func (l LineEdit) beside(neighbour string) string {
	if !l.Indent {
		return *l.Content
	}
	return neighbour[:len(neighbour)-len(strings.TrimLeft(neighbour, " \t"))] + strings.TrimLeftFunc(*l.Content, unicode.IsSpace)
}

// anchor returns the index of the one line that an argument finds, or -1.
func anchor(lines []string, name, wanted string) (int, error) {
	found, err := findLines(lines, wanted)
	switch {
	case len(found) > 1:
		return -1, fmt.Errorf("%s matches %d lines, and must match one", name, len(found))
	case len(found) == 0:
		return -1, err
	}
	return found[0], nil
}

func (l LineEdit) add(lines []string) ([]string, error) {
	if l.Mode == "insert" && l.Location != "" {
		return l.addAtLocation(lines)
	}
	before, beforeErr := anchor(lines, "before", l.Before)
	after, afterErr := anchor(lines, "after", l.After)
	isThere := func(at int) bool {
		return at >= 0 && at < len(lines) &&
			slices.Contains([]string{withoutLineEnd(*l.Content), withoutLineEnd(l.beside(lines[at]))}, withoutLineEnd(lines[at]))
	}
	both := before >= 0 && after >= 0
	switch {
	case beforeErr != nil || afterErr != nil:
		return lines, errors.Join(beforeErr, afterErr)
	case before < 0 && after < 0:
		return lines, errors.New("neither before nor after matches a line of the file")
	case both && l.Mode == "insert":
		return slices.Insert(lines, before, l.beside(lines[before])), nil
	case both && before == after+2:
		lines[after+1] = l.beside(lines[after])
	case both && before != after+1:
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.TrimLeft(line, " \t") == *l.Content }) {
			return lines, errors.New("there is more than one line between after and before")
		}
	case after >= 0 && !isThere(after+1):
		return slices.Insert(lines, after+1, l.beside(lines[after])), nil
	case after < 0 && !isThere(before-1):
		neighbour := lines[before]
		if l.Mode == "ensure" {
			neighbour = lines[(before+len(lines)-1)%len(lines)]
		}
		return slices.Insert(lines, before, l.beside(neighbour)), nil
	}
	return lines, nil
}

func (l LineEdit) addAtLocation(lines []string) ([]string, error) {
	switch {
	case l.Location != "start" && l.Location != "end":
		return lines, errors.New("location must be start or end")
	case l.Location == "start" && len(lines) == 0:
		return []string{*l.Content, ""}, nil
	case l.Location == "start":
		return slices.Insert(lines, 0, strings.TrimRightFunc(*l.Content, unicode.IsSpace)), nil
	case len(lines) == 0:
		return []string{*l.Content}, nil
	}
	return append(lines, l.beside(lines[len(lines)-1])), nil
}

// LineState ensures, replaces, deletes or inserts one line of a file.
type LineState struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	LineEdit
	// Create makes the file if it does not exist.
	Create bool `salt:"create"`
	Owner
	// FileMode is the file's mode.
	FileMode *safefile.Mode `salt:"file_mode"`
}

// Plan implements call.State.
func (a LineState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	if err != nil {
		return call.Plan{}, err
	}
	edited, err := startEdit(a.Name)
	isNew := safefile.IsMissing(err)
	if err = unlessMissing(err, a.Create); err == nil {
		edited, err = a.rewrite(edited)
	}
	if err != nil {
		return call.Plan{}, err
	}
	file := update{path: path, perms: a.Resolve(ctx, env, a.FileMode), follow: true}
	prepare, err := file.plan(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	plan, _ := edited.plan(a.ShowChanges)
	if prepare.Apply == nil {
		return plan, nil
	}
	changes := prepare.Changes
	if isNew && edited.changed() {
		changes.Clear()
	}
	changes.Update(plan.Changes)
	return change("Changes would be made", "Changes were made", changes, func() error {
		_, err := prepare.Apply(ctx)
		return err
	}, edited.save)
}

// Line ensures, replaces, deletes or inserts one line of a file. It returns the diff, or False.
type Line struct {
	OnePath
	LineEdit
}

// Run implements call.Function.
func (a Line) Run(_ context.Context, env *call.Env) (value.Value, error) {
	shown, err := editor(a.edit).run(a.Path, a.ShowChanges, env.Test)
	if !value.Truthy(shown) {
		shown = false
	}
	return shown, unlessMissing(err, a.Quiet)
}
