// Package py is the part of Python that templates use: operators, attributes, methods and formatting.
//
// Its functions fail by panicking, which keeps an error check out of every step of every expression.
// An entry point defers Recover.
package py

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Value is any value that a template can hold.
type Value = value.Value

// The limits of one render.
const (
	// MaxText is the size in bytes of the output, and of any text in a template.
	MaxText = 64 << 20
	// MaxItems is the length of a list, tuple or dict.
	MaxItems = 2_000_000
	// MaxRange is the length of a range, as in Salt.
	MaxRange = 100_000
	// MaxIntBits is the size of an integer.
	MaxIntBits = 1 << 16
	// MaxSteps counts the passes of loops, calls and operations.
	MaxSteps = 50_000_000
	// MaxTime leaves out the time spent in execution functions and in reading files.
	MaxTime = 10 * time.Second
	// MaxMemory is how much a render may add to the heap.
	MaxMemory = 512 << 20
	// MaxDepth is how deeply macros, imports and generators may nest.
	MaxDepth = 500
)

// Work is measured in bytes handled. It has no limit of its own, but decides when the clock and the heap are looked at.
const (
	// WorkPerCheck is the work between two looks at the clock and the context.
	WorkPerCheck       = 128 * workPerStep
	workPerMemoryCheck = 16 << 20
	workPerStep        = 256
	workPerEntry       = 128
	workPerItem        = 16
	stepsPerHostCall   = 50
)

// Host does what a template cannot do alone.
type Host interface {
	// CallFunction runs an execution function. kwargs may be nil.
	CallFunction(ctx context.Context, name string, args []Value, kwargs *value.Dict) (Value, error)
	// LoadYAML parses text into data that the caller may change.
	LoadYAML(text string, at source.Locator) (Value, error)
}

// Runtime is the state that the operations of one render share.
type Runtime struct {
	Context context.Context
	Library *Library
	Host    Host
	// Lenient makes an undefined value empty rather than an error.
	Lenient bool

	steps                            int
	work, nextCheck, nextMemoryCheck int
	deadline                         time.Time
	firstHeap                        uint64
	depth                            int
	spareCalls                       *Call
	measured                         measuredText
}

// failure is the panic that carries an error to Recover.
type failure struct{ err error }

// Fail ends the render with an error. It takes %w.
func Fail(format string, args ...any) {
	panic(Errorf(format, args...))
}

// Errorf returns what Fail panics with, for a function that must end in a panic statement.
func Errorf(format string, args ...any) any {
	return failure{fmt.Errorf(format, args...)}
}

// Check ends the render if err is not nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must returns result, or ends the render if err is not nil.
func Must[T any](result T, err error) T {
	Check(err)
	return result
}

// Recover is deferred, and turns a failure or a passed limit into *err. Other panics go on.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.err
	case *value.LimitError:
		*err = cause
	default:
		panic(cause)
	}
}

// Step counts steps against the limits.
func (r *Runtime) Step(count int) {
	r.steps += count
	r.Work(count * workPerStep)
}

// Work notes that size bytes were handled, and now and then checks the limits and the context.
func (r *Runtime) Work(size int) {
	r.work += size
	if r.work >= r.nextCheck {
		r.checkLimits()
	}
}

func (r *Runtime) checkLimits() {
	if r.Context.Err() != nil {
		Check(context.Cause(r.Context))
	}
	r.nextCheck = r.work + WorkPerCheck
	switch {
	case r.steps > MaxSteps:
		Fail("the template takes more than %d steps; is a loop endless?", MaxSteps)
	case r.work < WorkPerCheck:
		// Most renders end before the clock is worth reading.
	case r.deadline.IsZero():
		r.deadline = time.Now().Add(MaxTime)
		r.nextMemoryCheck = workPerMemoryCheck
	case time.Until(r.deadline) < 0:
		Fail("the template computes for more than %v; is a loop endless?", MaxTime)
	case r.work > r.nextMemoryCheck:
		r.checkMemory()
	}
}

// checkMemory watches the heap that survives collection, since a template may rightly make much garbage.
func (r *Runtime) checkMemory() {
	r.nextMemoryCheck = r.work + workPerMemoryCheck
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := sample[0].Value.Uint64()
	if r.firstHeap == 0 {
		r.firstHeap = live
	}
	// Other jobs share the heap, so a render is blamed only if it has done the work to allocate so much.
	if live > r.firstHeap+MaxMemory && r.work > MaxMemory {
		Fail("the template uses more than %d MiB of memory", MaxMemory>>20)
	}
}

// Charge counts the work of reading or making v, and refuses one that is too large.
func (r *Runtime) Charge(v Value) {
	size := 0
	switch v := v.(type) {
	case string:
		size = CheckText(len(v))
	case Markup:
		size = CheckText(len(v))
	case value.Bytes:
		size = CheckText(len(v))
	case *value.List:
		size = CheckItems(len(v.Items)) * workPerItem
	case value.Tuple:
		size = CheckItems(len(v)) * workPerItem
	}
	r.steps++
	r.Work(workPerStep + size)
}

// CheckText returns size if text may be that long.
func CheckText(size int) int {
	if size > MaxText {
		Fail("the text is larger than %d MiB", MaxText>>20)
	}
	return size
}

// CheckItems returns count if a collection may be that long.
func CheckItems(count int) int {
	if count > MaxItems {
		Fail("the collection has more than %d items", MaxItems)
	}
	return count
}

// Enter notes one more level of recursion, which Leave ends.
func (r *Runtime) Enter() {
	r.Step(1)
	r.depth++
	if r.depth > MaxDepth {
		Fail("macros, imports or values nest more than %d levels deep; is a recursion endless?", MaxDepth)
	}
}

// Leave ends the level last entered.
func (r *Runtime) Leave() {
	r.depth--
}

// Repr is repr() for a value that an Object holds, and that may lead back to the Object.
func (r *Runtime) Repr(held Value) string {
	r.Enter()
	text := value.Repr(held)
	r.Leave()
	r.Charge(text)
	return text
}

// Outside runs work whose time does not count against the template.
func (r *Runtime) Outside(work func()) {
	r.Step(stepsPerHostCall)
	if r.deadline.IsZero() {
		work()
		return
	}
	start := time.Now()
	work()
	r.deadline = r.deadline.Add(time.Since(start))
}

// CallFunction runs an execution function on plain data.
func (r *Runtime) CallFunction(name string, args []Value, kwargs *value.Dict) (result Value) {
	var err error
	r.Outside(func() { result, err = r.Host.CallFunction(r.Context, name, args, kwargs) })
	if err != nil {
		Fail("%s: %w", name, err)
	}
	return result
}
