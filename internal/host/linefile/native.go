package linefile

import (
	"runtime"
	"strings"
)

// Native returns a text with this system's line ends: CRLF on Windows. Elsewhere it changes nothing.
func Native(text string) string {
	if runtime.GOOS != "windows" {
		return text
	}
	return strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(text)
}
