// Package output prints results as Salt's outputters do, byte for byte.
package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Options are the settings that shape output. Start from Defaults, or bind them from the settings.
type Options struct {
	// Color turns colour on. The caller decides, from its flags and its terminal.
	Color bool
	// Retcode is that of the result. The nested outputter shows a failure in red.
	Retcode int

	// ColorTheme is a YAML file that maps colour names, such as RED, to ANSI codes.
	ColorTheme string `salt:"color_theme"`
	// StripColors replaces control characters in results with "?".
	StripColors bool `salt:"strip_colors" default:"true"`
	// Indent is a number of spaces (negative for one line) or "pretty", for json, yaml and pprint.
	Indent       value.Value `salt:"output_indent"`
	NestedIndent int         `salt:"nested_indent"`

	// StateOutput is full, terse, mixed, changes or filter, with _id after it to show IDs in place of names.
	StateOutput string `salt:"state_output" default:"full"`
	// StateVerbose shows the states that succeeded without changes, unless StateOutputDiff hides them.
	StateVerbose       bool `salt:"state_verbose" default:"true"`
	StateOutputDiff    bool `salt:"state_output_diff"`
	StateOutputProfile bool `salt:"state_output_profile" default:"true"`
	StateOutputPercent bool `salt:"state_output_pct"`
	StateCompressIDs   bool `salt:"state_compress_ids"`
	// StateTabular is true to line terse output up in columns, or a format for each terse line.
	StateTabular value.Value `salt:"state_tabular"`
	// StateOutputExclude and StateOutputTerse list the results (True, False, None) that filter hides or shortens.
	StateOutputExclude bind.CommaList `salt:"state_output_exclude"`
	StateOutputTerse   bind.CommaList `salt:"state_output_terse"`

	TableOptions
}

// Defaults returns the options of an empty settings file.
func Defaults() Options {
	options, _ := bind.Known[Options](nil) // Nothing is given, so nothing can be wrong.
	return options
}

// printer collects the lines of one outputter.
type printer struct {
	*Options
	colors *palette
	to     io.Writer
	// out is the text that is not yet written to that.
	out       []byte
	capturing int
	writeErr  error
}

type outputter func(p *printer, data value.Value) error

// errShape says that the data is not what an outputter is for, so that nested shows it.
var errShape = errors.New("the data does not suit the outputter")

func outputters() map[string]outputter {
	return map[string]outputter{
		"highstate":           (*printer).highstate,
		"json":                (*printer).json,
		"key":                 (*printer).keys,
		"nested":              (*printer).nested,
		"newline_values_only": (*printer).values,
		"no_return":           (*printer).noReturn,
		"pprint":              (*printer).pprint,
		"profile":             (*printer).profile,
		"quiet":               func(*printer, value.Value) error { return nil },
		"raw":                 (*printer).raw,
		"table":               (*printer).table,
		"txt":                 (*printer).txt,
		"yaml":                (*printer).yaml,
	}
}

// Names lists the outputters.
func Names() []string {
	return slices.Sorted(maps.Keys(outputters()))
}

func find(name string) (outputter, error) {
	switch name {
	case "", "grains":
		name = "nested"
	case "text":
		name = "txt"
	}
	if found := outputters()[name]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("there is no outputter %q%s", name, source.Suggest(name, Names()))
}

// Check refuses an unknown outputter, so that a command can do so before it starts a job.
func Check(name string) error {
	_, err := find(name)
	return err
}

// Write prints data, which is usually a dict from minion ids to their returns. A short text is one write. It leaves data unchanged.
func Write(w io.Writer, name string, data value.Value, options Options) (err error) {
	defer value.Recover(&err)
	show, err := find(name)
	if err != nil {
		return err
	}
	value.CheckLimits(data, new(value.Walk))
	p := &printer{Options: &options, colors: newPalette(&options), to: w}
	if err = show(p, data); errors.Is(err, errShape) {
		p.out = p.out[:0]
		err = p.nested(data)
	}
	p.trimEnd(0)
	if err == nil && len(p.out) > 0 {
		p.send(append(p.out, '\n'))
	}
	return cmp.Or(p.writeErr, err)
}

func (p *printer) send(text []byte) {
	if p.writeErr == nil {
		_, p.writeErr = p.to.Write(text)
	}
}

// flush comes before each machine. It keeps the text of many from being held, and from counting as one text.
func (p *printer) flush() {
	const part = 1 << 20
	if len(p.out) >= part && p.capturing == 0 {
		p.send(p.out)
		p.out = p.out[:0]
	}
}

// holdBack sends what show flushes only if it ends well. Until then that is kept compressed.
func (p *printer) holdBack(show func() error) error {
	held, to := &heldText{}, p.to
	p.to = held
	err := show()
	p.to = to
	if err != nil {
		return err
	}
	var text []byte
	for _, part := range held.parts {
		if text, err = s2.Decode(text, part); err != nil {
			return err
		}
		p.send(text)
	}
	return nil
}

type heldText struct{ parts [][]byte }

func (h *heldText) Write(text []byte) (int, error) {
	h.parts = append(h.parts, bytes.Clone(s2.Encode(nil, text)))
	return len(text), nil
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.out = append(p.out, part...)
	}
	value.CheckText(len(p.out))
}

// line writes a line in one colour.
func (p *printer) line(color string, parts ...string) {
	p.write(color)
	p.write(parts...)
	p.write(p.colors.end, "\n")
}

// capture returns what show writes, without writing it.
func (p *printer) capture(show func() error) (string, error) {
	start := len(p.out)
	p.capturing++
	err := show()
	p.capturing--
	text := strings.TrimSuffix(string(p.out[start:]), "\n")
	p.out = p.out[:start]
	return text, err
}
