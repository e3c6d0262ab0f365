package yaml

import (
	"fmt"
	"io"
	"math"
	"strings"

	"brine/internal/lang/value"
)

// Layout says which collections are written between brackets.
type Layout uint8

// The values of Python's default_flow_style.
const (
	Mixed Layout = iota // None: those that hold only scalars
	Block               // False: only empty ones
	Flow                // True: all
)

// KeyOrder says which dicts have their keys sorted.
type KeyOrder uint8

// The key orders.
const (
	SortUnordered KeyOrder = iota // all but those marked Ordered
	SortAll
	SortNone
)

// DumpOptions are the arguments of yaml.dump. The zero value gives what Salt's safe_dump gives.
type DumpOptions struct {
	Layout Layout
	Keys   KeyOrder
	// Indent is from 2 to 9; anything else means 2.
	Indent int
	// Width is the column after which lines are folded: 0 means 80, and less means never.
	Width         int
	EscapeUnicode bool
	// Style is how every scalar is written: ', ", | or >, or 0 for the plainest way that is safe.
	Style                      byte
	ExplicitStart, ExplicitEnd bool
}

const (
	defaultIndent = 2
	defaultWidth  = 80
	// A longer key is written after "? ".
	maxSimpleKey = 128
	streamedPart = 48 << 10
)

// Dump returns v as a YAML document, which ends with a newline.
// A list or dict that appears twice is written once with an anchor.
func Dump(v value.Value, options DumpOptions) (string, error) {
	text, err := Stream(nil, v, options)
	return string(text), err
}

// Stream writes a document of any length, and returns the last part, which it has not written:
// all of a short text, or of any text if to is nil.
func Stream(to io.Writer, v value.Value, options DumpOptions) (rest []byte, err error) {
	defer value.Recover(&err)
	if options.Indent < defaultIndent || options.Indent > 9 {
		options.Indent = defaultIndent
	}
	if options.Width < 0 {
		options.Width = math.MaxInt
	} else if options.Width <= 2*options.Indent {
		options.Width = defaultWidth
	}
	d := dumper{DumpOptions: options, stream: to, page: page{spaced: true, indenting: true}, shared: map[value.Value]sharing{}}
	// Sorting matters to this pass only for the numbers of anchors, and most data has none.
	d.findShared(v, (*value.Dict).Entries)
	if d.anchors > 0 {
		d.shared = map[value.Value]sharing{}
		d.anchors = 0
		d.walk = value.Walk{}
		d.findShared(v, d.entries)
	}
	if options.ExplicitStart {
		d.mark("---")
	}
	d.node(v, place{indent: -1})
	d.startLine(0)
	if options.ExplicitEnd || d.openEnded {
		d.mark("...")
		d.startLine(0)
	}
	return d.out, d.streamErr
}

type dumper struct {
	DumpOptions
	page
	walk      value.Walk
	shared    map[value.Value]sharing // by *List or *Dict
	anchors   int
	openEnded bool // the last block scalar keeps its blank lines
	stream    io.Writer
	streamErr error
}

type sharing struct {
	anchor  int // 0 if it appears once
	written bool
}

// place is where a value is written.
type place struct {
	indent    int // of the collection around it, or -1
	inFlow    bool
	inMap     bool
	simpleKey bool
}

func (d *dumper) entries(dict *value.Dict) []value.Entry {
	if dict.Len() < 2 || d.Keys == SortNone || d.Keys == SortUnordered && dict.Ordered {
		return dict.Entries()
	}
	sorted, _ := dict.SortedEntries() // Keys that have no order stay as they are, as in Python.
	return sorted
}

// findShared numbers anchors in the order in which their values appear for the second time.
func (d *dumper) findShared(v value.Value, entries func(*value.Dict) []value.Entry) {
	switch v.(type) {
	case *value.List, *value.Dict:
		known, seen := d.shared[v]
		if seen && known.anchor == 0 {
			d.anchors++
			known.anchor = d.anchors
		}
		d.shared[v] = known
		if seen {
			return
		}
	}
	if items, ok := value.Items(v); ok {
		d.walk.Enter(len(items))
		for _, item := range items {
			d.findShared(item, entries)
		}
		d.walk.Leave()
	} else if dict, ok := v.(*value.Dict); ok && !dict.IsStored() {
		d.walk.Enter(dict.Len())
		for _, entry := range entries(dict) {
			d.findShared(entry.Key, entries)
			d.findShared(entry.Value, entries)
		}
		d.walk.Leave()
	}
}

// alias writes an alias if v was written before, and otherwise any anchor that it needs.
func (d *dumper) alias(v value.Value) bool {
	if d.anchors == 0 {
		return false
	}
	known := d.shared[v]
	if known.written {
		d.mark(fmt.Sprintf("*id%03d", known.anchor))
	} else if known.anchor > 0 {
		d.mark(fmt.Sprintf("&id%03d", known.anchor))
		d.shared[v] = sharing{anchor: known.anchor, written: true}
	}
	return known.written
}

func (d *dumper) node(v value.Value, at place) {
	if d.streamErr != nil {
		return
	}
	if d.stream != nil && len(d.out) >= streamedPart {
		_, d.streamErr = d.stream.Write(d.out)
		d.out = d.out[:0]
	}
	value.CheckText(len(d.out))
	switch collection := v.(type) {
	case *value.List:
		if !d.alias(v) {
			d.list(collection.Items, at)
		}
	case value.Tuple:
		d.list(collection, at)
	case *value.Dict:
		if !d.alias(v) {
			d.dict(d.entries(collection.Peek()), at)
		}
	default:
		d.scalar(represent(v), at)
	}
}

// usesFlow decides the layout of a collection of size members.
func (d *dumper) usesFlow(at place, size int, isSmall func(index int) bool) bool {
	if at.inFlow || size == 0 || d.Layout != Mixed {
		return at.inFlow || size == 0 || d.Layout == Flow
	}
	for i := range size {
		if !isSmall(i) {
			return false
		}
	}
	return d.Style == 0
}

func isCollection(v value.Value) bool {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		return true
	}
	return false
}

func fitsInline(v value.Value) bool {
	_, binary := asBinary(v)
	return !binary && !isCollection(v)
}

func (d *dumper) flowIndent(at place) int {
	return max(at.indent, 0) + d.Indent
}

func (d *dumper) blockIndent(at place) int {
	if at.indent < 0 {
		return 0
	}
	return at.indent + d.Indent
}

func (d *dumper) flowMembers(brackets string, size int, at place, write func(index int, inner place)) {
	inner := place{indent: d.flowIndent(at), inFlow: true}
	d.mark(brackets[:1])
	d.spaced = true
	for i := range size {
		if i > 0 {
			d.write(",")
		}
		d.foldIfFull(inner.indent)
		write(i, inner)
	}
	d.write(brackets[1:])
}

func (d *dumper) foldIfFull(indent int) {
	if d.column > d.Width {
		d.startLine(indent)
	}
}

func (d *dumper) list(items []value.Value, at place) {
	if d.usesFlow(at, len(items), func(i int) bool { return fitsInline(items[i]) }) {
		d.flowMembers("[]", len(items), at, func(i int, inner place) { d.node(items[i], inner) })
		return
	}
	inner := place{indent: d.blockIndent(at)}
	if at.inMap && !d.indenting {
		inner.indent = at.indent // A list is flush with its key.
	}
	for _, item := range items {
		d.bullet("-", inner.indent)
		d.node(item, inner)
	}
}

func (d *dumper) dict(entries []value.Entry, at place) {
	if d.usesFlow(at, len(entries), func(i int) bool { return fitsInline(entries[i].Key) && fitsInline(entries[i].Value) }) {
		d.flowMembers("{}", len(entries), at, func(i int, inner place) { d.entry(entries[i], inner) })
		return
	}
	inner := place{indent: d.blockIndent(at), inMap: true}
	for _, entry := range entries {
		d.startLine(inner.indent)
		d.entry(entry, inner)
	}
}

func (d *dumper) entry(entry value.Entry, at place) {
	switch {
	case d.isSimpleKey(entry.Key):
		keyPlace := at
		keyPlace.simpleKey = true
		d.node(entry.Key, keyPlace)
		d.write(":")
	case at.inFlow:
		d.mark("?")
		d.node(entry.Key, at)
		d.foldIfFull(at.indent)
		d.mark(":")
	default:
		d.bullet("?", at.indent)
		d.node(entry.Key, at)
		d.bullet(":", at.indent)
	}
	d.node(entry.Value, at)
}

func (d *dumper) isSimpleKey(key value.Value) bool {
	if isCollection(key) {
		return !value.Truthy(key)
	}
	text := represent(key).text
	return len(text) <= maxSimpleKey && !strings.ContainsFunc(text, isBreak)
}
