package render

import (
	"context"
	"errors"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// PythonHost is a Host that can run a file written in Python, and return what its run() does.
type PythonHost interface {
	RunPython(ctx context.Context, input Input) (value.Value, error)
}

func runPython(ctx context.Context, host Host, input Input) (Document, error) {
	start := input.File.Locate(0)
	runner, ok := host.(PythonHost)
	if !ok {
		return Document{}, start.Wrap(errors.New("the renderer py is not available here"))
	}
	data, err := runner.RunPython(ctx, input)
	return Document{Data: data, Locator: onePlace(start)}, start.Wrap(err)
}

// onePlace locates everything at one position, for data that has no offsets.
type onePlace source.Position

func (p onePlace) Locate(int) source.Position { return source.Position(p) }

func pythonText(ctx context.Context, host Host, input Input) (string, error) {
	document, err := runPython(ctx, host, input)
	switch text := document.Data.(type) {
	case string:
		return text, err
	case value.Bytes:
		return string(text), err
	}
	if err == nil {
		err = input.File.Locate(0).Errorf("run() must return text, and returned a value of type %s", value.TypeName(document.Data))
	}
	return "", err
}
