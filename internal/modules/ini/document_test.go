package ini

import (
	"testing"

	"brine/internal/lang/value"
)

func FuzzRewritingKeepsTheOptions(f *testing.F) {
	for _, seed := range []string{"top=1\n[a]\n# c\nx = 1\n  more\n\n[b]\nflag\n", "[a]\r\n\tx = 1\r\n\ty=\r\n[a]\nx=2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once := parse(text, "=")
		wanted := value.DictOf("fresh section", value.DictOf("key", "value"))
		if _, err := once.update(wanted, false); err != nil {
			t.Fatal(err)
		}
		if changes, _ := parse(once.String(), "=").update(wanted, false); changes.Len() > 0 {
			t.Errorf("a second update of %q changes %s", once, value.Repr(changes))
		}
	})
}

func TestARepeatedHeadingStays(t *testing.T) {
	const peers = "[Peer]\nKey = a\n\n[Peer]\nKey = b\n"
	doc := parse("[Interface]\nPort = 1\n\n"+peers, "=")
	_, err := doc.update(value.DictOf("Interface", value.DictOf("Port", 2)), false)
	if got := doc.String(); got != "[Interface]\nPort = 2\n\n"+peers || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
