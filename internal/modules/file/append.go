package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/diff"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Addition holds the arguments that the states file.append and file.prepend share.
type Addition struct {
	// Name is the file's path. A missing file is created.
	Name Path `salt:"name,required"`
	// Text is the text to add, or a list of texts.
	Text []value.Value `salt:"text"`
	// Makedirs creates the folders above the file.
	Makedirs bool `salt:"makedirs"`
	TextSources
}

// plan plans to add texts. add puts them in the edit, and describe shows its diff.
func (a Addition) plan(ctx context.Context, env *call.Env, add func(*edit, []string) error, describe func(edit) string) (call.Plan, error) {
	path, err := a.Name.Absolute()
	texts, sourceErr := a.render(ctx, env)
	if err = errors.Join(err, sourceErr); err != nil {
		return call.Plan{}, err
	}
	if texts == nil {
		if a.Text == nil {
			return call.Plan{}, errors.New("give text, source or sources")
		}
		for _, text := range a.Text {
			texts = append(texts, value.Str(text))
		}
	}
	edited, err := startEdit(a.Name)
	isNew := safefile.IsMissing(err)
	if err = unlessMissing(err, true); err == nil {
		err = add(&edited, texts)
	}
	if err != nil || !isNew && !edited.changed() {
		return call.Plan{Comment: "File " + path + " is in correct state"}, err
	}
	report := call.Report{Comment: "File " + path + " updated", Changes: value.DictOf("new", path)}
	plan := call.Plan{Comment: "File " + path + " is set to be updated", Changes: report.Changes}
	if edited.changed() {
		report.Changes = value.DictOf("diff", describe(edited))
	}
	if !isNew {
		plan.Changes = report.Changes
	}
	plan.Apply = func(context.Context) (call.Report, error) {
		var meta safefile.Meta
		if isNew {
			meta = Perms{}.forNew(env, 0o666)
		}
		return reportUnless(inOrder(
			func() error { return Perms{}.needParent(env, path, a.Makedirs) },
			func() error { return safefile.Replace(path, strings.NewReader(edited.mark+edited.after), meta) },
		), report)
	}
	return plan, nil
}

// holdsLines reports whether a file has whole lines that equal a text, but for white space.
func holdsLines(file, text string) (bool, error) {
	if strings.Contains("\n"+file, "\n"+terminated(text, "\n")) && (text != "" || file != "") {
		return true, nil
	}
	words := strings.Fields(text)
	for i, word := range words {
		if !strings.Contains(file, word) {
			return false, nil
		}
		words[i] = regexp.QuoteMeta(word)
	}
	return regexp.MatchString(`(?m)^\s*`+strings.Join(words, `\s*`)+`\s*$`, file)
}

// asLines ends each line of a text as the file's lines end.
func (e edit) asLines(text string) string {
	return strings.ReplaceAll(withUnixLines(text), "\n", e.lineEnd())
}

// AppendState adds to the end of a file each text that the file lacks.
type AppendState struct {
	Addition
	// IgnoreWhitespace finds a text however it is spaced. Without it, a text is also tried as a regular expression.
	IgnoreWhitespace bool `salt:"ignore_whitespace" default:"true"`
}

// Plan implements call.State.
func (a AppendState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, a.add, spacedDiff)
}

func (a AppendState) add(edited *edit, texts []string) error {
	var added strings.Builder
	for _, text := range texts {
		present, err := holdsLines(edited.before, text)
		if !a.IgnoreWhitespace {
			present, _ = search(text, pyre.Multiline, edited.before)
			present = present || strings.Contains(edited.before, withoutLineEnd(edited.asLines(text)))
		}
		if err != nil {
			return err
		}
		if !present {
			added.WriteString(edited.asLines(text))
		}
	}
	if added.Len() > 0 {
		edited.after = terminated(edited.before, edited.lineEnd()) + added.String()
	}
	return nil
}

// spacedDiff has a blank line after each heading and no last line end, as Salt shows an append.
func spacedDiff(edited edit) string {
	var spaced strings.Builder
	number := 0
	for line := range strings.Lines(diff.Unified(withUnixLines(edited.before), withUnixLines(edited.after))) {
		spaced.WriteString(line)
		number++
		if number <= 2 || strings.HasPrefix(line, "@@") {
			spaced.WriteByte('\n')
		}
	}
	return strings.TrimSuffix(spaced.String(), "\n")
}

// PrependState adds to the start of a file each text that the file lacks.
type PrependState struct {
	Addition
	// Header requires the texts at the very start, even if the file has them further on.
	Header bool `salt:"header"`
}

// Plan implements call.State.
func (a PrependState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, a.add, edit.diff)
}

func (a PrependState) add(edited *edit, texts []string) error {
	var added strings.Builder
	for _, text := range texts {
		present, err := holdsLines(edited.before, text)
		if err != nil {
			return err
		}
		if a.Header || !present {
			added.WriteString(edited.asLines(text))
		}
	}
	if !strings.HasPrefix(terminated(edited.before, edited.lineEnd()), added.String()) {
		edited.after = added.String() + edited.before
	}
	return nil
}

// LineList holds the arguments of the functions that write lines.
type LineList struct {
	OnePath
	// Lines are the lines.
	Lines []value.Value `salt:",rest"`
	// Args gives the lines by name, for those that hold "=".
	Args []value.Value `salt:"args"`
}

func (l LineList) text() (text string, count int) {
	if l.Args != nil {
		l.Lines = l.Args
	}
	var joined strings.Builder
	for _, line := range l.Lines {
		joined.WriteString(value.Str(line) + linefile.Native("\n"))
	}
	return joined.String(), len(l.Lines)
}

// Append adds lines to the end of a file.
type Append struct{ LineList }

// Run implements call.Function. It writes in place, since the file may be a log that others have open.
func (a Append) Run(context.Context, *call.Env) (value.Value, error) {
	text, count := a.text()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, count, a.Path), inPlace(a.Path, os.O_RDWR|os.O_APPEND, func(file *os.File, size int64) error {
		last := []byte{'\n'}
		if _, err := file.ReadAt(last, size-1); err == nil && last[0] != '\n' {
			text = linefile.Native("\n") + text
		}
		_, err := file.WriteString(text)
		return err
	})
}

// inPlace changes an existing file without replacing it.
func inPlace(path Path, flags int, work func(file *os.File, size int64) error) error {
	return safefile.At(string(path), true, func(place *safefile.Place) error {
		file, err := place.Open(flags, 0)
		if err != nil {
			return err
		}
		return errors.Join(work(file, place.Info().Size), file.Close())
	})
}

// Prepend adds lines to the start of a file, which it creates if need be.
type Prepend struct{ LineList }

// Run implements call.Function.
func (a Prepend) Run(context.Context, *call.Env) (value.Value, error) {
	text, count := a.text()
	old, err := safefile.ReadText(string(a.Path))
	if err = unlessMissing(err, true); err != nil {
		return nil, err
	}
	if body, marked := strings.CutPrefix(old, byteOrderMark); marked {
		text, old = byteOrderMark+text, body
	}
	return fmt.Sprintf(`Prepended %d lines to "%s"`, count, a.Path), safefile.ReplaceText(string(a.Path), text+old)
}

// Write replaces a file's content with lines.
type Write struct{ LineList }

// Run implements call.Function.
func (a Write) Run(context.Context, *call.Env) (value.Value, error) {
	text, count := a.text()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, count, a.Path), safefile.ReplaceText(string(a.Path), text)
}
