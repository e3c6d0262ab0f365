package process

import (
	"fmt"
	"strings"
)

// BatchLine joins a program and its arguments into a line that cmd.exe reads as those words, and as no further command.
func BatchLine(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		if strings.ContainsAny(word, "\"%\r\n") {
			return "", fmt.Errorf("%q cannot be passed to a batch file: cmd.exe has no way to quote it", word)
		}
		if quoted[i] = word; word == "" || strings.ContainsAny(word, " \t&|<>^(),;=!") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " "), nil
}
