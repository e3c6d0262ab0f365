package value

// Words spares a parser the allocation that putting a string in a Value costs, for the many that recur.
type Words [256]Value

// Of returns text as a Value.
func (w *Words) Of(text string) Value {
	if text == "" {
		return ""
	}
	slot := &w[byte(len(text))*31+text[0]*7+text[len(text)/2]*3+text[len(text)-1]]
	if held, _ := (*slot).(string); held != text {
		*slot = text
	}
	return *slot
}
