package jinja

import (
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

// block is a compiled block. The variable `super` has its first slot.
type block struct {
	*function
	required bool
}

// blockVersion is a block as one template of a family defines it.
type blockVersion struct {
	*block
	source *Source
}

func (g *globals) addBlocks(from *Source) {
	if g.blocks == nil {
		g.blocks = map[string][]blockVersion{}
	}
	if g.assigned == nil {
		g.assigned = value.NewDict(0)
	}
	for name, code := range from.template.blocks {
		g.blocks[name] = append(g.blocks[name], blockVersion{code, from})
	}
}

func (c *compiler) extends(node *syntax.Extends) statement {
	if !c.scope.isTop {
		c.fail(node, `"extends" must be at the top level of a template`)
	}
	c.extended, c.template.inherits = true, true
	load := c.loader(node.Template)
	return func(f *frame) flow {
		parent := load(f)
		if f.parent != nil {
			py.Fail("a template can extend only one other")
		}
		f.parent = parent
		return onward
	}
}

// unlessExtended drops output that follows an extends tag.
func (c *compiler) unlessExtended(output statement) statement {
	if !c.extended || !c.scope.atRoot {
		return output
	}
	return func(f *frame) flow {
		if f.parent != nil {
			return onward
		}
		return output(f)
	}
}

func (c *compiler) block(node *syntax.Block) statement {
	if c.template.blocks[node.Name] != nil {
		c.fail(node, "the block %q is defined twice", node.Name)
	}
	if c.template.blocks == nil {
		c.template.blocks = map[string]*block{}
		c.template.inherits = true
	}
	around := c.scope
	code := &block{c.openFunction(nil, node.Body, "super").function, node.Required}
	c.template.blocks[node.Name] = code
	code.body = c.statements(node.Body)
	c.scope = around
	for _, loop := range around.candidates("loop") {
		loop.wanted = loop.wanted || node.Scoped
	}
	locals := c.locals()
	return func(f *frame) flow {
		f.at = node.Offset()
		seen := f.globals
		versions := f.globals.blocks[node.Name]
		if node.Required && len(versions) == 1 {
			py.Fail("no child template fills the required block %q", node.Name)
		}
		if node.Scoped {
			seen = seen.handOn(locals(f))
			seen.blocks = f.globals.blocks
		}
		f.renderBlock(versions, seen)
		return onward
	}
}

// renderBlock writes the first of versions, for which super() is the rest.
func (r *run) renderBlock(versions []blockVersion, seen *globals) {
	f := r.enter(versions[0].function, versions[0].source, seen, nil)
	f.slots[0] = r.blockValue(versions[1:], seen)
	versions[0].body(f)
	f.leave()
}

func (r *run) blockValue(versions []blockVersion, seen *globals) Value {
	if len(versions) == 0 {
		return r.Undefined("no parent template has this block")
	}
	return &blockReference{py.Opaque{Kind: "block"}, r, versions, seen}
}

// blockReference is `super` or `self.name`.
type blockReference struct {
	py.Opaque
	run      *run
	versions []blockVersion
	globals  *globals
}

func (b *blockReference) Call(*py.Call) Value {
	from := b.run.mark()
	b.run.renderBlock(b.versions, b.globals)
	return b.run.returned(from)
}

func (b *blockReference) Attr(name string) (Value, bool) {
	return b.run.blockValue(b.versions[1:], b.globals), name == "super"
}

// blockSet is `self`.
type blockSet struct {
	py.Opaque
	frame *frame
}

func (b *blockSet) Attr(name string) (Value, bool) {
	versions, ok := b.frame.globals.blocks[name]
	return b.frame.blockValue(versions, b.frame.globals), ok
}
