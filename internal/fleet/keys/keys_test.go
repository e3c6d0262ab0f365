package keys

import (
	"crypto/ed25519"
	"path/filepath"
	"slices"
	"testing"

	"brine/internal/store/sqlite"
	"brine/internal/store/storetest"
)

func TestOneMoveGivesAKeyOnlyOneID(t *testing.T) {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "master.db"))
	storetest.Must(t, err)
	defer store.Close()
	table, err := Load(t.Context(), store, Policy{AutoAccept: true})
	storetest.Must(t, err)
	rival, _, _ := ed25519.GenerateKey(nil)
	for _, id := range []string{"a", "b"} {
		holder, _, _ := ed25519.GenerateKey(nil)
		for _, public := range []ed25519.PublicKey{holder, rival} {
			_, err := table.Ask(t.Context(), Key{ID: id, Public: public}, func() bool { return false })
			storetest.Must(t, err)
		}
	}
	denied := slices.DeleteFunc(table.List(), func(key Key) bool { return key.Status != Denied })
	moved, err := table.Move(t.Context(), denied, Accepted)
	if err != nil || len(denied) != 2 || len(moved) != 1 || !table.Holds("a", rival) || table.Holds("b", rival) {
		t.Errorf("%d of %d denied keys were accepted: %v", len(moved), len(denied), err)
	}
}
