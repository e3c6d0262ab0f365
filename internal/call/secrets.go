package call

import (
	"cmp"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

const (
	maskText = "**********"
	// A shorter secret, or line of one, would blot out ordinary words and numbers.
	minSecret = 4
)

// AddSecrets marks decrypted values, which Mask then hides.
func (e *Env) AddSecrets(secrets ...string) {
	e.shared.mutex.Lock()
	defer e.shared.mutex.Unlock()
	e.shared.secrets = append(e.shared.secrets, secrets...)
}

// Secrets returns the values that were decrypted for this job.
func (e *Env) Secrets() []string {
	e.shared.mutex.Lock()
	defer e.shared.mutex.Unlock()
	return slices.Clone(e.shared.secrets)
}

// Masker returns a function that hides this job's secrets in a text, or nil if it has none.
func (e *Env) Masker() func(string) string {
	var lines []string
	for _, secret := range e.Secrets() {
		// Line by line, since a diff or an indent puts text between the lines of a secret.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecret {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(lines))
	for _, line := range lines {
		pairs = append(pairs, line, maskText)
	}
	return strings.NewReplacer(pairs...).Replace
}

// Mask returns text with this job's secrets hidden.
func (e *Env) Mask(text string) string {
	if mask := e.Masker(); mask != nil {
		return mask(text)
	}
	return text
}

// MaskValue returns a copy of data in which mask has been applied to every text, keys included.
func MaskValue(data value.Value, mask func(string) string) value.Value {
	switch data := data.(type) {
	case string:
		return mask(data)
	case value.Bytes:
		return value.Bytes(mask(string(data)))
	case *value.Dict:
		masked := value.NewDict(data.Len())
		for key, item := range data.All() {
			masked.Set(MaskValue(key, mask), MaskValue(item, mask))
		}
		return masked
	}
	items, ok := value.Items(data)
	if !ok {
		return data
	}
	masked := value.NewList()
	for _, item := range items {
		masked.Append(MaskValue(item, mask))
	}
	return masked
}
