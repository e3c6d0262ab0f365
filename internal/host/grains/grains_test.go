package grains

import (
	"testing"

	"brine/internal/config"
	"brine/internal/lang/value"
)

// A grain that its group does not name would be found by grains.items and missed by grains.get.
func TestEveryGrainCanBeReadAlone(t *testing.T) {
	set, err := New(config.New(t.TempDir(), config.Minion, value.DictOf("enable_fqdns_grains", false)), "box", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range set.Entries() {
		if got, ok := set.Get(value.Str(entry.Key)); !ok || !value.Equal(got, entry.Value) {
			t.Errorf("%s: got %v, %v", entry.Key, got, ok)
		}
	}
	if got, _ := set.Get("server_id"); got != 143652014 {
		t.Errorf("server_id is %v, and Salt's is 143652014", got)
	}
}
