package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// edit gives change a file's lines, and writes back what it returns if that differs. An absent file has no lines.
func (r *Run) edit(ctx context.Context, name string, backup bool, change func(lines []string) []string) error {
	name, err := r.absolute(ctx, name)
	if err != nil {
		return err
	}
	text, exists, err := r.readFile(ctx, name)
	if err != nil {
		return err
	}
	var old []string
	if text != "" {
		old = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	changed := change(slices.Clone(old))
	if slices.Equal(old, changed) {
		return nil
	}
	text = strings.Join(changed, "\n")
	if len(changed) > 0 {
		text += "\n"
	}
	return inOrder(
		when(backup && exists, func() error { return r.program(ctx, "cp", "-p", name, name+backupSuffix()) }),
		func() error {
			return r.state(ctx, "file.managed", name, "contents", value.Bytes(text), "contents_newline", false)
		},
	)
}

func (r *Run) readFile(ctx context.Context, name string) (text string, exists bool, err error) {
	if found, err := r.inspect(ctx, name); err != nil || found == nil {
		return "", false, err
	}
	content, err := r.query(ctx, "file.read", name, true)
	if err == nil {
		text, err = bind.Text(content)
	}
	return text, true, err
}

// sedTemplate translates the replacement of sed's s command.
func sedTemplate(replacement string) string {
	var out strings.Builder
	for i := 0; i < len(replacement); i++ {
		char := replacement[i]
		escaped := char == '\\' && i+1 < len(replacement)
		if escaped {
			i++
			char = replacement[i]
		}
		switch {
		case char == '$':
			out.WriteString("$$")
		case char == '&' && !escaped:
			out.WriteString("${0}")
		case escaped && '0' <= char && char <= '9':
			out.WriteString("${" + string(char) + "}")
		case escaped && char == 'n':
			out.WriteByte('\n')
		case escaped && char == 't':
			out.WriteByte('\t')
		default:
			out.WriteByte(char)
		}
	}
	return out.String()
}

// substitution is the options of an edit by pattern.
type substitution struct {
	Flags       []string `salt:"flags"`
	Backup      bool     `salt:"backup"`
	Interpolate bool     `salt:"interpolate_variables"`
}

func (s substitution) has(flags string) bool {
	return strings.ContainsAny(strings.Join(s.Flags, ""), flags)
}

// interpolate lets the host's shell expand the texts as it would inside double quotes, if that was asked for.
func (s substitution) interpolate(ctx context.Context, run *Run, texts ...*string) error {
	for _, text := range texts {
		if s.Interpolate && strings.ContainsAny(*text, "$`") {
			expanded, err := run.Read(ctx, `printf '%s\n' "`+strings.ReplaceAll(*text, `"`, `\"`)+`"`)
			if err != nil {
				return err
			}
			*text = strings.Join(expanded, "\n")
		}
	}
	return nil
}

func (s substitution) substitute(pattern *regexp.Regexp, line, replacement string) string {
	if s.has("g") {
		return pattern.ReplaceAllString(line, sedTemplate(replacement))
	}
	match := pattern.FindStringSubmatchIndex(line)
	if match == nil {
		return line
	}
	return line[:match[0]] + string(pattern.ExpandString(nil, sedTemplate(replacement), line, match)) + line[match[1]:]
}

// wholeLine compiles a pattern that may match anywhere in a line so that it matches all of that line.
func wholeLine(pattern string, literal, ignoreCase bool) (*regexp.Regexp, error) {
	if literal {
		return regexp.Compile(flag(ignoreCase, "(?i)") + "^.*" + regexp.QuoteMeta(pattern) + ".*$")
	}
	return compileBasic(flag(!strings.HasPrefix(pattern, "^"), "^.*")+pattern+flag(!strings.HasSuffix(pattern, "$"), ".*$"), ignoreCase)
}

// Line keeps a line in a file, replaces it, or removes it.
type Line struct {
	Path    string `salt:"path,required"`
	Line    string `salt:"line,required"`
	Present bool   `salt:"present" default:"true"`
	Replace string `salt:"replace,literal"`
	substitution
	Literal bool         `salt:"escape_regex_characters"`
	_       bind.Ignored `salt:"ensure_newline"`
}

// Apply implements Operation.
func (a Line) Apply(ctx context.Context, run *Run) error {
	if err := a.interpolate(ctx, run, &a.Line, &a.Replace); err != nil {
		return err
	}
	pattern, err := wholeLine(a.Line, a.Literal, a.has("iI"))
	if err != nil {
		return err
	}
	return run.edit(ctx, a.Path, a.Backup, func(lines []string) []string {
		wanted := cmp.Or(a.Replace, a.Line)
		switch {
		case !a.Present:
			return slices.DeleteFunc(lines, pattern.MatchString)
		case !slices.ContainsFunc(lines, pattern.MatchString) && !strings.Contains("\n"+strings.Join(lines, "\n")+"\n", "\n"+wanted+"\n"):
			return append(lines, wanted)
		}
		for i, line := range lines {
			if a.Replace != "" && line != a.Replace {
				lines[i] = a.substitute(pattern, line, a.Replace)
			}
		}
		return lines
	})
}

// Replace replaces text in each line of a file, as sed does.
type Replace struct {
	Path    string `salt:"path,required"`
	Text    string `salt:"text,required,alias=match"`
	Replace string `salt:"replace,required"`
	substitution
}

// Apply implements Operation.
func (a Replace) Apply(ctx context.Context, run *Run) error {
	if err := a.interpolate(ctx, run, &a.Text, &a.Replace); err != nil {
		return err
	}
	pattern, err := compileBasic(a.Text, a.has("iI"))
	if err != nil {
		return err
	}
	return run.edit(ctx, a.Path, a.Backup, func(lines []string) []string {
		for i, line := range lines {
			lines[i] = a.substitute(pattern, line, a.Replace)
		}
		return lines
	})
}

// Block keeps some lines between two markers in a file, or removes them.
type Block struct {
	Path    string       `salt:"path,required"`
	Content []string     `salt:"content"`
	Present bool         `salt:"present" default:"true"`
	Line    string       `salt:"line,literal"`
	Backup  bool         `salt:"backup"`
	Literal bool         `salt:"escape_regex_characters"`
	_       bind.Ignored `salt:"try_prevent_shell_expansion"`
	Before  bool         `salt:"before"`
	After   bool         `salt:"after"`
	Marker  string       `salt:"marker" default:"# {mark} PYINFRA BLOCK"`
	Begin   string       `salt:"begin" default:"BEGIN"`
	End     string       `salt:"end" default:"END"`
}

// Apply implements Operation.
func (a Block) Apply(ctx context.Context, run *Run) error {
	anchor, err := wholeLine(a.Line, a.Literal, false)
	switch {
	case err != nil:
		return err
	case a.Present && len(a.Content) == 0:
		return errors.New("a block needs content")
	case a.Present && (a.Line != "") != (a.Before != a.After):
		return errors.New("`line` goes with exactly one of `before` and `after`")
	}
	opening, closing := strings.ReplaceAll(a.Marker, "{mark}", a.Begin), strings.ReplaceAll(a.Marker, "{mark}", a.End)
	var block []string
	if a.Present {
		block = slices.Concat([]string{opening}, strings.Split(strings.Join(a.Content, "\n"), "\n"), []string{closing})
	}
	editErr := run.edit(ctx, a.Path, a.Backup, func(lines []string) []string {
		first := slices.Index(lines, opening)
		if first < 0 {
			return slices.Insert(lines, a.place(lines, anchor), block...)
		}
		length := slices.Index(lines[first:], closing)
		if length < 0 {
			err = fmt.Errorf("%s:%d: the block has no closing marker", a.Path, first+1)
			return lines
		}
		return slices.Replace(lines, first, first+length+1, block...)
	})
	return cmp.Or(err, editErr)
}

func (a Block) place(lines []string, anchor *regexp.Regexp) int {
	switch at := slices.IndexFunc(lines, anchor.MatchString); {
	case a.Line == "" && a.Before:
		return 0
	case a.Line == "" || at < 0:
		return len(lines)
	case a.After:
		return at + 1
	default:
		return at
	}
}
