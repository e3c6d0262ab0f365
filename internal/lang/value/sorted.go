package value

import (
	"slices"
	"strings"
)

// SortedEntries returns a copy of the entries in the order of their keys.
// If two keys have no order it returns the entries as they are, and the reason.
func (d *Dict) SortedEntries() ([]Entry, error) {
	var failure error
	sorted := slices.Clone(d.Entries())
	slices.SortFunc(sorted, func(a, b Entry) int {
		if first, ok := a.Key.(string); ok {
			if second, ok := b.Key.(string); ok {
				return strings.Compare(first, second)
			}
		}
		order, err := Compare(a.Key, b.Key)
		if err != nil {
			failure = err
		}
		return order
	})
	if failure != nil {
		return d.Entries(), failure
	}
	return sorted, nil
}
