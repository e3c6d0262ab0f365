package file

import (
	"context"
	"errors"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Block holds the arguments of file.blockreplace.
type Block struct {
	// MarkerStart is a text in the line that opens the block.
	MarkerStart string `salt:"marker_start" default:"#-- start managed zone --"`
	// MarkerEnd is a text in the line that closes it.
	MarkerEnd string `salt:"marker_end" default:"#-- end managed zone --"`
	// Content goes between the markers.
	Content string `salt:"content,literal"`
	// Append adds a missing block at the end of the file.
	Append bool `salt:"append_if_not_found"`
	// Prepend adds a missing block at the start.
	Prepend bool `salt:"prepend_if_not_found"`
	// Backup ends the name of a copy of the old file, or is False for none.
	Backup suffix `salt:"backup" default:".bak"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes,keyword" default:"true"`
	// AppendNewline says whether to add a line end after the content. The state adds one where it is missing.
	AppendNewline bind.Optional `salt:"append_newline,keyword"`
	// InsertBefore adds a missing block before the first line that this regular expression matches.
	InsertBefore string `salt:"insert_before_match,keyword"`
	// InsertAfter adds it after that line.
	InsertAfter string `salt:"insert_after_match,keyword"`
}

func (b Block) edit(path Path) (edit, error) {
	edited, err := startEdit(path)
	if err != nil {
		return edited, err
	}
	ways := slices.DeleteFunc([]bool{b.Append, b.Prepend, b.InsertBefore != "", b.InsertAfter != ""}, func(given bool) bool { return !given })
	if len(ways) > 1 {
		return edited, errors.New("give only one of append_if_not_found, prepend_if_not_found, insert_before_match and insert_after_match")
	}
	lineEnd := edited.lineEnd()
	body := strings.ReplaceAll(strings.ReplaceAll(b.Content, "\r\n", "\n"), "\n", lineEnd)
	if wanted := b.AppendNewline.Value; value.Truthy(wanted) || wanted == nil && !strings.HasSuffix(body, "\n") {
		body += lineEnd
	}
	var out strings.Builder
	inside, found := false, false
	for line := range strings.Lines(edited.before) {
		end := strings.Index(line, b.MarkerEnd)
		switch {
		case inside && end >= 0:
			out.WriteString(body + withoutLineEnd(line[end:]) + lineEnd)
			inside, found = false, true
		case strings.Contains(line, b.MarkerStart):
			out.WriteString(line)
			inside = true
		case !inside:
			out.WriteString(line)
		}
	}
	edited.after, edited.backup = out.String(), b.Backup
	switch {
	case inside:
		err = errors.New("the block has no marker_end")
	case !found:
		edited.after, err = b.insert(edited, b.MarkerStart+lineEnd+body+withoutLineEnd(b.MarkerEnd)+lineEnd)
	}
	return edited, err
}

func (b Block) insert(edited edit, block string) (string, error) {
	lines := edited.lines()
	at := -1
	switch {
	case b.Prepend:
		at = 0
	case b.Append:
		at = len(lines)
	}
	for i, pattern := 0, b.InsertBefore+b.InsertAfter; pattern != "" && at < 0 && i < len(lines); i++ {
		switch matches, err := search(pattern, 0, lines[i]); {
		case err != nil:
			return "", err
		case matches && b.InsertAfter != "":
			at = i + 1
		case matches:
			at = i
		}
	}
	if at < 0 {
		return "", errors.New("the markers were not found in the file")
	}
	return terminated(strings.Join(lines[:at], ""), edited.lineEnd()) + block + strings.Join(lines[at:], ""), nil
}

// BlockState manages the text between two marker lines, and leaves the rest of the file alone.
// The block holds content, then the texts of file.accumulated, then the sources.
type BlockState struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	Block
	TextSources
}

// Plan implements call.State.
func (a BlockState) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	texts, err := a.render(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	var lines []string
	if a.Content != "" {
		lines = append(lines, a.Content)
	}
	for _, text := range accumulators(env).forBlock(string(a.Name), env.Step) {
		lines = append(lines, value.Str(text))
	}
	a.Content = strings.Join(lines, "\n") + strings.Join(texts, "")
	return editor(a.edit).plan(a.Name, a.ShowChanges)
}

// BlockReplace replaces the text between two marker lines, and returns the diff.
type BlockReplace struct {
	OnePath
	Block
	// DryRun returns the diff and writes nothing.
	DryRun bool `salt:"dry_run"`
}

// Run implements call.Function.
func (a BlockReplace) Run(context.Context, *call.Env) (value.Value, error) {
	a.AppendNewline.Value = a.AppendNewline.Or(false)
	return editor(a.edit).run(a.Path, a.ShowChanges, a.DryRun)
}
