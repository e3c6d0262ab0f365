package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/diff"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Read returns a file's content.
type Read struct {
	OnePath
	// Binary returns bytes instead of text.
	Binary bool `salt:"binary"`
}

// Run implements call.Function.
func (a Read) Run(context.Context, *call.Env) (value.Value, error) {
	text, err := safefile.ReadText(string(a.Path))
	if a.Binary {
		return value.Bytes(text), err
	}
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s is not UTF-8 text: set binary to True", a.Path)
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}

// SeekRead returns some bytes of a file.
type SeekRead struct {
	OnePath
	// Size is how many to read.
	Size int64 `salt:"size,required"`
	// Offset is where to start.
	Offset int64 `salt:"offset,required"`
}

// Run implements call.Function.
func (a SeekRead) Run(context.Context, *call.Env) (value.Value, error) {
	var data []byte
	err := inPlace(a.Path, os.O_RDONLY, func(file *os.File, _ int64) (err error) {
		data, err = io.ReadAll(io.NewSectionReader(file, a.Offset, min(max(a.Size, 0), value.MaxText)))
		return err
	})
	return value.Bytes(data), err
}

// Readdir lists the names in a folder, after "." and "..".
type Readdir OnePath

// Run implements call.Function.
func (a Readdir) Run(context.Context, *call.Env) (value.Value, error) {
	path, pathErr := a.Path.Absolute()
	entries, err := os.ReadDir(path)
	names := value.NewList(".", "..")
	for _, entry := range entries {
		names.Append(entry.Name())
	}
	return names, cmp.Or(pathErr, err)
}

// Readlink returns where a symbolic link leads.
type Readlink struct {
	OnePath
	// Canonicalize follows every link, and returns an absolute path.
	Canonicalize bool `salt:"canonicalize"`
}

// Run implements call.Function.
func (a Readlink) Run(context.Context, *call.Env) (value.Value, error) {
	path, pathErr := a.Path.Absolute()
	text, err := os.Readlink(path)
	if a.Canonicalize {
		text = realPath(path)
	}
	return text, cmp.Or(pathErr, err)
}

// ExpandGlob matches paths as a shell does: a wildcard does not match a leading dot.
func ExpandGlob(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		if safefile.Lstat(pattern).Exists() {
			return []string{pattern}
		}
		return nil
	}
	pattern = filepath.Clean(pattern)
	matches, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	wanted := strings.Split(filepath.ToSlash(pattern), "/")
	return slices.DeleteFunc(matches, func(match string) bool {
		for i, name := range strings.Split(filepath.ToSlash(match), "/") {
			if strings.HasPrefix(name, ".") && i < len(wanted) && !strings.HasPrefix(wanted[i], ".") {
				return true
			}
		}
		return false
	})
}

// PathExistsGlob reports whether a glob matches any path.
type PathExistsGlob OnePath

// Run implements call.Function.
func (a PathExistsGlob) Run(context.Context, *call.Env) (value.Value, error) {
	return len(ExpandGlob(string(a.Path))) > 0, nil
}

// Grep runs grep on the files that a glob matches, and returns its pid, retcode, stdout and stderr.
type Grep struct {
	OnePath
	// Pattern is grep's pattern.
	Pattern string `salt:"pattern,required"`
	// Options are grep's options, one in each argument.
	Options []value.Value `salt:",rest"`
}

// Run implements call.Function.
func (a Grep) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	args := []string{"grep"}
	for _, option := range a.Options {
		args = append(args, strings.TrimSpace(value.Str(option)))
	}
	paths := ExpandGlob(string(a.Path))
	if paths == nil {
		paths = []string{string(a.Path)}
	}
	output, err := env.Command(ctx, process.Command{Args: slices.Concat(args, []string{"-e", a.Pattern, "--"}, paths)})
	return job.Result{Value: output.Describe(), Retcode: output.Code}, err
}

// GetHash returns a file's digest.
type GetHash struct {
	OnePath
	// Form is the type of digest.
	Form string       `salt:"form" default:"sha256"`
	_    bind.Ignored `salt:"chunk_size"`
}

// Run implements call.Function.
func (a GetHash) Run(context.Context, *call.Env) (value.Value, error) {
	sum, err := fetch.SumFile(string(a.Path), a.Form)
	return sum.Digest, err
}

// CheckHash reports whether a file has a digest.
type CheckHash struct {
	OnePath
	// Hash is DIGEST, TYPE=DIGEST or TYPE:DIGEST.
	Hash string `salt:"file_hash,required"`
}

// Run implements call.Function.
func (a CheckHash) Run(context.Context, *call.Env) (value.Value, error) {
	var want fetch.Sum
	var isTyped bool
	var err error
	if want.Type, want.Digest, isTyped = strings.Cut(strings.Replace(a.Hash, ":", "=", 1), "="); !isTyped {
		if want, err = fetch.ParseSum(a.Hash); err != nil {
			return nil, err
		}
	}
	have, err := fetch.SumFile(string(a.Path), want.Type)
	return strings.EqualFold(have.Digest, want.Digest), err
}

// GetSourceSum returns the hash_type and hsum that a source_hash stands for.
type GetSourceSum struct {
	// FileName is a name to look for in a list of digests.
	FileName string `salt:"file_name"`
	// Source is an address whose last name is looked for next.
	Source string `salt:"source"`
	// Hash is a digest, TYPE=DIGEST, or the address of a list of digests.
	Hash string `salt:"source_hash,required"`
	// HashName is the name to look for first.
	HashName string `salt:"source_hash_name"`
	// Saltenv is the environment of a salt:// list.
	Saltenv string `salt:"saltenv"`
	// VerifySSL checks the server's certificate.
	VerifySSL bool `salt:"verify_ssl" default:"true"`
}

// Run implements call.Function.
func (a GetSourceSum) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source := fetch.Source{Address: a.Source, Saltenv: a.Saltenv, Hash: a.Hash, HashName: a.HashName, Destination: a.FileName, Insecure: !a.VerifySSL}
	sum, err := source.Expected(ctx, env)
	return value.DictOf("hash_type", sum.Type, "hsum", sum.Digest), err
}

// ExtractHash returns the hash_type and hsum that a list of digests has for a file, or null.
type ExtractHash struct {
	// List is the path of the list.
	List Path `salt:"hash_fn,required"`
	// HashType is the only type of digest to take.
	HashType string `salt:"hash_type" default:"sha256"`
	// FileName is a name to look for.
	FileName string `salt:"file_name"`
	// Source is an address whose last name is looked for next.
	Source string `salt:"source"`
	// HashName is the name to look for first.
	HashName string `salt:"source_hash_name"`
}

// Run implements call.Function.
func (a ExtractHash) Run(context.Context, *call.Env) (value.Value, error) {
	list, err := safefile.ReadText(string(a.List))
	sum, found := fetch.FindSum(list, a.HashType, a.HashName, filepath.Base(a.FileName), fetch.Basename(a.Source))
	if !found {
		return nil, err
	}
	return value.DictOf("hash_type", sum.Type, "hsum", sum.Digest), nil
}

// GetDiff returns the unified diff of two files, which may be given by address.
type GetDiff struct {
	// First is the old file.
	First string `salt:"file1,required"`
	// Second is the new file.
	Second string `salt:"file2,required"`
	// Saltenv is the environment of salt:// addresses.
	Saltenv string `salt:"saltenv"`
	// ShowFilenames names the files in the diff.
	ShowFilenames bool `salt:"show_filenames" default:"true"`
	// ShowChanges, if False, only says that they differ.
	ShowChanges bool         `salt:"show_changes" default:"true"`
	_           bind.Ignored `salt:"template"`
	// FirstHash is the digest of the old file, for a download.
	FirstHash string `salt:"source_hash_file1"`
	// SecondHash is that of the new file.
	SecondHash string `salt:"source_hash_file2"`
}

// Run implements call.Function.
func (a GetDiff) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	before, firstErr := fetch.Source{Address: a.First, Saltenv: a.Saltenv, Hash: a.FirstHash}.Read(ctx, env)
	after, secondErr := fetch.Source{Address: a.Second, Saltenv: a.Saltenv, Hash: a.SecondHash}.Read(ctx, env)
	switch err := errors.Join(firstErr, secondErr); {
	case err != nil || before.Text == after.Text:
		return "", err
	case !a.ShowChanges:
		return "<show_changes=False>", nil
	case !a.ShowFilenames:
		return diff.Files("", "", before.Text, after.Text), nil
	}
	return diff.Files(before.Name, after.Name, before.Text, after.Text), nil
}

// ApplyTemplate renders a text as a template.
type ApplyTemplate struct {
	// Contents is the text.
	Contents string `salt:"contents,required"`
	// Template is the engine, such as jinja.
	Template string `salt:"template,required"`
	// Context holds variables that win over defaults.
	Context *value.Dict `salt:"context"`
	// Defaults are variables for the template.
	Defaults *value.Dict `salt:"defaults"`
	// Saltenv is the environment that it imports from.
	Saltenv string `salt:"saltenv"`
}

// Run implements call.Function.
func (a ApplyTemplate) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return fetch.RenderInline(ctx, fetch.InSaltenv(env, a.Saltenv), a.Template, "contents", a.Contents, fetch.Variables(a.Defaults, a.Context))
}

// SourceList returns the first of some sources that exists, and its source_hash.
type SourceList struct {
	// Source is an address or a list of them.
	Source fetch.Choices `salt:"source,required"`
	// Hash is the source_hash of those that have none of their own.
	Hash string `salt:"source_hash"`
	// Saltenv is the environment of salt:// addresses.
	Saltenv string `salt:"saltenv"`
}

// Run implements call.Function.
func (a SourceList) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	source, err := a.Source.First(ctx, env, fetch.Source{Hash: a.Hash, Saltenv: a.Saltenv})
	return value.Tuple{source.Address, source.Hash}, err
}
