package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"brine/internal/agentless/deploy/ops"
	"brine/internal/call"
	"brine/internal/lang/bind"
)

var update = flag.Bool("update", false, "write the reference manual")

const referenceFolder = "../../docs/reference"

// TestReference holds the reference manual to the declarations. `make reference` writes it.
func TestReference(t *testing.T) {
	pages := (&manual{t: t, comments: map[string]map[string]string{}}).pages(modules())
	existing, _ := filepath.Glob(referenceFolder + "/*.md")
	for _, path := range existing {
		if _, wanted := pages[filepath.Base(path)]; !wanted && (!*update || os.Remove(path) != nil) {
			t.Errorf("%s describes no module; run `make reference`", path)
		}
	}
	for name, text := range pages {
		path := filepath.Join(referenceFolder, name)
		if *update {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if have, _ := os.ReadFile(path); string(have) != text {
			t.Errorf("%s is stale; run `make reference`", path)
		}
	}
}

type manual struct {
	t *testing.T
	// comments holds, for each package, the doc comments of "", "Type" and "Type.Field".
	comments map[string]map[string]string
}

func (m *manual) pages(registry *call.Registry) map[string]string {
	pages := map[string]string{}
	states, functions := m.sections(registry.States), m.sections(registry.Functions)
	all := maps.Clone(states)
	maps.Copy(all, functions)
	var links []string
	for _, module := range slices.Sorted(maps.Keys(all)) {
		page := "# " + module + "\n"
		if states[module] != "" {
			page += "\n## States\n" + states[module]
		}
		if functions[module] != "" {
			page += "\n## Functions\n" + functions[module]
		}
		pages[module+".md"], links = page, append(links, fmt.Sprintf("[%s](%s.md)", module, module))
	}
	pages["pyinfra.md"] = "# pyinfra's operations and facts\n\n## Operations\n" + joinSorted(m.sections(ops.Operations())) +
		"\n## Facts\n" + joinSorted(m.sections(ops.Facts()))
	links = append(links, "[pyinfra's operations and facts](pyinfra.md)")
	pages["README.md"] = fmt.Sprintf(
		"# Reference\n\nBrine has %d states and %d execution functions. These pages are written from their declarations by\n"+
			"`make reference`; `sys.doc` and `sys.state_doc` show the same text. Every state also takes the\n"+
			"[global arguments](../states.md). [Modules](../modules.md) says which were tested against the real tool, and which against a fake.\n\n%s\n\n%s\n",
		len(registry.States),
		len(registry.Functions),
		m.coverage(registry.States),
		strings.Join(links, " ·\n"),
	)
	return pages
}

func joinSorted(sections map[string]string) string {
	var text strings.Builder
	for _, module := range slices.Sorted(maps.Keys(sections)) {
		text.WriteString(sections[module])
	}
	return text.String()
}

func (m *manual) coverage(states call.Catalog) string {
	text, err := os.ReadFile("testdata/common-states.txt")
	if err != nil {
		m.t.Fatal(err)
	}
	common := strings.Fields(string(text))
	missing := slices.DeleteFunc(slices.Clone(common), func(name string) bool { return states[name] != nil })
	covered := len(common) - len(missing)
	return fmt.Sprintf("In a static scan of 67 public state trees, %d state functions made up 99%% of all declarations. Brine has %d of\n"+
		"them (%d%%). It lacks `%s`.", len(common), covered, 100*covered/len(common), strings.Join(missing, "`, `"))
}

// sections returns each module's entries. Names that share a declaration share an entry.
func (m *manual) sections(catalog call.Catalog) map[string]string {
	sections, names := map[string]string{}, catalog.Names()
	for _, name := range names {
		module, _, _ := strings.Cut(name, ".")
		same := slices.DeleteFunc(slices.Clone(names), func(other string) bool {
			return catalog[other].Type != catalog[name].Type || !strings.HasPrefix(other, module+".")
		})
		if same[0] == name {
			sections[module] += "\n### " + strings.Join(same, ", ") + "\n\n" + m.entry(catalog[name])
		}
	}
	return sections
}

func (m *manual) entry(declaration *call.Declaration) string {
	summary := strings.TrimPrefix(m.comment(declaration.Type, ""), typeName(declaration.Type)+" ")
	if summary == "" {
		m.t.Errorf("%s has no doc comment", declaration.Type)
		return ""
	}
	if rest, ok := strings.CutPrefix(summary, "is "); ok {
		summary = "this is " + rest
	}
	text := strings.ToUpper(summary[:1]) + summary[1:] + "\n"
	spec := declaration.Spec()
	var lines, refused []string
	for _, param := range append(slices.Clone(spec.Params), spec.Rest, spec.Extra) {
		switch {
		case param == nil || param.Field.Type == reflect.TypeFor[bind.Ignored]():
		case param.Field.Type == reflect.TypeFor[bind.Unsupported]():
			refused = append(refused, param.Name)
		case param.Name != "" || m.comment(param.Owner, param.Field.Name) != "":
			lines = append(lines, m.argument(param))
		}
	}
	if len(lines) > 0 {
		text += "\n" + strings.Join(lines, "\n") + "\n"
	}
	if len(refused) > 0 {
		text += "\nNot supported: `" + strings.Join(refused, "`, `") + "`.\n"
	}
	return text
}

func (m *manual) argument(param *bind.Param) string {
	label := "Other arguments"
	if param.Name != "" {
		label = "`" + strings.Join(append([]string{param.Name}, param.Aliases...), "` or `") + "`"
	}
	switch {
	case param.Required:
		label += " (required)"
	case param.Default != "":
		label += " (default `" + param.Default + "`)"
	}
	comment := strings.Join(strings.Fields(m.comment(param.Owner, param.Field.Name)), " ")
	if rest, ok := strings.CutPrefix(comment, param.Field.Name); ok || comment == "" {
		return "- " + label + rest
	}
	return "- " + label + ": " + comment
}

func typeName(of reflect.Type) string {
	name, _, _ := strings.Cut(of.Name(), "[")
	return name
}

func (m *manual) comment(owner reflect.Type, field string) string {
	if m.comments[owner.PkgPath()] == nil {
		m.comments[owner.PkgPath()] = m.readComments(filepath.Join("../..", strings.TrimPrefix(owner.PkgPath(), "brine/")))
	}
	return strings.TrimSpace(m.comments[owner.PkgPath()][strings.TrimSuffix(typeName(owner)+"."+field, ".")])
}

func (m *manual) readComments(folder string) map[string]string {
	comments := map[string]string{}
	paths, _ := filepath.Glob(folder + "/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			m.t.Fatal(err)
		}
		var group, owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				group = node.Doc.Text()
			case *ast.TypeSpec:
				owner = node.Name.Name
				comments[owner] = node.Doc.Text()
				if node.Doc == nil {
					comments[owner] = group
				}
			case *ast.Field:
				for _, name := range node.Names {
					if node.Tag != nil {
						comments[owner+"."+name.Name] = node.Doc.Text()
					}
				}
			}
		}
	}
	return comments
}
