package call

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"unsafe"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Files is where a job's salt:// files come from: the machine's own disk or a master.
// Paths use "/" and are relative to the root of an environment. It is safe for concurrent use.
type Files interface {
	// Environments lists the environments in their configured order.
	Environments(ctx context.Context) ([]string, error)
	// List returns the files and folders of an environment whose paths start with prefix, sorted by path.
	List(ctx context.Context, saltenv, prefix string) ([]FileEntry, error)
	// Fetch makes a regular file readable on this machine. If there is none, the error is fs.ErrNotExist.
	Fetch(ctx context.Context, saltenv, path string) (Fetched, error)
}

// Expecter is Files that can bring many files faster together than one by one.
type Expecter interface {
	// Expect says that the job is about to fetch these.
	Expect(saltenv string, paths []string)
}

// FileEntry is one file or folder of an environment.
type FileEntry struct {
	Path string
	// Mode and Size are those of the link's target, for a symbolic link.
	Mode fs.FileMode
	Size int64
	// Link is the text of a symbolic link.
	Link string
}

// Fetched is a file that is ready to read.
type Fetched struct {
	// Local is its path on this machine. It must not be written to.
	Local string
	// Name is what to call it in a message.
	Name string
	Mode fs.FileMode
	Size int64
	// First says that it is in the first place searched, so that no new file can come to hide it.
	First bool
}

// Address is a parsed salt:// address.
type Address struct {
	Saltenv, Path string
}

// ParseAddress reads salt://PATH or salt://PATH?saltenv=ENV, and reports whether text has that form.
func ParseAddress(text, defaultEnv string) (Address, bool) {
	path, ok := strings.CutPrefix(text, "salt://")
	address := Address{Saltenv: defaultEnv}
	if before, saltenv, found := strings.Cut(path, "?saltenv="); found {
		path, address.Saltenv = before, saltenv
		if unescaped, err := url.QueryUnescape(saltenv); err == nil {
			address.Saltenv = unescaped
		}
	}
	address.Path = strings.TrimLeft(path, "/|")
	return address, ok
}

// Tree reads a job's Files as text, each once until the job changes the machine.
type Tree struct {
	Files
	env *Env
}

// NewTree returns a Tree that uses this job's cache.
func (e *Env) NewTree(files Files) *Tree {
	return &Tree{Files: files, env: e}
}

type fetchKey struct {
	tree *Tree
	Address
}

type textKey Fetched

type slsNamesKey struct {
	tree    *Tree
	saltenv string
}

// Find is Fetch, asked again only after a change that could give another answer.
func (t *Tree) Find(ctx context.Context, saltenv, path string) (Fetched, error) {
	key := fetchKey{t, Address{saltenv, path}}
	latest := func() (Fetched, error) {
		return Observed(t.env, key, func() (Fetched, error) { return t.Fetch(ctx, saltenv, path) })
	}
	if fetched, err := Existing(t.env, key, latest); err != nil || fetched.First {
		return fetched, err
	}
	return latest()
}

// Read returns the whole of a file. It is for SLS files, templates and other small ones; Fetch lets a large one stream.
func (t *Tree) Read(ctx context.Context, saltenv, path string) (*source.File, error) {
	fetched, err := t.Find(ctx, saltenv, path)
	if err != nil {
		return nil, err
	}
	if fetched.Size > value.MaxText {
		return nil, fmt.Errorf("%s is larger than the %d MiB that can be read as text", fetched.Name, value.MaxText>>20)
	}
	return Existing(t.env, textKey(fetched), func() (*source.File, error) {
		data, err := os.ReadFile(fetched.Local)
		// Nothing else holds data, so it need not be copied.
		return &source.File{Name: fetched.Name, Text: unsafe.String(unsafe.SliceData(data), len(data))}, err
	})
}

// ReadSLS returns the file of a dotted SLS name, and its path.
func (t *Tree) ReadSLS(ctx context.Context, saltenv, sls string) (*source.File, string, error) {
	stem := strings.ReplaceAll(sls, ".", "/")
	file, err := t.Read(ctx, saltenv, stem+".sls")
	if !errors.Is(err, fs.ErrNotExist) {
		return file, stem + ".sls", err
	}
	file, err = t.Read(ctx, saltenv, stem+"/init.sls")
	return file, stem + "/init.sls", err
}

// SLSNames lists the dotted names of an environment's SLS files, in order.
func (t *Tree) SLSNames(ctx context.Context, saltenv string) ([]string, error) {
	return Observed(t.env, slsNamesKey{t, saltenv}, func() ([]string, error) {
		entries, err := t.List(ctx, saltenv, "")
		var names []string
		for _, entry := range entries {
			if stem, ok := strings.CutSuffix(entry.Path, ".sls"); ok && !entry.Mode.IsDir() {
				names = append(names, strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", "."))
			}
		}
		slices.Sort(names)
		return slices.Compact(names), err
	})
}
