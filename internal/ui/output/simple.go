package output

import (
	"io"
	"slices"

	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func (p *printer) json(data value.Value) (err error) {
	options := json.DumpOptions{Indent: new(4), SortKeys: p.Indent == "pretty", ReprObjects: true}
	if indent, ok := p.Indent.(int); ok && indent >= 0 {
		options.Indent = &indent
	} else if ok {
		options.Indent = nil
	}
	if options.SortKeys { // Keys that have no order are still worth showing.
		_, err = json.Stream(io.Discard, data, options)
		options.SortKeys = err == nil
	}
	p.out, err = json.Stream(p.to, data, options)
	return err
}

func (p *printer) yaml(data value.Value) (err error) {
	options := yaml.DumpOptions{Layout: yaml.Block}
	if options.Indent, _ = p.Indent.(int); options.Indent < 0 {
		options.Layout = yaml.Flow
	}
	p.out, err = yaml.Stream(p.to, data, options)
	return err
}

func (p *printer) raw(data value.Value) error {
	p.write(p.safe(value.Str(data)))
	return nil
}

func (p *printer) txt(data value.Value) error {
	dict, ok := data.(*value.Dict)
	if _, isText := data.(string); isText {
		return p.raw(data)
	} else if !ok {
		p.write(p.safe(pretty(data, 1)))
	}
	for key, item := range dict.All() {
		name := p.show(key)
		text, isText := asText(item)
		if !isText {
			p.write(name, ": ", p.show(item), "\n")
			continue
		}
		for line := range lines(text) {
			p.write(name, ": ", p.safe(line), "\n")
		}
	}
	return nil
}

// values is newline_values_only.
func (p *printer) values(data value.Value) error {
	dict, ok := data.(*value.Dict)
	if !ok {
		return errShape
	}
	for _, returned := range dict.All() {
		items, isList := value.Items(returned)
		if !isList {
			items = []value.Value{returned}
		}
		for _, item := range items {
			p.write(p.show(item), "\n")
		}
	}
	return nil
}

// keys lists minions' keys, or their fingerprints, by status.
func (p *printer) keys(data value.Value) error {
	colors := p.colors
	sections := map[string]struct{ title, titleColor, color string }{
		"local":            {"Local Keys:", colors.lightMagenta, colors.magenta},
		"minions":          {"Accepted Keys:", colors.lightGreen, colors.green},
		"minions_denied":   {"Denied Keys:", colors.lightMagenta, colors.magenta},
		"minions_pre":      {"Unaccepted Keys:", colors.lightRed, colors.red},
		"minions_rejected": {"Rejected Keys:", colors.lightBlue, colors.blue},
	}
	byStatus, ok := data.(*value.Dict)
	if !ok {
		return errShape
	}
	for _, status := range sorted(byStatus) {
		section, known := sections[value.Str(status.Key)]
		ids, isList := value.Items(status.Value)
		details, isDict := status.Value.(*value.Dict)
		if !known || !isList && !isDict {
			return errShape
		}
		p.line(section.titleColor, section.title)
		for _, id := range slices.Sorted(slices.Values(p.showEach(ids))) {
			p.line(section.color, id)
		}
		for _, key := range sorted(details) {
			p.line(section.color, p.show(key.Key), ":  ", p.show(key.Value))
		}
	}
	return nil
}

func (p *printer) showEach(items []value.Value) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = p.show(item)
	}
	return texts
}
