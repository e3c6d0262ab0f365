package process

import (
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Environ is an environment that can change without touching this process's own.
type Environ struct {
	mutex   sync.Mutex
	entries []string
}

// NewEnviron returns an environment that owns entries, which have the form NAME=VALUE.
func NewEnviron(entries []string) *Environ {
	return &Environ{entries: entries}
}

// List returns a copy of the entries.
func (e *Environ) List() []string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Clone(e.entries)
}

// Lookup returns a variable's value.
func (e *Environ) Lookup(name string) (string, bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, entry := range e.entries {
		if key, text, _ := strings.Cut(entry, "="); SameName(key, name) {
			return text, true
		}
	}
	return "", false
}

// Set gives a variable a value.
func (e *Environ) Set(name, text string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.remove(name)
	e.entries = append(e.entries, name+"="+text)
}

// Unset removes a variable.
func (e *Environ) Unset(name string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.remove(name)
}

func (e *Environ) remove(name string) {
	e.entries = slices.DeleteFunc(e.entries, func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return SameName(key, name)
	})
}

// SameName reports whether two names mean one variable. Windows ignores their case.
func SameName(one, other string) bool {
	return one == other || runtime.GOOS == "windows" && strings.EqualFold(one, other)
}
