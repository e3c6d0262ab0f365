// Package source says where in a user's file something is, and what is wrong there.
package source

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A longer line is quoted only around the column.
const maxQuoted = 160

// File is a user's text and the name that they know it by.
type File struct {
	Name string
	Text string
}

// Locator maps a byte offset of a text to the place that the user wrote.
// A File maps to itself; the output of a template maps back to the template.
type Locator interface {
	Locate(offset int) Position
}

// Locate returns the position of a byte offset of the file.
func (f *File) Locate(offset int) Position {
	return Position{File: f, Offset: min(max(offset, 0), len(f.Text))}
}

// Position is a place in a file. The zero Position is nowhere.
// Lines are counted only when asked for, so a position costs nothing until it is shown.
type Position struct {
	File   *File
	Offset int
}

// Line counts from 1.
func (p Position) Line() int {
	return 1 + strings.Count(p.File.Text[:p.Offset], "\n")
}

// Column counts characters from 1.
func (p Position) Column() int {
	return 1 + utf8.RuneCountInString(p.File.Text[p.lineStart():p.Offset])
}

func (p Position) lineStart() int {
	return strings.LastIndexByte(p.File.Text[:p.Offset], '\n') + 1
}

// String returns file:line:column.
func (p Position) String() string {
	if p.File == nil {
		return ""
	}
	return p.File.Name + ":" + strconv.Itoa(p.Line()) + ":" + strconv.Itoa(p.Column())
}

// Quote returns the position's line, and under it a mark at the column.
func (p Position) Quote() string {
	line, _, _ := strings.Cut(p.File.Text[p.lineStart():], "\n")
	chars := []rune(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", " "))
	column := min(p.Column()-1, len(chars))
	first := 0
	if len(chars) > maxQuoted {
		first = max(0, column-maxQuoted/2)
		chars = chars[first:min(len(chars), first+maxQuoted)]
	}
	return "    " + string(chars) + "\n    " + strings.Repeat(" ", column-first) + "^"
}

// Error is a fault at a place in a user's file.
type Error struct {
	Position Position
	Err      error
	// Via lists the imports, includes and macro calls that led there, innermost first.
	Via []Position
}

// Errorf returns an error at the position. It takes %w.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{Position: p, Err: fmt.Errorf(format, args...)}
}

// Wrap places err at the position. If err has a place already, the position is how it was reached.
func (p Position) Wrap(err error) error {
	if err == nil || p.File == nil {
		return err
	}
	placed, ok := err.(*Error) //nolint:errorlint // A wrapped one has words around it that must be kept.
	if !ok {
		return &Error{Position: p, Err: err}
	}
	via := placed.Via[:len(placed.Via):len(placed.Via)]
	if p != placed.Position && len(via) < maxVia {
		via = append(via, p)
	}
	return &Error{Position: placed.Position, Err: placed.Err, Via: via}
}

// Endless recursion would otherwise list every call.
const maxVia = 10

// Brief is the error on one line, without any of the file's text.
func (e *Error) Brief() string {
	if e.Position.File == nil {
		return e.Err.Error()
	}
	return e.Position.String() + ": " + e.Err.Error()
}

func (e *Error) Error() string {
	if e.Position.File == nil {
		return e.Err.Error()
	}
	var text strings.Builder
	text.WriteString(e.Brief() + "\n" + e.Position.Quote())
	for _, step := range e.Via {
		text.WriteString("\n  reached from " + step.String())
	}
	return text.String()
}

func (e *Error) Unwrap() error {
	return e.Err
}

// PositionOf returns the place of err, or nowhere.
func PositionOf(err error) Position {
	if placed, ok := errors.AsType[*Error](err); ok {
		return placed.Position
	}
	return Position{}
}

// Brief returns err on one line if it has a place, and whole otherwise.
func Brief(err error) string {
	if placed, ok := errors.AsType[*Error](err); ok {
		return placed.Brief()
	}
	return err.Error()
}
