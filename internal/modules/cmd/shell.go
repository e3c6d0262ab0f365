package cmd

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

const onWindows = runtime.GOOS == "windows"

// findShell returns the path of the shell to use.
func (o Options) findShell(env *call.Env) (string, error) {
	shell := cmp.Or(o.Shell, env.Grain("shell"), "/bin/sh")
	path := shell
	if onWindows || isPowerShell(shell) {
		path = env.Which(shell)
	}
	if info := safefile.Stat(path); !info.IsRegular() || info.Mode&0o111 == 0 {
		return "", fmt.Errorf("the shell %s is not available", shell)
	}
	return path, nil
}

// setProgram gives the command its program and arguments, from a line or a list of words.
func (o Options) setProgram(env *call.Env, command *process.Command, line value.Value) (err error) {
	calledOutright := !env.FromTemplate && !env.FromPython && env.Step == nil
	useShell := calledOutright || env.Config.Values.At("cmd_safe") == false
	if o.PythonShell != nil {
		useShell = *o.PythonShell
	}
	text := value.Str(line)
	words, isList := wordsOf(line)
	if isList {
		text = strings.Join(words, " ")
	}
	if calledOutright && !permitted(env, text) {
		return fmt.Errorf("the shell command %q is not permitted", text)
	}
	switch {
	case isPowerShell(o.Shell):
		o.inPowerShell(command, text)
	case isList:
		command.Args = words
	case useShell && onWindows && shellName(o.Shell) == "cmd":
		command.Args = []string{o.Shell}
		command.Line, err = cmdLine(o.Shell, text)
	case useShell:
		command.Args = []string{o.Shell, "-c", text}
	case onWindows:
		return setLine(env, command, text)
	default:
		command.Args, err = shellquote.Split(text)
	}
	return err
}

func wordsOf(list value.Value) (words []string, isList bool) {
	items, isList := value.Items(list)
	for _, item := range items {
		words = append(words, value.Str(item))
	}
	return words, isList
}

// cmdLine has cmd.exe run a text as it is: under /s, it takes off only the outer quotes.
func cmdLine(shell, text string) (string, error) {
	const maxLine = 8191
	text = strings.TrimSpace(text)
	line := `"` + shell + `" /d /s /c "` + text + `"`
	switch {
	case strings.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf(
			"a command of several lines %w under cmd.exe, which would run only the first: join them with &&, or use cmd.script",
			bind.ErrUnsupported,
		)
	case utf8.RuneCountInString(line) > maxLine:
		return "", fmt.Errorf("a command of over %d characters %w under cmd.exe: use cmd.script or `shell: powershell`", maxLine, bind.ErrUnsupported)
	}
	return line, nil
}

// setLine leaves a line for its program to split, as Windows does.
func setLine(env *call.Env, command *process.Command, text string) error {
	text = strings.TrimSpace(text)
	program, _, _ := strings.Cut(text, " ")
	if quoted, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		program, _, _ = strings.Cut(quoted, `"`)
	}
	if process.IsBatch(env.Which(program)) && strings.ContainsAny(text, "&|<>^%\r\n") {
		return fmt.Errorf("%s is a batch file, so a shell would read this line: set python_shell to True, or give a list", program)
	}
	command.Args, command.Line = []string{program}, text
	return nil
}

// scriptLine returns the line that runs a script with its arguments, which are a list or are as they would be typed.
func (o Options) scriptLine(path string, args value.Value) (string, error) {
	words, isList := wordsOf(args)
	typed := ""
	if !isList && args != nil {
		typed = " " + value.Str(args)
	}
	if isPowerShell(o.Shell) {
		return powerShellCall(path, words, typed), nil
	}
	words = append([]string{path}, words...)
	if !onWindows {
		return shellquote.Join(words...) + typed, nil
	}
	line, err := process.BatchLine(words)
	return line + typed, err
}

// permitted applies the settings cmd_blacklist_glob and cmd_whitelist_glob.
func permitted(env *call.Env, line string) bool {
	matches := func(pattern value.Value) bool { return glob.Match(value.Str(pattern), line) }
	allowed := value.OneOrMany(env.Config.Values.At("cmd_whitelist_glob"))
	denied := value.OneOrMany(env.Config.Values.At("cmd_blacklist_glob"))
	return !slices.ContainsFunc(denied, matches) && (len(allowed) == 0 || slices.ContainsFunc(allowed, matches))
}
