// Package winacl reads, plans and writes the owner and access list of a file on Windows.
// The planning is portable; only Windows has the files.
package winacl

import (
	"slices"

	"brine/internal/lang/value"
)

// Account is a user or group.
type Account struct {
	// SID is in its text form, such as S-1-5-18.
	SID string
	// Name is for reports.
	Name string
}

// Entry is one of a file's own entries. Those that it inherits are not listed.
type Entry struct {
	Account
	Deny bool
	Mask uint32
	// Reach holds the flags that say what inherits the entry.
	Reach uint8
}

// Descriptor is who owns a file and who may use it.
type Descriptor struct {
	Owner    Account
	Inherits bool
	Entries  []Entry
}

// Rule is an entry as a state asks for it.
type Rule struct {
	Entry
	// Written is the `perms` of the state.
	Written value.Value
}

// Wanted is what a state asks of a Descriptor. What it leaves out stays as it is.
type Wanted struct {
	Owner    *Account
	Inherits *bool
	// Rules each replace the entries of their kind for their account.
	Rules []Rule
	// Reset removes every other entry.
	Reset bool
}

// Plan returns the descriptor that a file should have, and how it differs from the one that it has.
func (w *Wanted) Plan(have Descriptor, isFolder bool) (Descriptor, *value.Dict) {
	want, changes := have, &value.Dict{}
	if w.Owner != nil && w.Owner.SID != have.Owner.SID {
		want.Owner = *w.Owner
		changes.Set("owner", w.Owner.Name)
	}
	if w.Inherits != nil && *w.Inherits != have.Inherits {
		want.Inherits = *w.Inherits
		changes.Set("inheritance", want.Inherits)
	}
	want.Entries = nil
	for _, entry := range have.Entries {
		switch {
		case slices.ContainsFunc(w.Rules, func(rule Rule) bool { return rule.replaces(entry) }):
		case w.Reset:
			note(changes, "remove_perms", entry.Name, value.DictOf(entry.kind(), value.DictOf("permissions", describeMask(entry.Mask))))
		default:
			want.Entries = append(want.Entries, entry)
		}
	}
	for _, rule := range w.Rules {
		if !isFolder {
			rule.Reach = 0
		}
		want.Entries = append(want.Entries, rule.Entry)
		if !rule.isMetBy(have.Entries) {
			note(changes, rule.kind()+"_perms", rule.Name, value.DictOf("permissions", rule.Written))
		}
	}
	// Windows takes the first entry that decides, so denials come first.
	denials := slices.DeleteFunc(slices.Clone(want.Entries), func(entry Entry) bool { return !entry.Deny })
	want.Entries = slices.Concat(denials, slices.DeleteFunc(want.Entries, func(entry Entry) bool { return entry.Deny }))
	return want, changes
}

func (e Entry) kind() string {
	if e.Deny {
		return "deny"
	}
	return "grant"
}

func (r Rule) replaces(entry Entry) bool {
	return entry.SID == r.SID && entry.Deny == r.Deny
}

func (r Rule) isMetBy(entries []Entry) bool {
	own := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return !r.replaces(entry) })
	return len(own) == 1 && own[0].Mask == r.Mask && own[0].Reach == r.Reach
}

func note(changes *value.Dict, kind, account string, change *value.Dict) {
	if !changes.Has(kind) {
		changes.Set(kind, &value.Dict{})
	}
	accounts := changes.At(kind).(*value.Dict)
	if earlier, ok := accounts.At(account).(*value.Dict); ok {
		change.Update(earlier)
	}
	accounts.Set(account, change)
}
