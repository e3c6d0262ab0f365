package syntax

import (
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/source"
)

type parser struct {
	file   *source.File
	tokens []token
	depth  int
}

// Parse returns the statements of a file whose line endings are normalized.
func Parse(file *source.File, options Options) (body []Node, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	p := parser{file: file, tokens: tokenize(file, options)}
	body, _ = p.statements(token{})
	return body, nil
}

func (p *parser) peek() token {
	return p.tokens[0]
}

func (p *parser) at() At {
	return At(p.tokens[0].offset)
}

func (p *parser) next() token {
	first := p.tokens[0]
	if first.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return first
}

// is reports whether the token is the given word or sign.
func (t token) is(text string) bool {
	return (t.kind == nameToken || t.kind == signToken) && t.text == text
}

func (t token) String() string {
	switch t.kind {
	case endOfFile:
		return "the end of the file"
	case printEnd, tagEnd:
		return "the end of the tag"
	}
	return strconv.Quote(t.text)
}

func (p *parser) sees(texts ...string) bool {
	return slices.ContainsFunc(texts, p.tokens[0].is)
}

// skip passes the given run of words or signs if all of it is there.
func (p *parser) skip(texts ...string) bool {
	for i, text := range texts {
		if !p.tokens[i].is(text) {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

func (p *parser) unexpected(wanted string) {
	fail(p.file, p.peek().offset, "expected %s, but found %s", wanted, p.peek())
}

func (p *parser) expect(text string) {
	if !p.skip(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) expectEnd(end kind) {
	if p.peek().kind != end {
		p.unexpected("the end of the tag")
	}
	p.next()
}

func (p *parser) name() string {
	if p.peek().kind != nameToken {
		p.unexpected("a name")
	}
	return p.next().text
}

// deepen notes one more level of the tree. The caller restores the depth.
func (p *parser) deepen() {
	p.depth++
	if p.depth > MaxNesting {
		fail(p.file, p.peek().offset, "tags or expressions nest more than %d levels deep", MaxNesting)
	}
}

func (p *parser) restoreDepth(depth int) {
	p.depth = depth
}

// separated reads items with commas between them, and perhaps after them, up to a closing sign.
func (p *parser) separated(closing string, item func()) {
	for !p.skip(closing) {
		item()
		if !p.skip(",") && !p.sees(closing) {
			p.unexpected(`"," or ` + strconv.Quote(closing))
		}
	}
}

// body finishes the opening tag, and reads statements up to one of the given tags, whose name it returns.
func (p *parser) body(opening token, ends ...string) ([]Node, string) {
	p.skip(":")
	p.expectEnd(tagEnd)
	return p.statements(opening, ends...)
}

func (p *parser) statements(opening token, ends ...string) (body []Node, end string) {
	defer p.restoreDepth(p.depth)
	p.deepen()
	for {
		switch first := p.next(); first.kind {
		case textToken:
			body = append(body, &Text{At(first.offset), first.text})
		case printStart:
			body = append(body, &Print{p.at(), p.tuple(p.expression)})
			p.expectEnd(printEnd)
		case tagStart:
			if p.sees(ends...) {
				return body, p.next().text
			}
			body = append(body, p.statement(opening, ends))
			p.expectEnd(tagEnd)
		default:
			if len(ends) > 0 {
				fail(p.file, opening.offset, "this %s has no %q", opening, ends[len(ends)-1])
			}
			return body, ""
		}
	}
}

func (p *parser) unknownTag(tag, opening token, ends []string) {
	if strings.HasPrefix(tag.text, "end") || tag.is("else") || tag.is("elif") {
		if len(ends) == 0 {
			fail(p.file, tag.offset, "unexpected %s: no tag is open", tag)
		}
		fail(p.file, tag.offset, "unexpected %s: the %s on line %d needs %q first",
			tag, opening, p.file.Locate(opening.offset).Line(), ends[len(ends)-1])
	}
	known := strings.Fields(`if for set do break continue macro call filter with autoescape block extends include import
		from print raw profile load_yaml load_json load_text import_yaml import_json import_text`)
	fail(p.file, tag.offset, "unknown tag %s%s", tag, source.Suggest(tag.text, append(known, ends...)))
}
