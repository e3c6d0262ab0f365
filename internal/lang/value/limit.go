package value

import "fmt"

const (
	// MaxDepth is how deeply lists and dicts may nest.
	MaxDepth = 500
	// MaxItems is how many items one value may hold, counting a shared part each time it appears.
	MaxItems = 20_000_000
	// MaxText is the size in bytes of the largest text that is made from a value or a template.
	MaxText = 256 << 20
)

// LimitError says that a value is past a limit. A list that contains itself always is.
type LimitError struct {
	Limit string
}

func (e *LimitError) Error() string {
	return "the value " + e.Limit
}

// Walk bounds one recursive pass over a value. Past a limit it panics with a *LimitError,
// which spares every comparison an error result; entry points defer Recover.
type Walk struct {
	depth int
	items int
}

// Enter notes the start of a collection of size items.
func (w *Walk) Enter(size int) {
	w.depth++
	w.items += size
	if w.depth > MaxDepth {
		panic(&LimitError{fmt.Sprintf("contains itself, or nests more than %d levels deep", MaxDepth)})
	}
	if w.items > MaxItems {
		panic(&LimitError{fmt.Sprintf("holds more than %d items", MaxItems)})
	}
}

// Leave notes the end of the collection last entered.
func (w *Walk) Leave() {
	w.depth--
}

// Apart runs visit, a pass over a Stored dict, with limits of its own: many machines' returns are not one value.
func (w *Walk) Apart(visit func()) {
	around := *w
	*w = Walk{}
	visit()
	*w = around
}

// CheckLimits panics with a *LimitError if v is past a limit, so that what follows can recurse without a guard of its own.
func CheckLimits(v Value, walk *Walk) {
	items, _ := Items(v)
	dict, _ := v.(*Dict)
	if dict.IsStored() {
		return
	}
	if size := len(items) + dict.Len(); size > 0 {
		walk.Enter(size)
		for _, item := range items {
			CheckLimits(item, walk)
		}
		for _, entry := range dict.Entries() {
			CheckLimits(entry.Value, walk)
		}
		walk.Leave()
	}
}

// CheckText panics with a *LimitError if size is more than MaxText.
func CheckText(size int) {
	if size > MaxText {
		panic(&LimitError{fmt.Sprintf("is more than %d MiB of text", MaxText>>20)})
	}
}

// Recover turns a *LimitError panic into *err, when deferred. Other panics go on.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *LimitError:
		*err = cause
	default:
		panic(cause)
	}
}
