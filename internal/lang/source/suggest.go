package source

import (
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest returns `; did you mean "x"?` for the candidate nearest to a mistyped name, or "".
func Suggest(name string, candidates []string) string {
	best := ""
	bestDistance := min(len(name)/3+1, 3) + 1
	for _, candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) >= bestDistance {
			continue
		}
		distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil)
		if distance < bestDistance && distance < len(name) {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + strconv.Quote(best) + "?"
}
