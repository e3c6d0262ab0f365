package winrepo

import (
	"cmp"
	"strings"
)

const (
	// Latest is the version of a definition whose installer is always the newest.
	Latest = "latest"
	// noVersion is that of a product that registered none.
	noVersion = "Not Found"
)

// Compare orders versions by their runs of digits and of letters. Zeros at the end do not count, so 1.0 is 1.0.0.
func Compare(a, b string) int {
	rank := map[string]int{noVersion: -1, Latest: 1}
	if rank[a] != 0 || rank[b] != 0 {
		return cmp.Compare(rank[a], rank[b])
	}
	for a != "" || b != "" {
		var left, right string
		left, a = nextRun(a)
		right, b = nextRun(b)
		if order := compareRuns(left, right); order != 0 {
			return order
		}
	}
	return 0
}

func isDigit(char rune) bool { return char >= '0' && char <= '9' }

func isSeparator(char rune) bool { return strings.ContainsRune(".-_+, ()", char) }

// nextRun gives a number without its leading zeros, so that zero is the same as nothing.
func nextRun(version string) (run, rest string) {
	if version = strings.TrimLeftFunc(version, isSeparator); version == "" {
		return "", ""
	}
	numeric := isDigit(rune(version[0]))
	end := strings.IndexFunc(version, func(char rune) bool { return isDigit(char) != numeric || isSeparator(char) })
	if end < 0 {
		end = len(version)
	}
	return strings.ToLower(strings.TrimLeft(version[:end], "0")), version[end:]
}

// compareRuns puts zero before letters, and letters before other numbers: 1.1 < 1.1a < 1.1.1.
func compareRuns(a, b string) int {
	digits := func(run string) int {
		if run != "" && isDigit(rune(run[0])) {
			return len(run)
		}
		return 0
	}
	return cmp.Or(cmp.Compare(digits(a), digits(b)), strings.Compare(a, b))
}
