package jinja

import (
	"slices"
	"sort"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/source"
)

// Output past this many pieces is not located exactly, so that the map stays small beside the text.
const maxSpans = 1 << 20

// span says where one piece of output came from.
type span struct {
	file         *source.File
	output, from int32
	// verbatim is the length of a piece that is the template's own text, and 0 for a printed value.
	verbatim int32
}

// Output is the text that a template made, and knows where each part of it was written.
type Output struct {
	Text  string
	spans []span
	// start is the offset, as spans count, at which Text begins.
	start int
	file  *source.File
}

// Locate maps an offset of Text to the template.
func (o *Output) Locate(offset int) source.Position {
	offset += o.start
	index := sort.Search(len(o.spans), func(i int) bool { return int(o.spans[i].output) > offset })
	if index == 0 {
		return o.file.Locate(0)
	}
	piece := o.spans[index-1]
	return piece.file.Locate(int(piece.from) + min(offset-int(piece.output), int(piece.verbatim)))
}

// TypeName returns Jinja's name for an imported template.
func (*Output) TypeName() string { return "TemplateModule" }

// Str returns the text.
func (o *Output) Str() string { return o.Text }

// Repr names the file.
func (o *Output) Repr() string { return "<TemplateModule " + o.file.Name + ">" }

// Truthy returns true.
func (*Output) Truthy() bool { return true }

// writer holds all of a render's output. What a macro or a block captures is written at its end, and then cut off.
type writer struct {
	text     []byte
	spans    []span
	locating bool
	// lastCut lets the text of a macro that is printed at once keep its spans.
	lastCut struct {
		text     string
		from     mark
		spansEnd int
	}
}

// mark is a point in the output.
type mark struct {
	text, spans int
}

func (w *writer) mark() mark {
	return mark{len(w.text), len(w.spans)}
}

// cut removes and returns what was written since from.
func (w *writer) cut(from mark) string {
	text := string(w.text[from.text:])
	w.lastCut.text = text
	w.lastCut.from = from
	w.lastCut.spansEnd = len(w.spans)
	w.text, w.spans = w.text[:from.text], w.spans[:from.spans]
	return text
}

// located runs render, and returns its output in place of writing it.
func (w *writer) located(file *source.File, render func()) *Output {
	from := w.mark()
	wasLocating := w.locating
	w.locating = true
	render()
	w.locating = wasLocating
	spans := slices.Clone(w.spans[from.spans:])
	return &Output{Text: w.cut(from), spans: spans, start: from.text, file: file}
}

// write adds text that the template has at an offset, verbatim or as a value.
func (f *frame) write(text string, at int, verbatim bool) {
	if f.locating && text != "" && len(f.spans) < maxSpans {
		f.addSpan(text, at, verbatim)
	}
	if len(f.text)+len(text) > py.MaxText {
		f.at = at
		py.Fail("the output is larger than %d MiB", py.MaxText>>20)
	}
	f.text = append(f.text, text...)
}

func (f *frame) addSpan(text string, at int, verbatim bool) {
	piece := span{file: f.source.file, output: int32(len(f.text)), from: int32(at)}
	if verbatim {
		piece.verbatim = int32(len(text))
	} else if cut := &f.lastCut; cut.from == f.mark() && cut.spansEnd > len(f.spans) && cut.text == text {
		f.spans = f.spans[:cut.spansEnd]
		return
	}
	f.spans = append(f.spans, piece)
}
