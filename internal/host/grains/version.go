package grains

import (
	"strconv"
	"strings"

	"brine/internal/lang/value"
)

// VersionParts splits a version at its dots, and makes a number of each part that is one.
func VersionParts(version string) []value.Value {
	var parts []value.Value
	for part := range strings.SplitSeq(version, ".") {
		if number, err := strconv.Atoi(part); err == nil {
			parts = append(parts, number)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
