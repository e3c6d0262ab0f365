package call

import (
	"strings"
	"unicode"

	"brine/internal/lang/value"
)

// ParseArguments sorts the words of a command line into positional and keyword arguments.
// parse gives each its value; its name is empty for a positional one.
func ParseArguments(words []string, parse func(name, text string) value.Value) ([]value.Value, *value.Dict) {
	var args []value.Value
	kwargs := &value.Dict{}
	for _, word := range words {
		if name, text, ok := strings.Cut(word, "="); ok && isKeyword(name) && !strings.HasPrefix(text, "=") {
			kwargs.Set(name, parse(name, text))
		} else {
			args = append(args, parse("", word))
		}
	}
	return args, kwargs
}

func isKeyword(name string) bool {
	for i, char := range name {
		later := unicode.IsDigit(char) || char == '.' || char == '-'
		if !unicode.IsLetter(char) && char != '_' && (i == 0 || !later) {
			return false
		}
	}
	return name != ""
}
