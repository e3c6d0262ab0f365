package slsutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/textwrap"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func unknownFormat(format string) error {
	return fmt.Errorf("the serializer %q %w, which has yaml and json here", format, bind.ErrUnsupported)
}

// Serialize returns data as YAML or JSON text.
type Serialize struct {
	// Format is yaml or json.
	Format string `salt:"serializer,required"`
	// Data is the value to write.
	Data value.Value `salt:"obj,required"`
	// Options are those of yaml.dump or json.dumps, such as default_flow_style or indent.
	Options *value.Dict `salt:",extra"`
}

type jsonOptions struct {
	Indent      *int     `salt:"indent"`
	SortKeys    bool     `salt:"sort_keys"`
	EnsureASCII bool     `salt:"ensure_ascii"`
	Separators  []string `salt:"separators"`
}

// Run implements call.Function.
func (a Serialize) Run(context.Context, *call.Env) (value.Value, error) {
	switch a.Format {
	case "yaml":
		return yaml.Serialize(a.Data, a.Options)
	case "json":
		given, err := bind.Into[jsonOptions](a.Options)
		if err != nil {
			return nil, err
		}
		options := json.DumpOptions{Indent: given.Indent, SortKeys: given.SortKeys, EnsureASCII: given.EnsureASCII}
		if given.Separators != nil {
			if len(given.Separators) != 2 {
				return nil, errors.New("`separators` must be two texts: the one between items, and the one after a key")
			}
			options.ItemSeparator, options.KeySeparator = given.Separators[0], given.Separators[1]
		}
		return json.Dump(a.Data, options)
	}
	return nil, unknownFormat(a.Format)
}

// Deserialize reads YAML or JSON text.
type Deserialize struct {
	// Format is yaml or json.
	Format string `salt:"serializer,required"`
	// Text is what to read.
	Text string `salt:"stream_or_string,required"`
}

// Run implements call.Function.
func (a Deserialize) Run(context.Context, *call.Env) (value.Value, error) {
	return load(a.Format, &source.File{Name: "<text>", Text: a.Text})
}

func load(format string, file *source.File) (value.Value, error) {
	switch format {
	case "yaml":
		return yaml.Load(file.Text, file)
	case "json":
		return json.Load(file.Text, file)
	}
	return nil, unknownFormat(format)
}

// BoolText returns one of two texts by the truth of a value.
type BoolText struct {
	// Value is the value to test.
	Value bool `salt:"value,required"`
	// True is returned for a true value, "true" unless given.
	True bind.Optional `salt:"true"`
	// False is returned for a false one, "false" unless given.
	False bind.Optional `salt:"false"`
}

// Run implements call.Function.
func (a BoolText) Run(context.Context, *call.Env) (value.Value, error) {
	if a.Value {
		return a.True.Or("true"), nil
	}
	return a.False.Or("false"), nil
}

const (
	bannerTitle = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
	bannerText  = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
)

// Banner returns a boxed comment for the top of a managed file.
type Banner struct {
	// Width is that of the box.
	Width int `salt:"width" default:"72"`
	// Edge starts and ends each line.
	Edge string `salt:"commentchar" default:"#"`
	// Border fills the first and last lines.
	Border string `salt:"borderchar" default:"#"`
	// Before is a line to put above the box.
	Before *string `salt:"blockstart"`
	// After is a line to put below it.
	After *string `salt:"blockend"`
	// Title is centred in the box. The default is Salt's, so that managed files do not change.
	Title *string `salt:"title"`
	// Text goes under the title. Its default is Salt's too.
	Text *string `salt:"text"`
	// Newline ends the banner with one.
	Newline bool `salt:"newline"`
}

// Run implements call.Function.
func (a Banner) Run(context.Context, *call.Env) (value.Value, error) {
	const maxWidth = 10_000
	left := strings.TrimRight(a.Edge, " ")
	right := strings.TrimSpace(a.Edge)
	inner := a.Width - utf8.RuneCountInString(left+right) - 2
	if inner <= 0 || a.Width > maxWidth || a.Border == "" {
		return nil, errors.New("the width must leave room for text and be at most 10000, and borderchar must not be empty")
	}
	border := a.Edge + strings.Repeat(string([]rune(a.Border)[:1]), inner+2) + right
	blank := a.Edge + strings.Repeat(" ", max(0, a.Width-2*utf8.RuneCountInString(a.Edge))) + a.Edge
	lines := []string{border, blank}
	addRows := func(text string, centred bool) {
		for _, line := range textwrap.Wrap(text, inner) {
			room := inner - utf8.RuneCountInString(line)
			before := 0
			if centred {
				before = room/2 + room&inner&1 // Python's str.center rounds this way.
			}
			lines = append(lines, left+" "+strings.Repeat(" ", before)+line+strings.Repeat(" ", room-before)+" "+right)
		}
	}
	addRows(*cmp.Or(a.Title, new(bannerTitle)), true)
	lines = append(lines, blank)
	addRows(*cmp.Or(a.Text, new(bannerText)), false)
	lines = append(lines, border)
	if a.Before != nil {
		lines = append([]string{*a.Before}, lines...)
	}
	if a.After != nil {
		lines = append(lines, *a.After)
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}
