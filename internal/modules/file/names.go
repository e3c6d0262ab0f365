package file

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// OnePath is the argument of a function that takes only a path.
type OnePath struct {
	// Path is the file or folder.
	Path Path `salt:"path,required"`
}

// FileExists reports whether a path leads to a regular file.
type FileExists OnePath //nolint:revive // It is file.file_exists, and Exists is the state.

// Run implements call.Function.
func (a FileExists) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Stat(string(a.Path)).IsRegular(), nil
}

// DirectoryExists reports whether a path leads to a folder.
type DirectoryExists OnePath

// Run implements call.Function.
func (a DirectoryExists) Run(context.Context, *call.Env) (value.Value, error) {
	return safefile.Stat(string(a.Path)).IsDir(), nil
}

// Basename returns what follows a path's last slash.
type Basename struct {
	// Path is any path.
	Path string `salt:"path,required"`
}

// Run implements call.Function.
func (a Basename) Run(context.Context, *call.Env) (value.Value, error) {
	_, name := filepath.Split(a.Path)
	return name, nil
}

// Dirname returns what comes before a path's last slash.
type Dirname Basename

// Run implements call.Function.
func (a Dirname) Run(context.Context, *call.Env) (value.Value, error) {
	folder, _ := filepath.Split(a.Path)
	if trimmed := strings.TrimRightFunc(folder, func(char rune) bool { return char == '/' || char == filepath.Separator }); len(trimmed) > len(filepath.VolumeName(folder)) {
		return trimmed, nil
	}
	return folder, nil
}

// Normpath returns a path without ".", ".." and repeated slashes.
type Normpath Basename

// Run implements call.Function.
func (a Normpath) Run(context.Context, *call.Env) (value.Value, error) {
	return filepath.Clean(a.Path), nil
}

// Join joins paths. An absolute one discards those before it.
type Join struct {
	// Parts are the paths.
	Parts []value.Value `salt:",rest"`
}

// Run implements call.Function.
func (a Join) Run(context.Context, *call.Env) (value.Value, error) {
	joined := ""
	for _, part := range a.Parts {
		switch text := value.Str(part); {
		case joined == "" || filepath.IsAbs(text):
			joined = text
		case os.IsPathSeparator(joined[len(joined)-1]):
			joined += text
		default:
			joined += string(filepath.Separator) + text
		}
	}
	return joined, nil
}
