package pkg

import (
	"errors"
	"fmt"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/modules/pkg/manager"
)

// List is the argument `pkgs` or `sources`: names, each of which may be a dict that gives a version or an address.
type List struct {
	given bool
	items []listItem
}

type listItem struct{ name, detail string }

// Bind implements bind.Binder.
func (l *List) Bind(arg value.Value) (err error) {
	*l = List{given: arg != nil}
	if text, ok := arg.(string); ok {
		if arg, err = yaml.Load(text, &source.File{Name: "<argument>", Text: text}); err != nil {
			return fmt.Errorf("must be a list: %w", err)
		}
	}
	for _, item := range value.OneOrMany(arg) {
		entries := []value.Entry{{Key: item}}
		if dict, ok := item.(*value.Dict); ok {
			entries = dict.Entries()
		}
		for _, entry := range entries {
			var next listItem
			if next.name, err = bind.Text(entry.Key); err == nil && entry.Value != nil {
				next.detail, err = bind.Text(entry.Value)
			}
			if err != nil {
				return err
			}
			l.items = append(l.items, next)
		}
	}
	return nil
}

// wish is one package that a user named.
type wish struct {
	name       string
	constraint manager.Constraint
	// newest asks for the candidate.
	newest bool
	source string
}

// wishes returns the packages of `pkgs` or `sources`, or else the one of `name`.
func (s *system) wishes(name, version string, pkgs, sources List) ([]wish, error) {
	items := pkgs.items
	switch {
	case len(items) > 0 && len(sources.items) > 0:
		return nil, errors.New(`only one of "pkgs" and "sources" is permitted`)
	case len(sources.items) > 0:
		items = sources.items
	case !pkgs.given && name == "":
		return nil, errors.New(`one of "name", "pkgs" and "sources" is required`)
	case !pkgs.given:
		for part := range strings.SplitSeq(name, ",") {
			items = append(items, listItem{part, version})
		}
	}
	wishes := make([]wish, len(items))
	for i, item := range items {
		// A manager would take it for an option, or apt for a package to remove.
		if item.name == "" || strings.HasPrefix(item.name, "-") || strings.HasSuffix(item.name, "-") {
			return nil, fmt.Errorf("%q is not the name of a package", item.name)
		}
		wishes[i].name = s.inventory.Normalize(item.name)
		var err error
		switch {
		case len(sources.items) > 0 && item.detail == "":
			err = errors.New("a source must be written as NAME: ADDRESS")
		case len(sources.items) > 0:
			wishes[i].source = item.detail
		case item.detail == "latest":
			wishes[i].newest = true
		default:
			wishes[i].constraint, err = manager.ParseConstraint(item.detail)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", item.name, err)
		}
	}
	return wishes, nil
}

func namesOf(wishes []wish) []string {
	names := make([]string, len(wishes))
	for i, wanted := range wishes {
		names[i] = wanted.name
	}
	return names
}

func listed(wishes []wish) string {
	return strings.Join(namesOf(wishes), ", ")
}
