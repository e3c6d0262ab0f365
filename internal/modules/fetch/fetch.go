// Package fetch makes the source of a file readable on this machine: salt://, http(s)://, file:// or a path.
// It checks source_hash, and keeps downloads in the cache.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Source is a file to fetch.
type Source struct {
	Address string
	// Saltenv is the environment of a salt:// address that names none, if not the job's.
	Saltenv string
	// Hash is source_hash: a digest, TYPE=DIGEST, or the address of a list of digests. It is not used for salt://.
	Hash string
	// HashName and then Destination are names to look for in such a list, before the address's own.
	HashName, Destination string
	// NeedHash refuses a download that has no Hash.
	NeedHash bool
	// Reuse takes an earlier download that has no Hash without asking the server.
	Reuse bool
	// UseEtag asks the server whether an earlier download is still current.
	UseEtag bool
	// Insecure accepts any TLS certificate.
	Insecure bool
}

// IsRemote reports whether an address is downloaded from a server other than the master.
func IsRemote(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && scheme != "salt" && scheme != "file" && !strings.Contains(scheme, "/")
}

// Redact returns an address without its credentials, for a message. The address need not be valid.
func Redact(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 && scheme != "salt" {
		return scheme + "://redacted" + rest[at:]
	}
	return address
}

// Basename returns the last name in an address, without its query.
func Basename(address string) string {
	if strings.Contains(address, "://") {
		address, _, _ = strings.Cut(address, "?")
	}
	return filepath.Base(address)
}

// InTree returns the place of a salt:// source.
func (s Source) InTree(env *call.Env) (call.Address, bool) {
	return call.ParseAddress(s.Address, cmp.Or(s.Saltenv, env.SourceEnv()))
}

// Fetch returns the file, checked against its Hash. If there is none, the error is fs.ErrNotExist.
func (s Source) Fetch(ctx context.Context, env *call.Env) (call.Fetched, error) {
	if address, ok := s.InTree(env); ok {
		return env.Tree.Fetch(ctx, address.Saltenv, address.Path)
	}
	want, err := s.Expected(ctx, env)
	if err != nil {
		return call.Fetched{}, err
	}
	local := localPath(s.Address)
	switch {
	case IsRemote(s.Address):
		local, err = s.download(ctx, env, want)
	case !filepath.IsAbs(local):
		err = fmt.Errorf("the source %q is neither an address nor an absolute path", s.Address)
	default:
		err = s.Verify(local, want)
	}
	if err != nil {
		return call.Fetched{}, err
	}
	info, err := os.Stat(local)
	if err != nil {
		return call.Fetched{}, err
	}
	if info.IsDir() {
		return call.Fetched{}, fmt.Errorf("the source %s is a folder", local)
	}
	return call.Fetched{Local: local, Name: Redact(s.Address), Mode: info.Mode(), Size: info.Size()}, nil
}

func localPath(address string) string {
	path, isURL := strings.CutPrefix(address, "file://")
	// file:///C:/folder
	if onDrive := strings.TrimPrefix(path, "/"); isURL && filepath.VolumeName(onDrive) != "" {
		path = onDrive
	}
	if unescaped, err := url.PathUnescape(path); isURL && err == nil && !safefile.Lstat(path).Exists() {
		return unescaped
	}
	return path
}

// Read returns the whole of a small source.
func (s Source) Read(ctx context.Context, env *call.Env) (*source.File, error) {
	if address, ok := s.InTree(env); ok {
		return env.Tree.Read(ctx, address.Saltenv, address.Path)
	}
	fetched, err := s.Fetch(ctx, env)
	if err != nil {
		return nil, err
	}
	text, err := safefile.ReadText(fetched.Local)
	return &source.File{Name: fetched.Name, Text: text}, err
}

// Render returns the source rendered by a template engine, or as it is if engine is empty.
func (s Source) Render(ctx context.Context, env *call.Env, engine string, variables *value.Dict) (string, error) {
	file, err := s.Read(ctx, env)
	if err != nil {
		return "", err
	}
	if engine == "" {
		return file.Text, nil
	}
	input := render.Input{File: file, Variables: variables}
	address, inTree := s.InTree(env)
	input.Saltenv = address.Saltenv
	if inTree {
		input.Path = address.Path
	}
	return env.RenderText(ctx, engine, input)
}

// RenderInline renders a text that was given as an argument. name is what to call it in a message.
func RenderInline(ctx context.Context, env *call.Env, engine, name, text string, variables *value.Dict) (string, error) {
	if engine == "" {
		return text, nil
	}
	return env.RenderText(ctx, engine, render.Input{File: &source.File{Name: name, Text: text}, Saltenv: env.SourceEnv(), Variables: variables})
}

// Variables lays dicts over one another for a template, as context lies over defaults.
func Variables(layers ...*value.Dict) *value.Dict {
	size := 0
	for _, layer := range layers {
		size += layer.Len()
	}
	variables := value.NewDict(size)
	for _, layer := range layers {
		variables.Update(layer)
	}
	return variables
}

// Choices is the argument `source`: one address, or a list of which the first that exists is used.
// An item of the list may be {ADDRESS: HASH}.
type Choices []Choice

// Choice is one of Choices.
type Choice struct {
	Address, Hash string
}

// Bind implements bind.Binder.
func (c *Choices) Bind(arg value.Value) error {
	*c = nil
	if !value.Truthy(arg) {
		return nil
	}
	for _, item := range value.OneOrMany(arg) {
		var choice Choice
		if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			entry := pair.Entries()[0]
			item = entry.Key
			choice.Hash, _ = entry.Value.(string)
		}
		var ok bool
		if choice.Address, ok = item.(string); !ok {
			return bind.Mismatch("an address or a list of addresses", item)
		}
		*c = append(*c, choice)
	}
	return nil
}

// Addresses lists the choices as they were written.
func (c Choices) Addresses() []string {
	addresses := make([]string, len(c))
	for i, choice := range c {
		addresses[i] = choice.Address
	}
	return addresses
}

// First returns base with the first choice that exists. A lone choice is not looked for.
func (c Choices) First(ctx context.Context, env *call.Env, base Source) (Source, error) {
	for _, choice := range c {
		candidate := base
		candidate.Address, candidate.Hash = choice.Address, cmp.Or(choice.Hash, base.Hash)
		if len(c) == 1 {
			return candidate, nil
		}
		if found, err := candidate.exists(ctx, env); found || err != nil {
			return candidate, err
		}
	}
	return base, fmt.Errorf("none of the specified sources were found: %w", fs.ErrNotExist)
}

func (s Source) exists(ctx context.Context, env *call.Env) (bool, error) {
	address, inTree := s.InTree(env)
	switch {
	case IsRemote(s.Address):
		return s.isServed(ctx, env), nil
	case !inTree:
		return safefile.Stat(localPath(s.Address)).Exists(), nil
	}
	_, err := env.Tree.Fetch(ctx, address.Saltenv, address.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	_, found, err := ListFolder(ctx, env, address)
	return found, err
}

// ListFolder returns all that is below a folder of the tree, by paths relative to it, and whether the folder exists.
func ListFolder(ctx context.Context, env *call.Env, folder call.Address) ([]call.FileEntry, bool, error) {
	path := strings.Trim(filepath.ToSlash(filepath.Clean("/"+strings.Trim(folder.Path, "/"))), "/")
	entries, err := env.Tree.List(ctx, folder.Saltenv, path)
	var below []call.FileEntry
	found := path == ""
	for _, entry := range entries {
		rest, inside := strings.CutPrefix(entry.Path, path+"/")
		found = found || inside || entry.Path == path && entry.Mode.IsDir()
		if inside || path == "" {
			if !filepath.IsLocal(rest) {
				return nil, false, fmt.Errorf("the file server lists %q, which is outside its folder", entry.Path)
			}
			entry.Path = rest
			below = append(below, entry)
		}
	}
	return below, found, err
}

// InSaltenv returns an Env whose salt:// addresses mean another environment, if one is named.
func InSaltenv(env *call.Env, saltenv string) *call.Env {
	if saltenv == "" {
		return env
	}
	moved := *env
	moved.Saltenv = saltenv
	if env.Step != nil {
		moved.Step = new(*env.Step)
		moved.Step.Saltenv = saltenv
	}
	return &moved
}
