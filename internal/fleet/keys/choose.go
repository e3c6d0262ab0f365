package keys

import (
	"crypto"
	"slices"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// Statuses lists every status, in the order that they are shown.
func Statuses() []Status {
	return []Status{Accepted, Pending, Rejected, Denied}
}

// StatusNamed reads a name such as "accepted" or "pre". It is empty for any other.
func StatusNamed(name string) Status {
	for start, status := range map[string]Status{"acc": Accepted, "pre": Pending, "un": Pending, "rej": Rejected, "den": Denied} {
		if strings.HasPrefix(name, start) {
			return status
		}
	}
	return ""
}

// InGlobs reports whether an id fits one of some globs, which have commas between them.
func InGlobs(globs, id string) bool {
	return slices.ContainsFunc(strings.Split(globs, ","), func(pattern string) bool { return pattern == id || glob.Match(pattern, id) })
}

// ByStatus groups the ids of keys. Each of the given statuses is there even if it has none.
func ByStatus(chosen []Key, statuses ...Status) *value.Dict {
	groups := &value.Dict{}
	for _, status := range statuses {
		groups.Set(string(status), value.NewList())
	}
	for _, key := range chosen {
		if !groups.Has(string(key.Status)) {
			groups.Set(string(key.Status), value.NewList())
		}
		groups.At(string(key.Status)).(*value.List).Append(key.ID)
	}
	return groups
}

// Show groups by status, and then by id, what show makes of each key that fits the globs.
func Show(all []Key, globs string, show func(crypto.PublicKey) string) *value.Dict {
	groups := &value.Dict{}
	for _, key := range all {
		if InGlobs(globs, key.ID) {
			value.MergeInto(groups, value.DictOf(string(key.Status), value.DictOf(key.ID, show(key.Public))), false)
		}
	}
	return groups
}
