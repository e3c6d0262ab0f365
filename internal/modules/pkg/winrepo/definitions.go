// Package winrepo installs and removes Windows software by the definitions of Salt's Windows repository.
package winrepo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// definition says how to install and remove one version of a package. Other keys are notes, as they are to Salt.
type definition struct {
	FullName       string      `salt:"full_name,required"`
	Installer      string      `salt:"installer"`
	InstallFlags   string      `salt:"install_flags"`
	Uninstaller    string      `salt:"uninstaller"`
	UninstallFlags string      `salt:"uninstall_flags"`
	SourceHash     value.Value `salt:"source_hash"`
	CacheDir       bool        `salt:"cache_dir"`
	CacheFile      value.Value `salt:"cache_file"`
	// Msiexec is true, or the path of the msiexec to use.
	Msiexec      value.Value `salt:"msiexec"`
	AllUsers     bool        `salt:"allusers" default:"true"`
	UseScheduler bool        `salt:"use_scheduler"`

	version string
}

// Catalog is the definitions of one environment, as they were rendered for this machine.
type Catalog struct {
	// Packages maps each package to its versions, and each of those to its definition as written.
	Packages *value.Dict
	// Files maps each sound file to the packages that it defines, and Faults each other file to what is wrong with it.
	Files, Faults *value.Dict

	definitions map[string][]definition
	byFullName  map[string][]string
	byCode      map[string]claim
}

func newCatalog() *Catalog {
	return &Catalog{
		Packages: &value.Dict{}, Files: &value.Dict{}, Faults: &value.Dict{},
		definitions: map[string][]definition{}, byFullName: map[string][]string{}, byCode: map[string]claim{},
	}
}

// renderCatalog reads every definition below a folder of the tree.
func renderCatalog(ctx context.Context, env *call.Env, folder call.Address) (*Catalog, error) {
	entries, _, err := fetch.ListFolder(ctx, env, folder)
	if err != nil {
		return nil, err
	}
	catalog := newCatalog()
	for _, entry := range entries {
		if entry.Mode.IsDir() || !strings.HasSuffix(entry.Path, ".sls") || strings.Contains("/"+entry.Path, "/.") {
			continue
		}
		path := strings.TrimPrefix(strings.TrimSuffix(folder.Path, "/")+"/"+entry.Path, "/")
		// A file that cannot be fetched is not a bad definition, and must not be kept as one.
		file, err := env.Tree.Read(ctx, folder.Saltenv, path)
		if err != nil {
			return nil, err
		}
		document, err := env.RenderData(ctx, render.Input{File: file, Path: path, Saltenv: folder.Saltenv})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		names, faults := []string{}, []error{err}
		if err == nil {
			names, faults = catalog.addFile(document, file)
		}
		if len(faults) == 0 {
			catalog.Files.Set(entry.Path, value.ListOf(names))
			continue
		}
		said := value.NewList()
		for _, fault := range faults {
			said.Append(env.Mask(source.Brief(fault)))
		}
		catalog.Faults.Set(entry.Path, said)
	}
	return catalog, nil
}

func (c *Catalog) addFile(document render.Document, file *source.File) (names []string, faults []error) {
	packages, ok := document.Data.(*value.Dict)
	if !ok && value.Truthy(document.Data) {
		return nil, []error{file.Locate(0).Wrap(fmt.Errorf("a file of definitions %w", bind.Mismatch("a dict of packages", document.Data)))}
	}
	if document.Locator == nil {
		document.Locator = file
	}
	for _, entry := range packages.Entries() {
		name := value.Str(entry.Key)
		if offset, err := c.add(entry); err != nil {
			faults = append(faults, document.Locator.Locate(offset).Wrap(fmt.Errorf("package '%s': %w", name, err)))
		}
		names = append(names, name)
	}
	return names, faults
}

// add takes a package whole or not at all, so that a fault in its newest version cannot bring an older one.
// An error comes with the offset of its cause.
func (c *Catalog) add(entry value.Entry) (int, error) {
	name := value.Str(entry.Key)
	versions, ok := entry.Value.(*value.Dict)
	switch {
	case c.Packages.Has(name):
		return entry.Offset, errors.New("it is already defined")
	case !ok:
		return entry.Offset, fmt.Errorf("it %w", bind.Mismatch("a dict of versions", entry.Value))
	}
	var definitions []definition
	for _, item := range versions.Entries() {
		read, err := readDefinition(item)
		if faults := bind.Faults(err); len(faults) > 0 && faults[0].Offset >= 0 {
			return faults[0].Offset, err
		} else if err != nil {
			return item.Offset, err
		}
		definitions = append(definitions, read)
	}
	slices.SortStableFunc(definitions, func(a, b definition) int { return Compare(a.version, b.version) })
	c.Packages.Set(name, value.Plain(versions))
	c.definitions[name] = definitions
	for _, each := range definitions {
		if !slices.Contains(c.byFullName[each.FullName], name) {
			c.byFullName[each.FullName] = append(c.byFullName[each.FullName], name)
		}
		if isProductCode(each.Uninstaller) {
			c.byCode[strings.ToUpper(each.Uninstaller)] = claim{name, each.version}
		}
	}
	return 0, nil
}

func readDefinition(item value.Entry) (definition, error) {
	version, isText := item.Key.(string)
	fields, isDict := item.Value.(*value.Dict)
	switch {
	case !isText:
		return definition{}, fmt.Errorf("the version %s must be in quotes", value.Str(item.Key))
	case !isDict:
		return definition{}, fmt.Errorf("the version %s %w", version, bind.Mismatch("a dict", item.Value))
	}
	read, err := bind.Known[definition](fields)
	if err == nil && read.FullName == "" {
		err = fmt.Errorf("the version %s has an empty full_name", version)
	}
	read.version = version
	return read, err
}

// Versions lists those that a package has definitions for, oldest first.
func (c *Catalog) Versions(name string) []string {
	versions := make([]string, len(c.definitions[name]))
	for i, each := range c.definitions[name] {
		versions[i] = each.version
	}
	return versions
}

// Matching lists the packages that a name or a wildcard means.
func (c *Catalog) Matching(pattern string) []string {
	if c.Packages.Has(pattern) {
		return []string{pattern}
	}
	return glob.Filter(pattern, c.Packages.Names())
}

// NameMap maps each full_name to its package.
func (c *Catalog) NameMap() *value.Dict {
	names := value.NewDict(len(c.byFullName))
	for _, fullName := range slices.Sorted(maps.Keys(c.byFullName)) {
		names.Set(fullName, c.byFullName[fullName][len(c.byFullName[fullName])-1])
	}
	return names
}

// Problems lists every fault, each with its file and line.
func (c *Catalog) Problems() []string {
	var problems []string
	for _, faults := range c.Faults.All() {
		for _, fault := range value.OneOrMany(faults) {
			problems = append(problems, value.Str(fault))
		}
	}
	return problems
}

// find returns the definition of a version or, for "", of the newest.
func (c *Catalog) find(name, version string) (definition, error) {
	definitions := c.definitions[name]
	if len(definitions) == 0 {
		return definition{}, c.unknown(name)
	}
	for _, each := range slices.Backward(definitions) {
		if version == "" || Compare(each.version, version) == 0 {
			return each, nil
		}
	}
	return definition{}, fmt.Errorf("%s has no definition of version %s; there are: %s", name, version, strings.Join(c.Versions(name), ", "))
}

// unknown explains a missing package by the faults that may be its own.
func (c *Catalog) unknown(name string) error {
	message := "unable to locate package " + name + source.Suggest(name, c.Packages.Names())
	problems := c.Problems()
	if own := slices.DeleteFunc(slices.Clone(problems), func(problem string) bool { return !strings.Contains(problem, name) }); len(own) > 0 {
		return errors.New(message + ": " + strings.Join(own, "; "))
	} else if len(problems) > 0 {
		message += "; some definitions have faults, which pkg.refresh_db lists"
	}
	return errors.New(message)
}
