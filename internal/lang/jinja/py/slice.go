package py

import (
	"unicode/utf8"

	"brine/internal/lang/value"
)

func (r *Runtime) itemAt(owner Value, index int) (Value, bool) {
	if !IsSequence(owner) {
		return nil, false
	}
	length := r.lengthOf(owner)
	if index < 0 {
		index += length
	}
	if index < 0 || index >= length {
		return nil, false
	}
	switch owner := owner.(type) {
	case string, Markup:
		return r.Slice(owner, index, index+1, nil), true
	case value.Bytes:
		return int(owner[index]), true
	case *Range:
		return owner.start + index*owner.step, true
	}
	return Items(owner)[index], true
}

// IsSequence reports whether v has items by position.
func IsSequence(v Value) bool {
	switch v.(type) {
	case string, *value.List, value.Tuple, Markup, value.Bytes, *Range, *Group:
		return true
	}
	return false
}

// span is the positions that a slice picks.
type span struct {
	start, stop, step int
}

func newSpan(length int, start, stop, step Value) span {
	picked := span{start: 0, stop: length, step: 1}
	if step != nil {
		picked.step = NeedInt(step)
	}
	if picked.step == 0 {
		Fail("the step of a slice cannot be 0")
	}
	lowest := 0
	if picked.step < 0 {
		picked.start = length - 1
		picked.stop = -1
		lowest = -1
	}
	clamp := func(bound Value, fallback int) int {
		if bound == nil {
			return fallback
		}
		index := NeedInt(bound)
		if index < 0 {
			index += length
		}
		return min(max(index, lowest), length+lowest)
	}
	return span{clamp(start, picked.start), clamp(stop, picked.stop), picked.step}
}

func pick[T any](items []T, picked span) []T {
	result := make([]T, countSteps(picked.start, picked.stop, picked.step))
	for i := range result {
		result[i] = items[picked.start+i*picked.step]
	}
	return result
}

// Slice is owner[start:stop:step].
func (r *Runtime) Slice(owner, start, stop, step Value) Value {
	if !IsSequence(owner) {
		Defined(owner)
		Fail("cannot slice a value of type %s", value.TypeName(owner))
	}
	part := r.pickFrom(owner, newSpan(r.lengthOf(owner), start, stop, step))
	r.Charge(part)
	return part
}

func (r *Runtime) pickFrom(owner Value, picked span) Value {
	switch owner := owner.(type) {
	case *value.List:
		return value.NewList(pick(owner.Items, picked)...)
	case value.Bytes:
		return value.Bytes(pick([]byte(owner), picked))
	case *Range:
		return NewRange(owner.start+picked.start*owner.step, owner.start+picked.stop*owner.step, owner.step*picked.step)
	}
	text, isText := Text(owner)
	if !isText {
		return value.Tuple(pick(Items(owner), picked))
	}
	return SameKind(owner, r.measure(text).pick(picked))
}

func (r *Runtime) lengthOf(sequence Value) int {
	if text, ok := Text(sequence); ok {
		return r.measure(text).length
	}
	length, _ := Len(sequence)
	return length
}

// measuredText is a text whose characters can be found by position.
type measuredText struct {
	text   string
	length int
	// chars is nil until it is needed.
	chars []rune
}

// measure remembers the last text, which a loop over its positions would otherwise read whole at every turn.
func (r *Runtime) measure(text string) *measuredText {
	if r.measured.text != text {
		r.Charge(text)
		r.measured = measuredText{text: text, length: utf8.RuneCountInString(text)}
	}
	return &r.measured
}

func (m *measuredText) pick(picked span) string {
	if picked.step == 1 && m.length == len(m.text) {
		return m.text[picked.start:max(picked.start, picked.stop)]
	}
	if m.chars == nil {
		m.chars = []rune(m.text)
	}
	return string(pick(m.chars, picked))
}
