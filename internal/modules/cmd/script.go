package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Templated holds the variables of a script's template.
type Templated struct {
	// Defaults are variables for the template.
	Defaults *value.Dict `salt:"defaults,keyword"`
	// Context holds variables that win over defaults.
	Context *value.Dict `salt:"context,keyword"`
}

// Script fetches a script, runs it, and returns its pid, retcode, stdout and stderr.
type Script struct {
	// Source is the script's address: salt://, http(s):// or a path.
	Source string `salt:"source,required"`
	// Args are the script's arguments, as they would be typed or as a list.
	Args value.Value `salt:"args"`
	Options
	Templated
}

// errNoScript marks a source that does not exist.
var errNoScript = errors.New("cannot fetch the script")

func missingScript() *value.Dict {
	return value.DictOf("pid", 0, "retcode", 1, "stdout", "", "stderr", "", "cache_error", true)
}

// Run implements call.Function.
func (a Script) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := a.execute(ctx, env)
	if errors.Is(err, errNoScript) {
		return job.Result{Value: missingScript(), Retcode: job.RetcodeError}, nil
	}
	return a.result(done, done.all()), err
}

func (a Script) execute(ctx context.Context, env *call.Env) (outcome, error) {
	source := fetch.Source{Address: a.Source, Saltenv: a.Saltenv}
	fetched, err := source.Fetch(ctx, env)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(errNoScript, err)
	}
	if err != nil {
		return outcome{}, err
	}
	file, err := safefile.Open(fetched.Local)
	if err != nil {
		return outcome{}, err
	}
	defer file.Close()
	var content io.Reader = file
	if a.Template != "" {
		source.Reuse = true
		text, err := source.Render(ctx, env, a.Template, fetch.Variables(a.Extra, a.Defaults, a.Context))
		if err != nil {
			return outcome{}, err
		}
		content, a.Template = strings.NewReader(linefile.Native(text)), ""
	}
	if !onWindows {
		if content, err = asUnixScript(content); err != nil {
			return outcome{}, err
		}
	}
	suffix := filepath.Ext(fetch.Basename(a.Source))
	if onWindows && a.Shell == "" && strings.EqualFold(suffix, ".ps1") {
		a.Shell = "powershell" // Windows would open it in an editor.
	} else if onWindows && isPowerShell(a.Shell) {
		suffix = cmp.Or(suffix, ".ps1")
	}
	return a.withProgram(ctx, env, content, suffix, func(path string) (value.Value, error) { return a.scriptLine(path, a.Args) })
}

// asUnixScript mends a script that was saved on Windows, whose #! line the kernel would misread. Any other stays as it is.
func asUnixScript(content io.Reader) (io.Reader, error) {
	const byteOrderMark, maxFirstLine = "\ufeff", 256
	buffered := bufio.NewReader(content)
	start, _ := buffered.Peek(maxFirstLine) // A later read repeats a real error.
	firstLine, _, _ := strings.Cut(string(start), "\n")
	firstLine, marked := strings.CutPrefix(firstLine, byteOrderMark)
	if !strings.HasPrefix(firstLine, "#!") || !marked && !strings.HasSuffix(firstLine, "\r") {
		return buffered, nil
	}
	text, err := io.ReadAll(buffered)
	return strings.NewReader(linefile.Join(linefile.Split(string(text)))), err
}

// withProgram runs a command line made from the path of a private, temporary copy of a program.
func (o Options) withProgram(
	ctx context.Context,
	env *call.Env,
	content io.Reader,
	suffix string,
	line func(path string) (value.Value, error),
) (outcome, error) {
	var who process.Command
	if err := o.identify(ctx, env, &who); err != nil {
		return outcome{}, err
	}
	uid := os.Geteuid()
	if who.User != nil {
		uid = who.User.UID
	}
	// cwd serves where /tmp is mounted noexec, unless someone else could swap the program there.
	folder := ""
	if info := safefile.Stat(o.Cwd); info.IsDir() && (info.UID == uid || info.UID == 0) && info.Mode&0o022 == 0 {
		folder = o.Cwd
	}
	if onWindows {
		// Other users can write to the temporary folder of a service.
		folder = env.Config.CacheDir()
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return outcome{}, err
		}
	}
	program, err := os.CreateTemp(folder, ".brine-*"+suffix)
	if err != nil && folder != "" && !onWindows {
		program, err = os.CreateTemp("", ".brine-*"+suffix)
	}
	if err != nil {
		return outcome{}, err
	}
	if !o.Background {
		defer os.Remove(program.Name())
	}
	_, err = io.Copy(program, content)
	if !onWindows {
		err = errors.Join(err, program.Chmod(0o500), program.Chown(uid, -1))
	}
	command, lineErr := line(program.Name())
	if err := errors.Join(err, lineErr, program.Close()); err != nil {
		return outcome{}, err
	}
	return o.run(ctx, env, command)
}

// ScriptRetcode fetches a script, renders it with Jinja unless `template` says otherwise, runs it, and returns its exit code.
type ScriptRetcode Script

// Run implements call.Function.
func (a ScriptRetcode) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.Template = cmp.Or(a.Template, "jinja")
	done, err := Script(a).execute(ctx, env)
	if errors.Is(err, errNoScript) {
		done.Code, err = 1, nil
	}
	return a.result(done, done.retcode()), err
}

// ExecCodeAll runs a piece of code with an interpreter, and returns its pid, retcode, stdout and stderr.
type ExecCodeAll struct {
	// Lang is the interpreter, such as python3.
	Lang string `salt:"lang,required"`
	// Code is the program's text.
	Code string `salt:"code,required"`
	// Rest may give cwd and args, in that order.
	Rest []value.Value `salt:",rest"`
	// Args are the program's arguments.
	Args value.Value `salt:"args"`
	Options
}

// Run implements call.Function.
func (a ExecCodeAll) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := a.execute(ctx, env)
	return a.result(done, done.all()), err
}

func (a ExecCodeAll) execute(ctx context.Context, env *call.Env) (outcome, error) {
	for i, arg := range a.Rest {
		switch {
		case i > 1:
			return outcome{}, errors.New("give the arguments after args by name")
		case i == 1:
			a.Args = arg
		case arg != nil:
			a.Cwd = value.Str(arg)
		}
	}
	return a.withProgram(ctx, env, strings.NewReader(a.Code), "", func(path string) (value.Value, error) {
		return append(value.Tuple{a.Lang, path}, value.OneOrMany(a.Args)...), nil
	})
}

// ExecCode runs a piece of code with an interpreter, and returns its standard output.
type ExecCode ExecCodeAll

// Run implements call.Function.
func (a ExecCode) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := ExecCodeAll(a).execute(ctx, env)
	return a.result(done, done.Stdout), err
}
