package syntax

import (
	"slices"
	"strings"
)

func (p *parser) statement(opening token, ends []string) Node {
	tag := p.peek()
	at := p.at()
	switch p.name() {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "set":
		return p.setTag(tag)
	case "do":
		return &Do{at, p.tuple(p.expression)}
	case "break", "continue":
		return &Jump{at, tag.is("break")}
	case "macro":
		macro := &Macro{At: at, Name: p.variableName()}
		p.parameters(macro)
		macro.Body, _ = p.body(tag, "endmacro")
		return macro
	case "call":
		return p.callTag(tag)
	case "filter":
		capture := &Capture{At: at, Value: p.moreFilters(p.filter(&Name{at, CapturedName}))}
		capture.Body, _ = p.body(tag, "endfilter")
		return capture
	case "with":
		return p.withTag(tag)
	case "autoescape":
		node := &Autoescape{At: at, Enabled: p.expression()}
		node.Body, _ = p.body(tag, "endautoescape")
		return node
	case "block":
		return p.blockTag(tag)
	case "extends":
		return &Extends{at, p.expression()}
	case "include":
		return &Include{at, p.expression(), p.skip("ignore", "missing"), p.contextChoice(true)}
	case "import":
		return p.importTag(at)
	case "from":
		return p.fromTag(at)
	case "print":
		group := &Group{At: at}
		p.untilTagEnd(func() { group.Body = append(group.Body, &Print{p.at(), p.expression()}) })
		return group
	case "profile":
		p.expect("as")
		label := &Do{at, p.expression()}
		body, _ := p.body(tag, "endprofile")
		return &Group{at, append([]Node{label}, body...)}
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		load := &Filter{At: at, Of: &Name{at, CapturedName}, Name: tag.text}
		capture := &Capture{At: at, Target: p.target(false), Value: load, IsData: true}
		capture.Body, _ = p.body(tag, "endload")
		return capture
	case "import_yaml", "import_json", "import_text":
		node := p.importTag(at)
		target := &Name{at, node.Target}
		load := &Filter{At: at, Of: target, Name: strings.Replace(tag.text, "import", "load", 1)}
		return &Group{at, []Node{node, &Set{at, target, load}}}
	}
	p.unknownTag(tag, opening, ends)
	return nil
}

// untilTagEnd reads items with commas between them.
func (p *parser) untilTagEnd(item func()) {
	for first := true; p.peek().kind != tagEnd; first = false {
		if !first {
			p.expect(",")
		}
		item()
	}
}

func (p *parser) ifTag(tag token) Node {
	node := &If{At: At(tag.offset)}
	for {
		node.Tests = append(node.Tests, p.tuple(p.or))
		body, end := p.body(tag, "elif", "else", "endif")
		node.Bodies = append(node.Bodies, body)
		if end == "else" {
			node.Otherwise, _ = p.body(tag, "endif")
		}
		if end != "elif" {
			return node
		}
	}
}

func (p *parser) forTag(tag token) Node {
	node := &For{At: At(tag.offset), Target: p.target(false)}
	p.expect("in")
	node.Over = p.tuple(p.or)
	if p.skip("if") {
		node.Test = p.expression()
	}
	node.Recursive = p.skip("recursive")
	var end string
	node.Body, end = p.body(tag, "else", "endfor")
	if end == "else" {
		node.Otherwise, _ = p.body(tag, "endfor")
	}
	return node
}

func (p *parser) setTag(tag token) Node {
	at := At(tag.offset)
	target := p.target(true)
	if p.skip("=") {
		return &Set{at, target, p.tuple(p.expression)}
	}
	if p.sees("[") {
		fail(p.file, p.peek().offset, `"set" cannot assign to an item; use "do" with update() or append()`)
	}
	capture := &Capture{At: at, Target: target, Value: p.moreFilters(&Name{at, CapturedName})}
	capture.Body, _ = p.body(tag, "endset")
	return capture
}

// target reads what is assigned to.
func (p *parser) target(allowNamespace bool) Node {
	target := p.tuple(func() Node {
		node := p.primary()
		if _, isName := node.(*Name); isName && allowNamespace && p.skip(".") {
			return &Attr{At(node.Offset()), node, p.name()}
		}
		return node
	})
	p.checkTarget(target, allowNamespace)
	return target
}

func (p *parser) checkTarget(target Node, allowNamespace bool) {
	switch target := target.(type) {
	case *Name:
		return
	case *Attr:
		if allowNamespace {
			return
		}
	case *Tuple:
		for _, item := range target.Items {
			p.checkTarget(item, allowNamespace)
		}
		return
	}
	fail(p.file, target.Offset(), "cannot assign to this")
}

func (p *parser) variableName() string {
	if _, isConstant := constantNamed(p.peek().text); isConstant {
		p.unexpected("the name of a variable")
	}
	return p.name()
}

func (p *parser) parameters(macro *Macro) {
	p.expect("(")
	p.separated(")", func() {
		offset := p.peek().offset
		name := p.variableName()
		if slices.Contains(macro.Parameters, name) {
			fail(p.file, offset, "the parameter %q is named twice", name)
		}
		p.checkCount(len(macro.Parameters))
		var fallback Node
		if p.skip("=") {
			fallback = p.expression()
		} else if count := len(macro.Defaults); count > 0 && macro.Defaults[count-1] != nil {
			fail(p.file, offset, "the parameter %q needs a default, since the one before it has one", name)
		}
		macro.Parameters, macro.Defaults = append(macro.Parameters, name), append(macro.Defaults, fallback)
	})
}

// checkCount bounds the lists of names that are searched from end to end.
func (p *parser) checkCount(names int) {
	const maxNames = 1000
	if names >= maxNames {
		fail(p.file, p.peek().offset, "there are more than %d named arguments", maxNames)
	}
}

func (p *parser) callTag(tag token) Node {
	node := &CallBlock{At: At(tag.offset), Caller: &Macro{At: At(tag.offset), Name: "caller"}}
	if p.sees("(") {
		p.parameters(node.Caller)
	}
	var isCall bool
	node.Call, isCall = p.expression().(*Call)
	if !isCall {
		fail(p.file, tag.offset, `"call" must be followed by a call of a macro`)
	}
	node.Caller.Body, _ = p.body(tag, "endcall")
	return node
}

func (p *parser) withTag(tag token) Node {
	node := &With{At: At(tag.offset)}
	p.untilTagEnd(func() {
		node.Targets = append(node.Targets, p.target(false))
		p.expect("=")
		node.Values = append(node.Values, p.expression())
	})
	node.Body, _ = p.body(tag, "endwith")
	return node
}

func (p *parser) blockTag(tag token) Node {
	node := &Block{At: At(tag.offset), Name: p.name(), Scoped: p.skip("scoped"), Required: p.skip("required")}
	node.Body, _ = p.body(tag, "endblock")
	p.skip(node.Name)
	for _, part := range node.Body {
		if text, isText := part.(*Text); node.Required && (!isText || strings.TrimFunc(text.Text, IsSpace) != "") {
			fail(p.file, part.Offset(), "a required block may hold only comments and white space")
		}
	}
	return node
}

func (p *parser) contextChoice(fallback bool) bool {
	return p.skip("with", "context") || (!p.skip("without", "context") && fallback)
}

func (p *parser) importTag(at At) *Import {
	node := &Import{At: at, Template: p.expression()}
	p.expect("as")
	node.Target = p.variableName()
	node.WithContext = p.contextChoice(false)
	return node
}

func (p *parser) fromTag(at At) Node {
	node := &Import{At: at, Template: p.expression()}
	p.expect("import")
	for !p.sees("with", "without") || !p.tokens[1].is("context") {
		offset := p.peek().offset
		name := p.variableName()
		if strings.HasPrefix(name, "_") {
			fail(p.file, offset, "cannot import %q: a name that starts with an underscore is private", name)
		}
		alias := name
		if p.skip("as") {
			alias = p.variableName()
		}
		node.Names, node.Aliases = append(node.Names, name), append(node.Aliases, alias)
		if !p.skip(",") {
			break
		}
	}
	node.WithContext = p.contextChoice(false)
	return node
}
