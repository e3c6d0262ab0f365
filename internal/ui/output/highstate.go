package output

import (
	"slices"
	"strings"

	"brine/internal/lang/textwrap"
	"brine/internal/lang/value"
)

// The values of a state's fields start in this column.
const (
	fieldIndent  = 14
	warningWidth = 80 - fieldIndent
)

func (p *printer) highstate(data value.Value) error {
	// The last machine's return may be the one that does not suit.
	return p.holdBack(func() error { return p.hosts(data, 1) })
}

// unwrap finds the minions' returns inside what a runner returns.
func unwrap(data value.Value) value.Value {
	for _, key := range []string{"return", "data"} {
		dict, _ := data.(*value.Dict)
		if inner, ok := dict.Get(key); ok && !holdsStateRun(dict) { // A minion may have that name.
			data = inner
		}
	}
	if dict, _ := data.(*value.Dict); dict.Len() == 1 {
		job, _ := dict.Entries()[0].Value.(*value.Dict)
		if returned, _ := job.At("return").(*value.Dict); job.Has("jid") && job.Has("fun") && returned.Has("data") {
			return returned.At("data")
		}
	}
	return data
}

func holdsStateRun(dict *value.Dict) bool {
	return slices.ContainsFunc(dict.Entries(), func(entry value.Entry) bool { return isStateRun(entry.Value) })
}

// hosts writes each minion's run. The level counts the orchestrations around it.
func (p *printer) hosts(data value.Value, level int) error {
	data = unwrap(data)
	hosts, ok := data.(*value.Dict)
	if _, isText := data.(string); isText || data == nil {
		return p.raw(data)
	} else if !ok {
		return errShape
	}
	masters := slices.DeleteFunc(hosts.Names(), func(name string) bool { return !strings.HasSuffix(name, "_master") })
	for host, returned := range hosts.All() {
		if host == "retcode" && len(masters) == 1 {
			continue
		}
		p.flush()
		if _, err := p.host(host, returned, level); err != nil {
			return err
		}
	}
	return nil
}

// host writes one minion's return, and reports whether anything changed there.
func (p *printer) host(id, returned value.Value, level int) (changed bool, err error) {
	name, colors := p.show(id), p.colors
	switch returned := returned.(type) {
	case *value.Dict:
		r := run{printer: p, level: level, hostColor: colors.green}
		body, err := p.capture(func() error { return r.states(name, returned.Peek()) })
		p.line(r.hostColor, name, ":")
		p.write(body, "\n")
		return r.changed > 0, err
	case *value.List:
		p.line(colors.lightRed, name, ":")
		p.write("    ", colors.lightRed, "Data failed to compile:", colors.end, "\n")
		for _, message := range returned.Items {
			p.line(colors.lightRed, rule, "\n    ", p.show(message))
		}
	case nil:
		p.line(colors.green, name, ":")
	default:
		p.line(colors.cyan, name, ":")
		for line := range lines(value.Str(returned)) {
			p.line(colors.green, "    ", p.safe(line))
		}
		return true, nil
	}
	return false, nil
}

// run writes the states of one minion.
type run struct {
	*printer
	tally
	level     int
	hostColor string
}

func (r *run) states(host string, returned *value.Dict) error {
	for _, entry := range slices.Backward(returned.Entries()) {
		if fields, _ := entry.Value.(*value.Dict); fields.Len() > 0 && !fields.Has("__run_num__") && entry.Key != "changes" {
			r.write("This result does not say when it ran:\n", r.safe(pretty(fields, 1)), "\n")
		}
	}
	states := statesOf(returned)
	if r.StateCompressIDs {
		states = compress(states)
	}
	slices.SortStableFunc(states, inRunOrder)
	for _, one := range states {
		if one.function == "" || !one.Has("changes") {
			return errShape
		}
		if err := r.state(one); err != nil {
			return err
		}
	}
	r.summary(host)
	return nil
}

func (r *run) state(one state) error {
	changes, changed, err := r.changes(one)
	if err != nil {
		return err
	}
	r.add(one, changed)
	result := one.At("result")
	clean := value.Truthy(result) && !changed
	if clean && (r.StateOutputDiff || !r.StateVerbose) {
		return nil
	}
	color := r.colors.green
	switch {
	case result == false:
		color, r.hostColor = r.colors.red, r.colors.red
	case result == nil:
		color, r.hostColor = r.colors.lightYellow, r.colors.lightYellow
	case changed:
		color = r.colors.cyan
	}
	mode, byID := strings.CutSuffix(strings.ToLower(r.StateOutput), "_id")
	if byID {
		one.name = one.id
	}
	switch {
	case mode == "terse", mode == "mixed" && result != false, mode == "changes" && clean,
		mode == "filter" && slices.Contains(r.StateOutputTerse, value.Str(result)):
		return r.terse(one, color)
	case mode != "filter" || !slices.Contains(r.StateOutputExclude, value.Str(result)):
		r.full(one, color, changes)
	}
	return nil
}

// changes returns the text that follows "Changes:".
func (r *run) changes(one state) (text string, changed bool, err error) {
	changes := one.At("changes")
	dict, isDict := changes.(*value.Dict)
	minions, hasMinions := dict.At("ret").(*value.Dict)
	switch name := one.At("name"); {
	case name == "state.orch" || name == "state.orchestrate" || name == "state.sls":
		text, err = r.capture(func() error { return r.hosts(changes, r.level+1) })
		margin := spaces(fieldIndent * r.level)
		value.CheckText(len(margin) * strings.Count(text, "\n"))
		return margin + strings.ReplaceAll("\n"+text, "\n", "\n"+margin), true, err
	case !value.Truthy(changes):
		return "", false, nil
	case !isDict:
		return "Invalid Changes data: " + r.show(changes), true, nil
	case hasMinions && dict.At("out") == "highstate":
		return r.minionRuns(minions)
	}
	text, err = r.capture(func() error {
		start := len(r.out)
		r.write("\n")
		tree{r.printer, r.colors.cyan, r.colors.green}.node(changes, fieldIndent, "")
		r.trimEnd(start)
		return nil
	})
	return text, true, err
}

// minionRuns returns the runs that a step of an orchestration started.
func (r *run) minionRuns(minions *value.Dict) (text string, changed bool, err error) {
	var out strings.Builder
	for id, returned := range minions.All() {
		text, err := r.capture(func() error {
			changedHere, err := r.host(id, returned, 1)
			changed = changed || changedHere
			return err
		})
		if err != nil {
			return "", false, err
		}
		for line := range lines(text) {
			out.WriteString("\n" + spaces(fieldIndent) + line)
		}
		value.CheckText(out.Len())
	}
	return out.String(), changed, nil
}

func (r *run) showsTimes(one state) bool {
	return r.StateOutputProfile && one.Has("start_time")
}

func (r *run) warnings(one state) string {
	return strings.Join(r.showEach(value.OneOrMany(one.At("warnings"))), "\n")
}

func (r *run) full(one state, color, changes string) {
	field := func(label, text string) {
		r.write("    ", color, label, text, r.colors.end, "\n")
	}
	r.line(color, rule)
	field("      ID: ", r.safe(one.id))
	field("Function: ", r.safe(one.module+"."+one.function))
	if one.name != one.id {
		field("    Name: ", r.safe(one.name))
	}
	field("  Result: ", r.show(one.At("result")))
	field(" Comment: ", r.comment(one))
	if r.showsTimes(one) {
		field(" Started: ", r.show(one.At("start_time")))
		if duration, ok := one.Get("duration"); ok && duration != "" {
			field("Duration: ", r.show(duration)+" ms")
		} else {
			field("Duration: ", "")
		}
	}
	r.line(color, "     Changes:   ", changes)
	if one.Has("warnings") {
		r.warned++
		text := strings.Join(textwrap.Wrap(r.warnings(one), warningWidth), "\n"+spaces(fieldIndent))
		r.write("   ", r.colors.lightRed, " Warnings: ", strings.TrimLeft(text, " "), r.colors.end, "\n")
	}
}

func (r *run) comment(one state) string {
	text := r.safe(strings.TrimFunc(value.Str(one.At("comment")), isSpace))
	parts := []string{strings.ReplaceAll(text, "\n", "\n"+spaces(fieldIndent))}
	data, hasData := one.Get("data")
	if dict, ok := data.(*value.Dict); ok {
		for key, item := range dict.All() {
			parts = append(parts, "\n\t\t", r.show(key), ": ", r.show(item))
		}
	} else if items, ok := value.Items(data); ok {
		for _, item := range items {
			parts = append(parts, " ", r.show(item))
		}
	} else if hasData {
		parts = append(parts, " ", r.show(data))
	}
	return strings.Join(parts, "")
}
