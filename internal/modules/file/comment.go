package file

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/diff"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Commenting holds the arguments of file.comment and file.uncomment.
type Commenting struct {
	// Regex matches the start of the lines, as they are without the comment mark.
	Regex string `salt:"regex,required"`
	// Char is the comment mark.
	Char string `salt:"char" default:"#"`
	// Backup ends the name of a copy of the old file, or is False for none.
	Backup suffix `salt:"backup" default:".bak"`
}

// after returns the expression for what follows a prefix. Its inline flags, such as (?i), stay first.
func (c Commenting) after(prefix string) string {
	flags, body := "", c.Regex
	if end := strings.IndexByte(body, ')'); strings.HasPrefix(body, "(?") && end > 0 && strings.Trim(body[2:end], "aiLmsux") == "" {
		flags, body = body[:end+1], body[end+1:]
	}
	return flags + prefix + "(?:" + strings.TrimLeft(body, "^") + ")"
}

// toggle comments or uncomments the matching lines, and also returns the diff of those lines alone.
func (c Commenting) toggle(path Path, comment bool) (edit, string, error) {
	edited, err := startEdit(path)
	if err != nil {
		return edited, "", err
	}
	mark := pyre.Escape(c.Char)
	pattern := c.after("^" + mark + `\s*`)
	if comment {
		pattern = c.after(`^(?!\s*` + mark + ")")
	}
	var whole, before, after strings.Builder
	for line := range strings.Lines(edited.before) {
		matches, err := search(pattern, 0, withoutLineEnd(line)+"\n")
		if err != nil {
			return edited, "", err
		}
		if matches {
			before.WriteString(line)
			if comment {
				line = c.Char + line
			} else {
				line = strings.TrimLeft(line, c.Char)
			}
			after.WriteString(line)
		}
		whole.WriteString(line)
	}
	edited.after, edited.backup = whole.String(), c.Backup
	return edited, diff.Unified(before.String(), after.String()), nil
}

func (c Commenting) plan(name Path, comment, ignoreMissing bool) (call.Plan, error) {
	path, err := name.Absolute()
	if err != nil {
		return call.Plan{}, err
	}
	edited, _, err := c.toggle(name, comment)
	if err != nil {
		return call.Plan{}, err
	}
	done, pattern := "uncommented", c.after(`^[ \t]*`)
	if comment {
		done, pattern = "commented", c.after(pyre.Escape(c.Char))
	}
	if edited.changed() {
		apply := func(context.Context) (call.Report, error) {
			return reportUnless(edited.save(), call.Report{Comment: "The lines were " + done, Changes: value.DictOf("diff", edited.diff())})
		}
		return call.Plan{Comment: "File " + path + " is set to be updated", Changes: value.DictOf(path, "updated"), Apply: apply}, nil
	}
	switch found, err := search(pattern, pyre.Multiline, withUnixLines(edited.before)); {
	case err != nil:
		return call.Plan{}, err
	case found:
		return call.Unchanged("Pattern already " + done)
	case ignoreMissing:
		return call.Unchanged("Pattern not found and ignore_missing set to True")
	}
	return call.Plan{}, fmt.Errorf("%s: Pattern not found", c.Regex)
}

func (c Commenting) run(path Path, comment bool) (value.Value, error) {
	edited, shown, err := c.toggle(path, comment)
	if err != nil || !edited.changed() {
		return false, err
	}
	return shown, edited.save()
}

// CommentState comments out the lines that match. It fails if no line matches, commented or not.
type CommentState struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	Commenting
	// IgnoreMissing makes it no fault that no line matches.
	IgnoreMissing bool `salt:"ignore_missing"`
}

// Plan implements call.State.
func (a CommentState) Plan(context.Context, *call.Env) (call.Plan, error) {
	return a.plan(a.Name, true, a.IgnoreMissing)
}

// UncommentState removes the comment mark from the lines that match. It fails if no line matches, commented or not.
type UncommentState struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	Commenting
}

// Plan implements call.State.
func (a UncommentState) Plan(context.Context, *call.Env) (call.Plan, error) {
	return a.plan(a.Name, false, false)
}

// Comment comments out the lines that match. It returns their diff, or False.
type Comment struct {
	OnePath
	Commenting
}

// Run implements call.Function.
func (a Comment) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.Path, true)
}

// Uncomment removes the comment mark from the lines that match. It returns their diff, or False.
type Uncomment Comment

// Run implements call.Function.
func (a Uncomment) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.Path, false)
}

// CommentLine is file.comment or file.uncomment, by an argument.
type CommentLine struct {
	OnePath
	// Regex matches the start of the lines, as they are without the comment mark.
	Regex string `salt:"regex,required"`
	// Char is the comment mark.
	Char string `salt:"char" default:"#"`
	// Comment, if False, uncomments.
	Comment bool `salt:"cmnt" default:"true"`
	// Backup ends the name of a copy of the old file, or is False for none.
	Backup suffix `salt:"backup" default:".bak"`
}

// Run implements call.Function.
func (a CommentLine) Run(context.Context, *call.Env) (value.Value, error) {
	return Commenting{a.Regex, a.Char, a.Backup}.run(a.Path, a.Comment)
}
