package disk

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

func TestAFileSystemIsNotOverwrittenWithoutForce(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	statetest.Need(t, machine.Env().Which("mkfs.ext2") != "", "mkfs.ext2")
	machine.Shell("truncate -s 8M image; mkfs.ext2 -q image; cp image before")
	if _, err := machine.Apply("blockdev.formatted", "{name: $T/image}"); err == nil || !strings.Contains(err.Error(), "ext2") {
		t.Errorf("the error is %v", err)
	}
	machine.Shell("cmp image before")
}

func TestUsageAgreesWithDF(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	result, err := machine.Env().Call(t.Context(), "disk.usage", nil, nil)
	got, _ := value.Traverse(result.Value, "/:1K-blocks", value.Delimiter)
	if want := machine.Shell(`df -kP / | awk 'NR == 2 { printf "%s", $2 }'`); got != want || err != nil {
		t.Errorf("got %v, %v, want %s", got, err, want)
	}
}
