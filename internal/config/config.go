// Package config reads Salt's settings files. Each part of Brine binds the settings that it
// uses to a struct of its own, with Section.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// Role says whose settings these are. It is also the name of their file.
type Role string

// The roles.
const (
	Minion Role = "minion"
	Master Role = "master"
	// Syndic has no file: its settings are among the master's.
	Syndic Role = "syndic"
)

// Config is the settings of one master or minion. It does not change once it is in use.
type Config struct {
	Role Role
	// Dir is the folder that the settings came from.
	Dir string
	// Values holds every setting, over the defaults that templates expect to find in `opts`.
	Values *value.Dict

	positions map[string]source.Position
	problems  []error
	// unresolved lists the settings that still hold an sdb:// address because it could not be read.
	unresolved []unresolved
	// systemFolders is set by KeepSystemFolders.
	systemFolders bool
}

// Load reads a role's settings from dir, or from the usual folder if dir is empty.
// overrides, which may be nil, come from the command line and win over the files.
func Load(dir string, role Role, overrides *value.Dict) (*Config, error) {
	return load(dir, role, overrides, func(unresolved) bool { return true })
}

// LoadForOperator is Load for a command that talks to a master, and so may lack the variables that the master was given.
// An sdb:// address with no value is then an error only for a Section that reads it.
func LoadForOperator(dir string) (*Config, error) {
	return load(dir, Master, nil, func(each unresolved) bool { return each.setting == "root_dir" || !errors.Is(each.fault, errNoValue) })
}

func load(dir string, role Role, overrides *value.Dict, isFatal func(unresolved) bool) (*Config, error) {
	config, err := Read(dir, role, overrides)
	if err != nil {
		return nil, err
	}
	if role != Syndic {
		config.resolveSDB(config)
	}
	return config, errors.Join(slices.Concat(config.sdbFaults(isFatal), config.Unsupported(), []error{config.protectFolders()})...)
}

// Read is Load without sdb:// addresses resolved, or the refusal of settings that Brine does not support.
func Read(dir string, role Role, overrides *value.Dict) (*Config, error) {
	if role == Syndic {
		return readSyndic(dir)
	}
	dir, err := chooseDir(dir, role)
	if err != nil {
		return nil, err
	}
	config := New(dir, role, nil)
	main := config.readFile(filepath.Join(dir, string(role)))
	config.Values.Update(main)
	patterns := append(value.OneOrMany(config.Values.At("default_include")), value.OneOrMany(main.At("include"))...)
	config.Values.Update(config.readIncludes(patterns, 0))
	for _, entry := range overrides.Entries() {
		config.Values.Put(entry)
		delete(config.positions, value.Str(entry.Key))
	}
	return config, errors.Join(config.problems...)
}

// New returns settings that come from no file.
func New(dir string, role Role, settings *value.Dict) *Config {
	config := &Config{Role: role, Dir: dir, Values: defaults(dir, role), positions: map[string]source.Position{}}
	config.Values.Update(settings)
	return config
}

func chooseDir(dir string, role Role) (string, error) {
	if dir == "" {
		dir = os.Getenv("SALT_CONFIG_DIR")
	}
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("the settings folder %s does not exist", dir)
		}
		return filepath.Abs(dir)
	}
	return usualDir(role)
}

// holds reports whether a folder has settings for a role.
func holds(dir string, role Role) bool {
	for _, name := range []string{string(role), string(role) + ".d"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

// readIncludes merges the included files deeply with each other; together they replace keys of the main file.
func (c *Config) readIncludes(patterns []value.Value, depth int) *value.Dict {
	const maxDepth = 16
	merged := &value.Dict{}
	if depth > maxDepth {
		c.problems = append(c.problems, c.Errorf("include", "settings files include each other more than %d deep", maxDepth))
		return merged
	}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(c.Path(value.Str(pattern)))
		if err != nil {
			c.problems = append(c.problems, c.Errorf("include", "cannot include %q: %w", pattern, err))
		}
		for _, path := range paths {
			settings := c.readFile(path)
			if nested := value.OneOrMany(settings.At("include")); nested != nil && c.problems == nil {
				settings.Update(c.readIncludes(nested, depth+1))
			}
			value.MergeInto(merged, settings, false)
		}
	}
	return merged
}

func (c *Config) readFile(path string) *value.Dict {
	file, settings, err := ReadDict(path)
	if err != nil {
		c.problems = append(c.problems, err)
	}
	for _, entry := range settings.Entries() {
		c.positions[value.Str(entry.Key)] = file.Locate(entry.Offset)
	}
	return settings
}

// ReadDict reads a YAML file that holds a dict. A file that is absent or empty gives an empty one.
func ReadDict(path string) (*source.File, *value.Dict, error) {
	text, err := os.ReadFile(path)
	file := &source.File{Name: path, Text: string(text)}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file, &value.Dict{}, err
	}
	data, err := yaml.Load(file.Text, file)
	if dict, ok := data.(*value.Dict); ok {
		return file, dict, err
	}
	if data != nil {
		err = file.Locate(0).Errorf("the file %w", bind.Mismatch("a dict of `name: value` lines", data))
	}
	return file, &value.Dict{}, err
}

// Section binds the settings that the struct T declares. An error says where the setting was written.
func Section[T any](c *Config) (T, error) {
	section, err := bind.Known[T](c.Values)
	problems := c.sdbFaults(func(each unresolved) bool { return bind.NewSpec(reflect.TypeFor[T]()).Takes(each.setting) })
	if problems != nil {
		return section, errors.Join(problems...)
	}
	for _, fault := range bind.Faults(err) {
		problems = append(problems, c.Errorf(fault.Name, "the setting %w", fault))
	}
	return section, errors.Join(problems...)
}

// Errorf returns an error placed where a setting was written.
func (c *Config) Errorf(setting, format string, args ...any) error {
	return c.positions[setting].Errorf(format, args...)
}

// Path resolves a path that a setting gives relative to the settings folder.
func (c *Config) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// Text returns a setting as text, or "" if it is not set.
func (c *Config) Text(setting string) string {
	text, _ := bind.Text(c.Values.At(setting))
	return text
}

// Inherit takes a setting that other's files give and these settings leave at its default.
func (c *Config) Inherit(other *Config, setting string) {
	position, given := other.positions[setting]
	if given && value.Equal(c.Values.At(setting), defaults(c.Dir, c.Role).At(setting)) {
		c.Values.Set(setting, other.Values.At(setting))
		c.positions[setting] = position
	}
}
