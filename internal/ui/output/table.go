package output

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"brine/internal/lang/value"
)

// TableOptions shape the table and profile outputters.
type TableOptions struct {
	TableIndent int `salt:"out.table.nested_indent"`
	// RowsKey and LabelsKey name the keys that hold the rows and the headings.
	RowsKey      string `salt:"out.table.rows_key"`
	LabelsKey    string `salt:"out.table.labels_key"`
	Title        string `salt:"out.table.title"`
	HasHeader    bool   `salt:"out.table.has_header" default:"true"`
	SeparateRows bool   `salt:"out.table.separate_rows" default:"true"`
	RowDelimiter string `salt:"out.table.row_delimiter" default:"-"`
	Delimiter    string `salt:"out.table.delim" default:" | "`
	Prefix       string `salt:"out.table.prefix" default:"| "`
	Suffix       string `salt:"out.table.suffix" default:" |"`
	// Justify is center, left or right.
	Justify   string `salt:"out.table.justify" default:"center"`
	CellWidth int    `salt:"out.table.width" default:"50"`
}

func (p *printer) table(data value.Value) error {
	if p.Title != "" && p.RowsKey != "" {
		p.write(spaces(p.TableIndent), p.Title, p.colors.white, p.colors.end, "\n\n")
	}
	return p.tablesIn(data, p.TableIndent)
}

// tablesIn draws each list that data holds.
func (p *printer) tablesIn(data value.Value, indent int) error {
	if rows, ok := value.Items(data); ok && p.RowsKey == "" {
		return p.rows(rows, nil, indent)
	}
	dict, _ := data.(*value.Dict)
	searching := p.RowsKey != "" && !dict.Has(p.RowsKey)
	for _, entry := range sorted(dict) {
		if p.RowsKey == "" {
			p.write(spaces(indent), p.colors.darkGray, p.show(entry.Key), p.colors.end, ":\n")
			p.write(spaces(indent), p.colors.darkGray, rule, p.colors.end, "\n")
		}
		var err error
		switch rows, isList := value.Items(entry.Value); {
		case searching:
			err = p.tablesIn(entry.Value, indent)
		case p.RowsKey != "" && entry.Key != p.RowsKey:
		case isList:
			err = p.rows(rows, dict.At(p.LabelsKey), indent)
		default:
			err = p.tablesIn(entry.Value, indent+nestedStep)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) cells(row value.Value) []string {
	dict, ok := row.(*value.Dict)
	if !ok {
		return p.showEach(value.OneOrMany(row))
	}
	var cells []string
	for _, entry := range sorted(dict) {
		cells = append(cells, p.show(entry.Value))
	}
	return cells
}

func (p *printer) rows(rows []value.Value, labels value.Value, indent int) error {
	if len(rows) == 0 {
		return nil
	}
	headings := p.cells(labels)
	if first, ok := rows[0].(*value.Dict); ok && len(headings) == 0 {
		for _, entry := range sorted(first) {
			headings = append(headings, heading(p.show(entry.Key)))
		}
	}
	var grid [][]string
	if len(headings) > 0 {
		grid = append(grid, headings)
	}
	for _, row := range rows {
		grid = append(grid, p.cells(row))
		if kind := value.TypeName(row); kind != value.TypeName(rows[0]) || !slices.Contains([]string{"dict", "list", "tuple", "str"}, kind) {
			return errShape
		}
	}
	p.grid(grid, p.HasHeader && len(headings) > 0, spaces(indent+nestedStep))
	return nil
}

// heading turns "host_name" into "Host Name".
func heading(key string) string {
	inWord := false
	return strings.Map(func(char rune) rune {
		starts := !inWord
		inWord = unicode.IsLetter(char)
		if starts {
			return unicode.ToTitle(char)
		}
		return unicode.ToLower(char)
	}, strings.ReplaceAll(key, "_", " "))
}

// wrapCell returns the lines of a cell.
func (p *printer) wrapCell(text string) []string {
	var out strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		if head, _, _ := strings.Cut(word, "\n"); i > 0 && used+width(head) >= p.CellWidth {
			word = "\n" + word
		} else if i > 0 {
			word = " " + word
		}
		out.WriteString(word)
		if end := strings.LastIndexByte(word, '\n'); end >= 0 {
			used, word = 0, word[end+1:]
		}
		used += width(word)
	}
	return strings.Split(out.String(), "\n")
}

func (p *printer) grid(grid [][]string, hasHeader bool, margin string) {
	var widths []int
	wrapped := make([][][]string, len(grid))
	for i, row := range grid {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			wrapped[i] = append(wrapped[i], p.wrapCell(cell))
			for _, line := range wrapped[i][column] {
				widths[column] = max(widths[column], width(line))
			}
		}
	}
	separator := margin + p.colors.lightGray + strings.Repeat(p.RowDelimiter, width(p.gridLine(nil, 0, widths))) + p.colors.end + "\n"
	if p.SeparateRows {
		p.write(separator)
	}
	for i, row := range wrapped {
		for line := 0; slices.ContainsFunc(row, func(cell []string) bool { return line < len(cell) }); line++ {
			p.write(margin, p.colors.white, p.gridLine(row, line, widths), p.colors.end, "\n")
		}
		if p.SeparateRows || i == 0 && hasHeader {
			p.write(separator)
		}
	}
}

func (p *printer) gridLine(row [][]string, line int, widths []int) string {
	cells := make([]string, len(widths))
	for column, size := range widths {
		text := ""
		if column < len(row) && line < len(row[column]) {
			text = row[column][line]
		}
		switch spare := size - width(text); strings.ToLower(p.Justify) {
		case "right":
			text = alignRight(text, size)
		case "center":
			text = spaces(spare/2+spare&size&1) + text // Python's way to place an odd space.
		}
		cells[column] = alignLeft(text, size)
	}
	return p.Prefix + strings.Join(cells, p.Delimiter) + p.Suffix
}

// profile lists states by how long they took.
func (p *printer) profile(data value.Value) error {
	const durationHeading, longestName = "duration (ms)", 60
	hosts, ok := data.(*value.Dict)
	if !ok {
		return errShape
	}
	var states []state
	size := len(durationHeading)
	for _, returned := range hosts.All() {
		if !isStateRun(returned) {
			return errShape
		}
		for _, one := range statesOf(returned.(*value.Dict)) {
			states = append(states, one)
			size = max(size, len(fmt.Sprintf("%.4f", one.duration())))
		}
	}
	nameOf := func(one state) string {
		name := []rune(p.show(cmp.Or(one.At("name"), one.At("__id__"), "<>")))
		if len(name) > longestName {
			return string(name[:longestName-len("...")]) + "..."
		}
		return string(name)
	}
	slices.SortStableFunc(states, func(a, b state) int {
		if order := cmp.Compare(a.duration(), b.duration()); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(nameOf(a), nameOf(b)), cmp.Compare(a.module+"."+a.function, b.module+"."+b.function))
	})
	grid := [][]string{{"name", "mod.fun", durationHeading}}
	for _, one := range states {
		grid = append(grid, []string{nameOf(one), p.safe(one.module + "." + one.function), fmt.Sprintf("%*.4f", size, one.duration())})
	}
	p.grid(grid, p.HasHeader, spaces(p.TableIndent+nestedStep))
	return nil
}
