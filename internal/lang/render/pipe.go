package render

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

const byteOrderMark = "\ufeff"

func withoutBOM(file *source.File) *source.File {
	if text, found := strings.CutPrefix(file.Text, byteOrderMark); found {
		return &source.File{Name: file.Name, Text: text}
	}
	return file
}

// stages returns the names of the renderers that a file goes through.
func (r *Renderer) stages(input Input) ([]string, error) {
	pipe := cmp.Or(input.Pipe, r.settings.Pipe)
	if line, _, _ := strings.Cut(input.File.Text, "\n"); strings.HasPrefix(line, "#!") && !strings.HasPrefix(line, "#!/") {
		pipe = strings.TrimSpace(line[len("#!"):])
	}
	if format, engine, _ := strings.Cut(pipe, "_"); engine != "" && (format == "yaml" || format == "json" || format == "yamlex") {
		pipe = engine + "|" + format
	}
	stages := strings.Split(pipe, "|")
	supported := []string{"jinja", "yaml", "json", "gpg", "py", "text"}
	for i, stage := range stages {
		name, option, _ := strings.Cut(strings.TrimSpace(stage), " ")
		switch allowed := r.settings.Allowed; {
		case !slices.Contains(supported, name):
			return nil, fmt.Errorf("the renderer %q is not supported: use jinja, yaml, json, gpg, py or text%s", name, source.Suggest(name, supported))
		case slices.Contains(r.settings.Denied, name) || (len(allowed) > 0 && !slices.Contains(allowed, name)):
			return nil, fmt.Errorf("renderer_whitelist or renderer_blacklist forbids the renderer %q", name)
		case name == "jinja" && option != "" && strings.TrimSpace(option) != "-s":
			return nil, fmt.Errorf("the renderer jinja has no option %q", option)
		}
		stages[i] = name
	}
	return stages, nil
}

func (r *Renderer) runPipe(ctx context.Context, host Host, input Input) Draft {
	file := input.File
	if strings.TrimSpace(file.Text) == "" {
		return Draft{document: Document{Data: value.NewDict(0), Locator: file}}
	}
	stages, err := r.stages(input)
	if err != nil {
		return Draft{err: file.Locate(0).Wrap(err)}
	}
	document := Document{Data: file.Text, Locator: file}
	for i, stage := range stages {
		if _, isText := document.Data.(string); isText && stage == "yaml" && i == len(stages)-1 {
			return Draft{document: document, file: file, unparsed: true}
		}
		document, err = r.runStage(ctx, host, input, stage, document)
		if err != nil {
			return Draft{err: err}
		}
	}
	return Draft{document: document, file: file}
}

func loadYAML(document Document) (Document, error) {
	data, aliased, err := yaml.LoadOrdered(document.Data.(string), document.Locator)
	if !value.Truthy(data) {
		data = value.NewDict(0)
	}
	return Document{Data: data, Locator: document.Locator, Unshared: !aliased}, err
}

func (r *Renderer) runStage(ctx context.Context, host Host, input Input, stage string, document Document) (_ Document, err error) {
	text, isText := document.Data.(string)
	switch {
	case stage == "gpg":
		return decryptDocument(ctx, host, document)
	case !isText:
		err = input.File.Locate(0).Errorf("the renderer %s needs text, but the one before it made a %s", stage, value.TypeName(document.Data))
	case stage == "py":
		input.File = &source.File{Name: input.File.Name, Text: text}
		return runPython(ctx, host, input)
	case stage == "jinja":
		if text != input.File.Text {
			input.File = &source.File{Name: input.File.Name, Text: text}
		}
		job := &job{renderer: r, ctx: ctx, host: host, input: input, isPipe: true}
		output, err := job.render(true)
		if err != nil {
			return Document{}, err
		}
		return Document{Data: output.Text, Locator: output}, nil
	case stage == "yaml":
		return loadYAML(document)
	case stage == "json":
		document.Data, err = loadJSON(text, document.Locator)
		document.Unshared = true
	}
	return document, err
}

func loadJSON(text string, at source.Locator) (value.Value, error) {
	if strings.HasPrefix(text, "#!") {
		// Spaces in its place keep every offset true.
		line, _, _ := strings.Cut(text, "\n")
		text = strings.Repeat(" ", len(line)) + text[len(line):]
	}
	if py.TrimSpace(text) == "" {
		return value.NewDict(0), nil
	}
	return json.Load(text, at)
}
