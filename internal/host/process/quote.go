package process

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kballard/go-shellquote"
)

// BatchLine joins a program and its arguments into a line that cmd.exe reads as those words, and as no further command.
func BatchLine(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		if strings.ContainsAny(word, "\"%\r\n") {
			return "", fmt.Errorf("%q cannot be passed to a batch file: cmd.exe has no way to quote it", word)
		}
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t&|<>^(),;=!") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " "), nil
}

// Quote returns a path as one word of a command line.
func Quote(path string) string {
	if runtime.GOOS == "windows" {
		return `"` + path + `"` // A path there cannot hold a quote.
	}
	return shellquote.Join(path)
}

// IsBatch reports whether Windows would run a program through cmd.exe.
func IsBatch(program string) bool {
	extension := filepath.Ext(strings.TrimRight(program, ". "))
	return strings.EqualFold(extension, ".bat") || strings.EqualFold(extension, ".cmd")
}
