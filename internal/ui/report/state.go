package report

import (
	"cmp"
	"slices"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
)

const (
	tagSeparator = "_|-"
	blockedWords = "One or more requisite failed: "
	// maxText bounds an error or a diff in a report. The job's record keeps all of it.
	maxText = 16 << 10
)

// state is one state's result. A minion wrote it, so any field may be missing or of any type.
type state struct {
	*value.Dict
	tag string
}

// statesOf returns a state run's results in order, or nothing for any other return.
func statesOf(returned value.Value) (states []state) {
	run, _ := returned.(*value.Dict)
	for tag, item := range run.All() {
		if fields, _ := item.(*value.Dict); fields.Has("result") && strings.Contains(value.Str(tag), tagSeparator) {
			states = append(states, state{fields, value.Str(tag)})
		}
	}
	slices.SortStableFunc(states, func(a, b state) int { return cmp.Compare(a.number("__run_num__"), b.number("__run_num__")) })
	return states
}

func (s state) number(field string) float64 {
	const most = 1e12
	if amount, err := bind.Number(s.At(field)); err == nil && amount >= 0 && amount < most {
		return amount
	}
	return 0
}

func (s state) text(field string) string {
	if s.At(field) == nil {
		return ""
	}
	return textOf(s.At(field))
}

func (s state) duration() float64 { return s.number("duration") }
func (s state) failed() bool      { return s.At("result") == false }

// changed leaves out a failure's changes, which are part of its error.
func (s state) changed() bool {
	return !s.failed() && (s.At("result") == nil || value.Truthy(s.At("changes")))
}

// label is such as "pkg.installed: nginx".
func (s state) label() string {
	parts := strings.Split(s.tag, tagSeparator)
	label := parts[0] + "." + parts[len(parts)-1] + ": " + parts[1]
	// One ID with names makes several states. A path or a command that only spells the ID out is left off.
	if name := s.text("name"); name != "" && name != parts[1] && len(name) <= 40 && !strings.Contains(name, "\n") {
		label += " (" + name + ")"
	}
	return label
}

// requisiteName is how the comment of a state that this one blocked names it.
func (s state) requisiteName() string {
	return s.text("__sls__") + "." + s.text("__id__")
}

// blockers returns the requisites whose failure kept the state from running.
func (s state) blockers() []string {
	if names, ok := strings.CutPrefix(s.text("comment"), blockedWords); ok && s.failed() {
		return strings.Split(names, ", ")
	}
	return nil
}

func (s state) problem() string {
	changes, _ := s.At("changes").(*value.Dict)
	if !changes.Has("retcode") {
		return s.text("comment")
	}
	ran := state{Dict: changes}
	return strings.TrimSpace(s.text("comment") + "\nexit status " + ran.text("retcode") + "\n" + cmp.Or(ran.text("stderr"), ran.text("stdout")))
}

func (s state) diff() string {
	changes, _ := s.At("changes").(*value.Dict)
	if changes.Len() == 0 {
		return cmp.Or(s.text("comment"), s.text("changes"))
	}
	var lines []string
	for key, change := range changes.All() {
		switch text := strings.TrimRight(textOf(change), "\n"); {
		case key == "pid" || text == "": // A process id would keep equal commands apart.
		case key == "diff":
			lines = append(lines, strings.TrimPrefix(text, "--- \n+++ \n"))
		case strings.Contains(text, "\n"):
			lines = append(lines, value.Str(key)+":\n"+indent(text, "  "))
		default:
			lines = append(lines, value.Str(key)+": "+text)
		}
	}
	return strings.Join(lines, "\n")
}

func textOf(data value.Value) string {
	if items, ok := value.Items(data); ok {
		lines := make([]string, len(items))
		for i, item := range items {
			lines[i] = value.Str(item)
		}
		return strings.Join(lines, "\n")
	}
	var text strings.Builder
	if dict, ok := data.(*value.Dict); !ok || output.Write(&text, "yaml", dict, output.Defaults()) != nil {
		return value.Str(data)
	}
	return strings.TrimSpace(text.String())
}

func indent(text, margin string) string {
	return margin + strings.ReplaceAll(text, "\n", "\n"+margin)
}

// clip returns a copy, since text that was unpacked keeps its machine's whole return in memory.
func clip(text string, most int) string {
	if len(text) <= most {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
