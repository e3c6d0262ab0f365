// Package pyre runs regular expressions written for Python's re module.
package pyre

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"
)

const (
	// Timeout is how long the search for one match may take.
	Timeout = 10 * time.Second
	// MaxPattern is the size in bytes of the longest pattern.
	MaxPattern = 1 << 20

	maxStackSlots    = 16 << 20
	maxCached        = 512
	maxCachedPattern = 16 << 10
)

// Flags change how a pattern matches. They have Python's values.
type Flags int

// The flags of Python's re.
const (
	IgnoreCase Flags = 2
	Locale     Flags = 4
	Multiline  Flags = 8
	DotAll     Flags = 16
	Unicode    Flags = 32
	Verbose    Flags = 64
	ASCII      Flags = 256
)

// ParseFlag returns the flag with a name such as "MULTILINE", "ignorecase" or "S".
func ParseFlag(name string) (Flags, error) {
	switch strings.ToUpper(name) {
	case "I", "IGNORECASE":
		return IgnoreCase, nil
	case "L", "LOCALE":
		return Locale, nil
	case "M", "MULTILINE":
		return Multiline, nil
	case "S", "DOTALL":
		return DotAll, nil
	case "U", "UNICODE":
		return Unicode, nil
	case "X", "VERBOSE":
		return Verbose, nil
	case "A", "ASCII":
		return ASCII, nil
	}
	return 0, fmt.Errorf("%q is not a regular expression flag; use IGNORECASE, MULTILINE, DOTALL, VERBOSE or ASCII", name)
}

// Regexp is a compiled pattern. Several goroutines may use it at once.
type Regexp struct {
	pattern string
	names   []string // by group number; "" for a group without one

	// The engine has one way to search, so each way to anchor is a program of its own.
	anywhere, atStart, whole, notEmptyHere program
}

type program func() (*regexp2.Regexp, error)

type cacheKey struct {
	pattern string
	flags   Flags
}

// cache only saves time: what it holds never changes, so jobs cannot affect each other through it.
var cache struct {
	sync.Mutex
	compiled map[cacheKey]*Regexp
}

// Compile parses a pattern. Compiling a recently used one again costs a map lookup.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	if len(pattern) > MaxPattern {
		return nil, fmt.Errorf("the regular expression is longer than %d MiB", MaxPattern>>20)
	}
	key := cacheKey{pattern, flags}
	cache.Lock()
	found := cache.compiled[key]
	cache.Unlock()
	if found != nil {
		return found, nil
	}
	key.pattern = strings.Clone(pattern) // It may be a small part of a large file.
	compiled, err := compile(key.pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("invalid regular expression '%s': %w", pattern, err)
	}
	if len(pattern) <= maxCachedPattern {
		cache.Lock()
		defer cache.Unlock()
		if cache.compiled == nil || len(cache.compiled) >= maxCached {
			cache.compiled = map[cacheKey]*Regexp{}
		}
		cache.compiled[key] = compiled
	}
	return compiled, nil
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	translated, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	between := func(before, after string) program {
		return sync.OnceValues(func() (*regexp2.Regexp, error) {
			return build(before+translated.out.String()+after, translated.flags)
		})
	}
	compiled := &Regexp{
		pattern:      pattern,
		names:        translated.names,
		anywhere:     between("", ""),
		atStart:      between(`\A(?:`, `)`),
		whole:        between(`\A(?:`, `)\z`),
		notEmptyHere: between(`\G(?:`, `)(?!\G)`),
	}
	_, err = compiled.anywhere()
	return compiled, err
}

func build(expression string, flags Flags) (*regexp2.Regexp, error) {
	options := regexp2.None
	if flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	engine, err := regexp2.Compile(expression, options, regexp2.OptionMaxBacktrackingStackSize(maxStackSlots))
	if refusal, ok := errors.AsType[*syntax.Error](err); ok {
		// The whole message would quote the translation, which the user never wrote.
		return nil, fmt.Errorf(string(refusal.Code), refusal.Args...)
	}
	if err != nil {
		return nil, err
	}
	engine.MatchTimeout = Timeout
	return engine, nil
}

// String returns the pattern.
func (r *Regexp) String() string {
	return r.pattern
}

// NumGroups returns the number of capturing groups, not counting the whole match.
func (r *Regexp) NumGroups() int {
	return len(r.names) - 1
}

// GroupNames returns each group's name by its number, and "" where it has none. Do not change it.
func (r *Regexp) GroupNames() []string {
	return r.names
}

// Escape returns a pattern that matches text literally, spelled as re.escape spells it.
func Escape(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(text[i])
	}
	return escaped.String()
}
