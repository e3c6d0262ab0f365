package job

import (
	"fmt"
	"strings"
	"testing"

	"brine/internal/lang/value"
)

func TestLongDataIsPackedWhole(t *testing.T) {
	machines := &value.Dict{}
	for i := range 1000 {
		machines.Set(fmt.Sprint("web", i), value.DictOf("stdout", strings.Repeat(fmt.Sprint("line ", i), 1500)))
	}
	returned := NewReturn(Result{Value: machines})
	if size := returned.Data.PlainSize(); size < 10<<20 || len(returned.Data) >= size {
		t.Errorf("%d bytes were packed into %d", size, len(returned.Data))
	}
	if !value.Equal(returned.Result().Value, machines) {
		t.Error("the data changed")
	}
}

func TestOutlineLeavesOneLevelPacked(t *testing.T) {
	data := value.DictOf("Result", value.DictOf("web1", value.DictOf("a", value.DictOf("b", 1)), "web2", true))
	outline := NewReturn(Result{Value: data}).Outline(2).Value.(*value.Dict)
	machines := outline.At("Result").(*value.Dict)
	if machines.IsStored() || !machines.At("web1").(*value.Dict).IsStored() || !value.Equal(outline, data) {
		t.Errorf("got %s", value.Repr(outline))
	}
}

func TestStoredResultShowsWhatCannotBeRead(t *testing.T) {
	dictAsKey := Packed{1, 0x81, 0x80, 0x01}
	result := Target{State: StateReturned, Return: Return{Retcode: 2, Data: dictAsKey}}.StoredResult()
	if result.Retcode != 2 || !strings.Contains(value.Str(result.Value), "cannot be read") {
		t.Errorf("got retcode %d and %s", result.Retcode, value.Str(result.Value))
	}
}
