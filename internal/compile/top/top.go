// Package top reads top files, for states and pillar alike, and finds the SLS files that they give a machine.
package top

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Pick is one SLS, or glob of them, that a top file assigns.
type Pick struct {
	Saltenv, SLS  string
	IgnoreMissing bool
	// Position is that of the target that it stands under.
	Position source.Position
}

// rule is one target of a top file and what it assigns.
type rule struct {
	// saltenv is the environment that the rule is written under.
	saltenv string
	target  value.Value
	kind    string
	order   int
	picks   []Pick
	// nested rules, written under `subfilter`, apply only if this one does.
	nested   []rule
	position source.Position
}

// Reader reads the top files of one tree.
type Reader struct {
	Env  *call.Env
	Tree *call.Tree
	// File is the top file's path in each environment.
	File string
}

// read returns the rules of an environment's top file and of those that it includes. There may be no such file.
func (r Reader) read(ctx context.Context, home string) ([]rule, error) {
	path := strings.TrimPrefix(r.File, "salt://")
	file, err := r.Tree.Read(ctx, home, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return r.parse(ctx, render.Input{File: file, Path: path, Saltenv: home}, map[string]bool{path: true})
}

func (r Reader) parse(ctx context.Context, input render.Input, seen map[string]bool) ([]rule, error) {
	document, err := r.Env.Renderer.Data(ctx, r.Env.TemplateHost(ctx, r.Tree), input)
	if err != nil || !value.Truthy(document.Data) {
		return nil, err
	}
	sections, ok := document.Data.(*value.Dict)
	if !ok {
		return nil, input.File.Locate(0).Errorf("a top file %w", bind.Mismatch("a dict of environments", document.Data))
	}
	var rules, included []rule
	for _, section := range sections.Entries() {
		position := document.Locator.Locate(section.Offset)
		if section.Key == "include" {
			if included, err = r.include(ctx, input.Saltenv, section.Value, seen); err != nil {
				return nil, position.Wrap(err)
			}
			continue
		}
		parsed, err := parseTargets(section.Value, rule{saltenv: value.Str(section.Key), position: position}, document.Locator)
		if err != nil {
			return nil, err
		}
		rules = append(rules, parsed...)
	}
	return append(rules, included...), nil
}

func (r Reader) include(ctx context.Context, home string, patterns value.Value, seen map[string]bool) ([]rule, error) {
	var rules []rule
	for _, pattern := range value.OneOrMany(patterns) {
		names, err := Expand(ctx, r.Tree, home, value.Str(pattern))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, path, err := r.Tree.ReadSLS(ctx, home, name)
			// Trees include optional top files, which Salt passes over when they are absent.
			if errors.Is(err, fs.ErrNotExist) || seen[path] {
				continue
			}
			if err != nil {
				return nil, err
			}
			seen[path] = true
			more, err := r.parse(ctx, render.Input{File: file, Path: path, Saltenv: home}, seen)
			if err != nil {
				return nil, err
			}
			rules = append(rules, more...)
		}
	}
	return rules, nil
}

// Expand returns the SLS names that a glob matches. A plain name, or a glob that matches nothing, stands for itself.
func Expand(ctx context.Context, tree *call.Tree, saltenv, pattern string) ([]string, error) {
	if !glob.IsPattern(pattern) {
		return []string{pattern}, nil
	}
	names, err := tree.SLSNames(ctx, saltenv)
	if matched := glob.Filter(pattern, names); len(matched) > 0 || err != nil {
		return matched, err
	}
	return []string{pattern}, nil
}

// Missing is the error for an SLS that does not exist, with the nearest name that does.
func Missing(ctx context.Context, tree *call.Tree, saltenv, sls string) error {
	names, _ := tree.SLSNames(ctx, saltenv)
	return fmt.Errorf("No matching sls found for '%s' in env '%s'%s", sls, saltenv, source.Suggest(sls, names)) //nolint:staticcheck // Salt's words, which scripts look for.
}

func parseTargets(section value.Value, base rule, locator source.Locator) ([]rule, error) {
	targets, ok := section.(*value.Dict)
	if !ok && section != nil {
		return nil, base.position.Errorf("the environment %q %w", base.saltenv, bind.Mismatch("a dict of targets", section))
	}
	rules := make([]rule, targets.Len())
	for i, entry := range targets.Entries() {
		rules[i] = rule{saltenv: base.saltenv, target: entry.Key, position: locator.Locate(entry.Offset)}
		if err := rules[i].parseItems(value.OneOrMany(entry.Value), locator); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func (r *rule) parseItems(items []value.Value, locator source.Locator) error {
	ignoreMissing := false
	pick := func(saltenv string, sls value.Value) error {
		name, err := bind.Text(sls)
		if err != nil {
			return r.position.Errorf("each SLS under the target %q %w", r.target, err)
		}
		// Otherwise `match: grain` that was copied from a web page would be an SLS name, and the target would quietly match nothing.
		if strings.Contains(name, ":\u00a0") {
			return r.position.Errorf("%q, under the target %q, has a no-break space after its colon, which YAML takes as text", name, r.target)
		}
		r.picks = append(r.picks, Pick{Saltenv: saltenv, SLS: name, Position: r.position})
		return nil
	}
	var err error
	for _, item := range items {
		options, ok := item.(*value.Dict)
		if !ok && item != nil {
			err = errors.Join(err, pick(r.saltenv, item))
		}
		for key, option := range options.All() {
			switch key {
			case "match":
				r.kind = value.Str(option)
			case "order":
				number, _ := bind.Number(option)
				r.order = int(number)
			case "ignore_missing":
				ignoreMissing = value.Truthy(option)
			case "subfilter":
				nested, nestedErr := parseTargets(option, *r, locator)
				r.nested, err = append(r.nested, nested...), errors.Join(err, nestedErr)
			default:
				err = errors.Join(err, pick(value.Str(key), option))
			}
		}
	}
	for i := range r.picks {
		r.picks[i].IgnoreMissing = ignoreMissing
	}
	return err
}

// match returns the picks of the rules that apply to the machine, grouped by environment.
func (r Reader) match(ctx context.Context, rules []rule) ([]Pick, error) {
	var pillarErr error
	machine := target.Machine{ID: r.Env.ID, Grains: r.Env.Grains, Pillar: func() *value.Dict {
		pillar, err := r.Env.Pillar(ctx)
		pillarErr = cmp.Or(pillarErr, err)
		return pillar
	}}
	nodegroups, _ := r.Env.Config.Values.At("nodegroups").(*value.Dict)
	picks, err := matchRules(rules, machine, target.Options{Nodegroups: nodegroups})
	var envs []string
	for _, pick := range picks {
		if !slices.Contains(envs, pick.Saltenv) {
			envs = append(envs, pick.Saltenv)
		}
	}
	slices.SortStableFunc(picks, func(a, b Pick) int { return slices.Index(envs, a.Saltenv) - slices.Index(envs, b.Saltenv) })
	return picks, errors.Join(err, pillarErr)
}

func matchRules(rules []rule, machine target.Machine, options target.Options) ([]Pick, error) {
	var picks []Pick
	var problems []error
	for _, rule := range rules {
		matches, err := target.Compile(cmp.Or(rule.kind, "compound"), value.Str(rule.target), options)
		// One top file serves machines whose settings define different nodegroups.
		if errors.Is(err, target.ErrNoNodegroup) {
			continue
		}
		if err != nil {
			problems = append(problems, rule.position.Wrap(err))
		} else if matches(machine) {
			nested, err := matchRules(rule.nested, machine, options)
			picks = append(append(picks, rule.picks...), nested...)
			problems = append(problems, err)
		}
	}
	return picks, errors.Join(problems...)
}

// Resolve turns an include such as ".conf" or "..common", written in the SLS from, into a full name.
func Resolve(include, from string, isInit bool) (string, error) {
	name := strings.TrimLeft(include, ".")
	levels := len(include) - len(name)
	if levels == 0 {
		return include, nil
	}
	parts := strings.Split(strings.ReplaceAll(from, "/", "."), ".")
	if isInit {
		parts = append(parts, "init")
	}
	if levels > len(parts) {
		return "", fmt.Errorf("the include %q goes above the root of the tree", include)
	}
	return strings.TrimSuffix(strings.Join(append(parts[:len(parts)-levels], name), "."), "."), nil
}
