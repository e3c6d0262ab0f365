// Package linefile edits the system's tables that hold one entry a line, and leaves every other line as it is.
package linefile

import (
	"fmt"
	"strings"

	"brine/internal/host/safefile"
)

// File is a text, as lines without their endings. It is saved with the line ends that the system's programs read.
type File struct {
	Path  string
	Lines []string
}

// Read reads a file. One that does not exist has no lines.
func Read(path string) (*File, error) {
	text, err := safefile.ReadText(path)
	if safefile.IsMissing(err) {
		err = nil
	}
	return &File{Path: path, Lines: Split(text)}, err
}

// Split returns the lines of a text.
func Split(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// Join is the reverse of Split.
func Join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// OneLine refuses a text that would spill into another entry.
func OneLine(texts ...string) error {
	for _, text := range texts {
		if strings.ContainsAny(text, "\r\n\x00") {
			return fmt.Errorf("%q must be one line", text)
		}
	}
	return nil
}

// Set puts entry in place of the first line that matches, or else at the end, and drops the other matches.
func (f *File) Set(matches func(line string) bool, entry string) {
	var lines []string
	placed := false
	for _, line := range f.Lines {
		if !matches(line) {
			lines = append(lines, line)
		} else if !placed {
			lines = append(lines, entry)
			placed = true
		}
	}
	if !placed {
		lines = append(lines, entry)
	}
	f.Lines = lines
}

// Save replaces the file. A new one is readable by all.
func (f *File) Save() error {
	return f.SaveAs(safefile.Meta{Mode: new(safefile.Mode(0o644))})
}

// SaveAs is Save with the owner and mode for a new file.
func (f *File) SaveAs(meta safefile.Meta) error {
	if safefile.Stat(f.Path).Exists() {
		meta = safefile.Meta{}
	}
	return safefile.Replace(f.Path, strings.NewReader(Native(Join(f.Lines))), meta)
}
