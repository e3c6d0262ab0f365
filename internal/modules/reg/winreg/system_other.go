//go:build !windows

package winreg

import (
	"fmt"

	"brine/internal/call"
)

func errNoRegistry() error { return fmt.Errorf("the registry %w", call.ErrWindowsOnly) }

// Subkeys names the keys directly below.
func (Key) Subkeys() ([]string, error) { return nil, errNoRegistry() }

// List returns the key's values.
func (Key) List() (Listing, error) { return Listing{}, errNoRegistry() }

// Read returns one value, or nil if the key has none of that name.
func (Key) Read(string) (*Value, error) { return nil, errNoRegistry() }

// Write stores a value, and makes the key if need be.
func (Key) Write(Value, bool) error { return errNoRegistry() }

// DeleteValue removes one value.
func (Key) DeleteValue(string) error { return errNoRegistry() }

func (Key) deleteLeaf() error { return errNoRegistry() }

// Broadcast tells running programs that the settings have changed.
func Broadcast() error { return errNoRegistry() }
