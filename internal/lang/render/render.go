// Package render turns a user's file into text or data through a pipe of renderers,
// such as jinja|yaml. It does no I/O of its own: a Host does that.
package render

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"brine/internal/lang/jinja"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Host is what a template can reach outside itself.
type Host interface {
	// ReadFile returns a file of the tree, or an error that is fs.ErrNotExist.
	ReadFile(ctx context.Context, saltenv, path string) (*source.File, error)
	// HasFunction reports whether an execution function exists.
	HasFunction(name string) bool
	// FunctionNames lists the execution functions.
	FunctionNames() []string
	// CallFunction runs an execution function. kwargs may be nil.
	CallFunction(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)
	// Variable returns "grains", "pillar" or "opts". It is asked only when a template reads one.
	Variable(ctx context.Context, name string) (*value.Dict, error)
	// Decrypt returns the plain text of one armored PGP message.
	Decrypt(ctx context.Context, armored string) (string, error)
}

// Settings are the options that change how files render.
type Settings struct {
	// Pipe is the pipe for a file with no "#!" line.
	Pipe string `salt:"renderer" default:"jinja|yaml"`
	// Allowed, if not empty, lists the only renderers that may run.
	Allowed []string `salt:"renderer_whitelist"`
	// Denied lists renderers that may not run.
	Denied []string `salt:"renderer_blacklist"`
	// JinjaEnv holds Jinja's options for templates that are not SLS files.
	JinjaEnv *value.Dict `salt:"jinja_env"`
	// JinjaSLSEnv holds Jinja's options for SLS files.
	JinjaSLSEnv *value.Dict `salt:"jinja_sls_env"`
	// TrimBlocks and LstripBlocks are the older spellings of two of those options.
	TrimBlocks   bool `salt:"jinja_trim_blocks"`
	LstripBlocks bool `salt:"jinja_lstrip_blocks"`
	// AllowUndefined makes an undefined name empty rather than an error.
	AllowUndefined bool `salt:"allow_undefined"`
	// JinjaNewlines leaves the last newline to keep_trailing_newline. Salt puts it back itself.
	JinjaNewlines bool
}

// Renderer renders files by one set of Settings, and keeps a bounded cache of compiled
// templates, by content. It is safe for concurrent use, and lives as long as its process.
type Renderer struct {
	settings                Settings
	slsOptions, textOptions syntax.Options
	// engine is built on first use, so that a command that renders nothing does not pay for it.
	engine    func() *jinja.Engine
	templates cache[templateKey, *jinja.Template]
	documents cache[string, value.Value]
}

// New checks settings and returns a Renderer.
func New(settings Settings) (*Renderer, error) {
	r := &Renderer{settings: settings, engine: sync.OnceValue(jinja.NewEngine)}
	r.settings.Pipe = cmp.Or(settings.Pipe, "jinja|yaml")
	var err error
	r.textOptions, err = settings.options(settings.JinjaEnv)
	if err != nil {
		return nil, fmt.Errorf("jinja_env: %w", err)
	}
	r.slsOptions, err = settings.options(settings.JinjaSLSEnv)
	if err != nil {
		return nil, fmt.Errorf("jinja_sls_env: %w", err)
	}
	return r, nil
}

func (s Settings) options(given *value.Dict) (syntax.Options, error) {
	options, err := syntax.NewOptions(given)
	options.TrimBlocks = options.TrimBlocks || s.TrimBlocks
	options.LstripBlocks = options.LstripBlocks || s.LstripBlocks
	return options, err
}

// Input is one file to render.
type Input struct {
	File *source.File
	// Path is the file's path in its tree, such as "web/init.sls". It is empty for other text.
	Path    string
	Saltenv string
	// SLS is the dotted name, when the file is an SLS.
	SLS string
	// Variables are given to the template beside Salt's own.
	Variables *value.Dict
	// Pipe, if set, replaces Settings.Pipe.
	Pipe string
}

// Document is what a pipe made of a file.
type Document struct {
	Data value.Value
	// Locator maps the Offset of Data's dict entries to the place that the user wrote.
	Locator source.Locator
	// Unshared says that no list or dict is in Data twice, or anywhere else.
	Unshared bool
}

// Data renders a file through the pipe that its "#!" line names, or the default pipe.
func (r *Renderer) Data(ctx context.Context, host Host, input Input) (Document, error) {
	return r.Begin(ctx, host, input).Finish()
}

// Draft is a file that has been through every renderer that needs a Host.
type Draft struct {
	document Document
	file     *source.File
	err      error
	// unparsed says that the document is YAML text.
	unparsed bool
}

// Begin is Data, less a last stage of yaml. That is left to Finish, which any goroutine may call.
func (r *Renderer) Begin(ctx context.Context, host Host, input Input) (draft Draft) {
	defer value.Recover(&draft.err)
	input.File = withoutBOM(input.File)
	return r.runPipe(ctx, host, input)
}

// Lacks reports whether it is certain, before Finish, that the data has no key of one word.
func (d Draft) Lacks(word string) bool {
	text, _ := d.document.Data.(string)
	// An escape could spell the word.
	return d.unparsed && !strings.Contains(text, word) && !strings.Contains(text, `\`)
}

// Finish returns the file's data.
func (d Draft) Finish() (_ Document, err error) {
	defer value.Recover(&err)
	if d.unparsed {
		d.document, d.err = loadYAML(d.document)
	}
	if d.err != nil {
		return Document{}, d.err
	}
	// Jinja makes every line ending "\n", and Salt gives text its Windows ones back.
	if text, ok := d.document.Data.(string); ok && strings.Contains(d.file.Text, "\r\n") && !strings.Contains(text, "\r\n") {
		d.document.Data = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return d.document, nil
}

// Text renders a file with one template engine, as `template: jinja` asks. A "#!" line is ordinary text.
func (r *Renderer) Text(ctx context.Context, host Host, engine string, input Input) (string, error) {
	if engine == "py" {
		return pythonText(ctx, host, input)
	}
	if engine != "jinja" {
		return "", unknownEngine(engine, input.File)
	}
	job := &job{renderer: r, ctx: ctx, host: host, input: input}
	output, err := job.render(false)
	if err != nil {
		return "", err
	}
	return output.Text, nil
}
