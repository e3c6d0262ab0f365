package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// dateKey marks a time, in seconds, that the shim turns into a datetime.
const dateKey = "__datetime__"

// Node describes a path: None if it is absent, and False if it is not of the type that the fact is named for.
type Node struct {
	Path string `salt:"path,required"`
}

func (n Node) inspect(ctx context.Context, run *Run) (string, *value.Dict, error) {
	name, err := run.absolute(ctx, n.Path)
	if err != nil {
		return "", nil, err
	}
	found, err := run.inspect(ctx, name)
	return name, found, err
}

// Read implements Fact.
func (n Node) Read(ctx context.Context, run *Run) (value.Value, error) {
	_, found, err := n.inspect(ctx, run)
	if found == nil {
		return nil, err
	}
	if kind, _ := found.Delete("type"); kind != strings.ToLower(strings.TrimPrefix(run.Name, "files.")) {
		return false, nil
	}
	found.Set("mtime", value.DictOf(dateKey, found.At("mtime")))
	return found, nil
}

// Digest is a file's digest, or None.
type Digest struct{ Node }

// Read implements Fact.
func (d Digest) Read(ctx context.Context, run *Run) (value.Value, error) {
	name, found, err := d.inspect(ctx, run)
	if found == nil {
		return nil, err
	}
	return run.query(ctx, "file.get_hash", name, strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(run.Name, "files."), "File")))
}

// FindInFile lists the lines of a file that match a pattern of grep's, or is None if there is no file.
type FindInFile struct {
	Node
	Pattern string           `salt:"pattern,required"`
	_       bind.Unsupported `salt:"interpolate_variables"`
}

// Read implements Fact.
func (f FindInFile) Read(ctx context.Context, run *Run) (value.Value, error) {
	pattern, err := compileBasic(f.Pattern, false)
	if err == nil {
		f.Path, err = run.absolute(ctx, f.Path)
	}
	if err != nil {
		return nil, err
	}
	text, exists, err := run.readFile(ctx, f.Path)
	if !exists {
		return nil, err
	}
	return value.ListOf(slices.DeleteFunc(lines(text), func(line string) bool { return !pattern.MatchString(line) })), err
}

// FindNodes lists the files, folders or links under a path.
type FindNodes struct {
	Path string       `salt:"path,required"`
	_    bind.Ignored `salt:"quote_path"`
}

func (f FindNodes) find(ctx context.Context, run *Run, kind string) ([]string, error) {
	quoted := shellquote.Join(f.Path)
	output, err := run.Probe(ctx, "[ ! -e "+quoted+" ] || find "+quoted+" -type "+kind+" -print0")
	if err == nil && output.Code != 0 {
		err = exitError{output}
	}
	return strings.FieldsFunc(output.Stdout, func(char rune) bool { return char == 0 }), err
}

// Read implements Fact.
func (f FindNodes) Read(ctx context.Context, run *Run) (value.Value, error) {
	found, err := f.find(ctx, run, strings.ToLower(strings.TrimPrefix(run.Name, "files.Find")[:1]))
	return value.ListOf(found), err
}
