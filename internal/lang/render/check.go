package render

import (
	"errors"

	"brine/internal/lang/source"
)

// Check reports a template's syntax errors without running it. Python is left to Python.
func (r *Renderer) Check(engine string, file *source.File) error {
	switch engine {
	case "py":
		return nil
	case "jinja":
		_, err := r.engine().Compile(file, r.textOptions)
		return err
	}
	return unknownEngine(engine, file)
}

func unknownEngine(engine string, file *source.File) error {
	return file.Locate(0).Errorf("the template engine %q is not supported; use jinja or py", engine)
}

// dataError marks a failure that a template met while it ran.
type dataError struct{ error }

func (e dataError) Unwrap() error { return e.error }

// whileRunning marks err, unless it is the syntax error of an imported file.
func whileRunning(err error) error {
	placed, ok := err.(*source.Error) //nolint:errorlint // The mark goes inside the outermost place.
	if _, isSyntax := errors.AsType[syntaxError](err); !ok || isSyntax {
		return err
	}
	return &source.Error{Position: placed.Position, Via: placed.Via, Err: dataError{placed.Err}}
}

// syntaxError marks a template that does not compile.
type syntaxError struct{ error }

func (e syntaxError) Unwrap() error { return e.error }

func whileCompiling(err error) error {
	if placed, ok := err.(*source.Error); ok { //nolint:errorlint // As in whileRunning.
		return &source.Error{Position: placed.Position, Via: placed.Via, Err: syntaxError{placed.Err}}
	}
	return err
}

// DependsOnData reports whether other grains or pillar could mend a failure to render.
func DependsOnData(err error) bool {
	_, ok := errors.AsType[dataError](err)
	return ok
}
