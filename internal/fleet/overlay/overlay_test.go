package overlay

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"brine/internal/config"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func read(t *testing.T, text string) *value.Dict {
	t.Helper()
	data, err := yaml.Load(text, &source.File{Name: "test", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	dict, _ := data.(*value.Dict)
	return dict
}

func settingsOf(t *testing.T, text string) *config.Config {
	t.Helper()
	written := read(t, text)
	written.Set("root_dir", t.TempDir())
	return config.New("", config.Minion, written)
}

func change(t *testing.T, file File, edit func(Changes)) Changes {
	t.Helper()
	if err := file.Change(t.Context(), edit); err != nil {
		t.Error(err)
	}
	changes, err := file.Read()
	if err != nil {
		t.Error(err)
	}
	return changes
}

func TestChangesLieOverTheSettingsAndThePillar(t *testing.T) {
	const written = "things: {both: {from: settings}, hidden: {}, listed: [enabled: true, size: 1], plain: [size: 2]}"
	settings := settingsOf(t, written)
	pillar := read(t, "things: {both: {from: pillar}, own: {from: pillar}}")
	changes := change(t, FileNamed(settings, "things"), func(changes Changes) {
		changes.Remove(settings, "things", "hidden")
		for _, name := range []string{"both", "listed", "plain", "added", "missing", Enabled} {
			changes.Switches.Set(name, false)
		}
		changes.Set("added", read(t, "from: function"))
	})
	want := read(t, `
both: {from: settings, enabled: false}
own: {from: pillar}
listed: [enabled: false, size: 1]
plain: [size: 2, enabled: false]
added: {from: function}
enabled: false`)
	if got := changes.Over(settings, "things", pillar); !value.Equal(got, want) {
		t.Errorf("got %s, want %s", value.Str(got), value.Str(want))
	}
	if got := settings.Values.At("things"); !value.Equal(got, read(t, written).At("things")) {
		t.Errorf("the settings became %s", value.Str(got))
	}
}

func TestChangesMadeAtOnceAreAllKept(t *testing.T) {
	const writers = 8
	file := FileNamed(settingsOf(t, "id: m"), "things")
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() { change(t, file, func(changes Changes) { changes.Set(strconv.Itoa(i), true) }) })
	}
	group.Wait()
	if changes, err := file.Read(); err != nil || changes.Entries.Len() != writers {
		t.Errorf("got %s, %v", value.Str(changes.Entries), err)
	}
}

func TestAFileThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	for name, packed := range map[string]string{"damaged": "\x01\x83", "later": "\x01\x81\xa6format\x02"} {
		file := FileNamed(settingsOf(t, "id: m"), name)
		change(t, file, func(Changes) {})
		if err := os.WriteFile(file.path, []byte(packed), 0o600); err != nil {
			t.Fatal(err)
		}
		err := file.Change(t.Context(), func(changes Changes) { changes.Set("new", true) })
		if err == nil || !strings.Contains(err.Error(), file.path) {
			t.Errorf("%s: got %v", name, err)
		}
		if after, _ := os.ReadFile(file.path); string(after) != packed {
			t.Errorf("%s: the file became %q", name, after)
		}
	}
}
