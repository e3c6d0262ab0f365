package output_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/ui/output"
)

func load(t testing.TB, text string) *value.Dict {
	t.Helper()
	loaded, err := json.Load(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loaded.(*value.Dict)
}

func render(t rapid.TB, name string, data value.Value, options output.Options) string {
	var text strings.Builder
	if err := output.Write(&text, name, data, options); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestMatchesSalt(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/recorded.txtar")
	if err != nil {
		t.Fatal(err)
	}
	inputs := load(t, string(archive.Files[0].Data))
	for _, file := range archive.Files[1:] {
		words := strings.SplitN(file.Name, " ", 3)
		settings := load(t, words[2])
		options, err := bind.Known[output.Options](settings)
		if err != nil {
			t.Fatal(err)
		}
		options.Color = settings.Has("color")
		got := strings.ReplaceAll(render(t, words[0], inputs.At(words[1]), options), "\x1b", "^[")
		if got != string(file.Data) {
			t.Errorf("%s: got\n%s\nwant\n%s", file.Name, got, file.Data)
		}
	}
}

func TestUnknownOutputter(t *testing.T) {
	if err := output.Write(io.Discard, "jsn", nil, output.Defaults()); err == nil || !strings.Contains(err.Error(), `"json"`) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessDataIsRefused(t *testing.T) {
	endless := value.NewList()
	endless.Append(endless)
	for _, name := range output.Names() {
		if output.Write(io.Discard, name, endless, output.Defaults()) == nil {
			t.Errorf("%s wrote it", name)
		}
	}
}

func TestStripColorsCanBeTurnedOff(t *testing.T) {
	options := output.Defaults()
	options.StripColors = false
	if got := render(t, "nested", "\x1b[1mbold", options); got != "\x1b[1mbold\n" {
		t.Errorf("got %q", got)
	}
}

func TestAMinionMayBeNamedData(t *testing.T) {
	data := load(t, `{"data": {"a_|-b_|-c_|-d": {"result": false, "changes": {}, "comment": "", "__run_num__": 0}}}`)
	if got := render(t, "highstate", data, output.Defaults()); !strings.Contains(got, "Summary for data\n") {
		t.Errorf("got %s", got)
	}
	data = value.DictOf("data", "Minion did not return.", "web1", data.At("data"))
	if got := render(t, "highstate", data, output.Defaults()); !strings.HasPrefix(got, "data:\n") || !strings.Contains(got, "Summary for web1\n") {
		t.Errorf("got %s", got)
	}
}

const hostile = "a\x1b]0;x\a\r\b\u009b\x9b"

// drawData mixes the words that outputters look for into values of any shape.
func drawData(t *rapid.T, depth int) value.Value {
	words := []any{hostile, "a_|-" + hostile + "_|-c_|-d", "result", "changes", "ret", "out", "highstate", "return", "data", "name", "state.sls",
		"comment", "warnings", "duration", "start_time", "minions", "", 1, 2.5, true, false, nil, value.Bytes(hostile), value.Tuple{}}
	word := rapid.SampledFrom(words)
	kind := rapid.IntRange(0, 4).Draw(t, "kind")
	if depth == 0 || kind == 0 {
		return word.Draw(t, "word")
	}
	dict := value.NewDict(0)
	if kind > 2 {
		dict = value.DictOf("result", word.Draw(t, "result"), "changes", drawData(t, depth-1), "__id__", hostile, "__sls__", "s")
	}
	for range rapid.IntRange(0, 3).Draw(t, "size") {
		dict.Set(word.Draw(t, "key"), drawData(t, depth-1))
	}
	switch kind {
	case 1:
		return value.NewList(append(dict.Keys(), dict)[rapid.IntRange(0, dict.Len()).Draw(t, "from"):]...)
	case 2:
		return dict
	}
	return value.DictOf(words[1], dict, "a_|-b_|-e_|-d", dict)
}

func TestAnyDataIsShownSafely(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data, options := value.DictOf(hostile, drawData(t, 3)), output.Defaults()
		options.StateOutput = rapid.SampledFrom([]string{"full", "terse", "mixed_id"}).Draw(t, "mode")
		options.StateCompressIDs = rapid.Bool().Draw(t, "compress")
		before := value.Repr(data)
		for _, name := range output.Names() {
			text := render(t, name, data, options)
			if name != "json" && strings.ContainsFunc(text, func(char rune) bool { return unicode.IsControl(char) && char != '\n' && char != '\t' }) {
				t.Fatalf("%s wrote a control character: %q", name, text)
			}
		}
		if value.Repr(data) != before {
			t.Fatal("the data changed")
		}
	})
}

func BenchmarkHighstate(b *testing.B) {
	result := load(
		b,
		`{"result": true, "comment": "Done", "changes": {"diff": "New file"}, "start_time": "10:00:00.1", "duration": 1.5, "__run_num__": 0}`,
	)
	for _, size := range [][2]int{{1, 10_000}, {5000, 20}} {
		run, fleet := value.NewDict(0), value.NewDict(0)
		for i := range size[1] {
			run.Set(fmt.Sprintf("file_|-id%d_|-/etc/name_|-managed", i), result)
		}
		for i := range size[0] {
			fleet.Set(fmt.Sprint("minion", i), run)
		}
		b.Run(fmt.Sprintf("%d machines %d states", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				if err := output.Write(io.Discard, "highstate", fleet, output.Defaults()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Output of several megabytes is written in parts, which must join up to what small pieces of it give.
func TestLongOutputIsWhole(t *testing.T) {
	run := value.DictOf(
		"cmd_|-a_|-a_|-run", value.DictOf("result", true, "comment", strings.Repeat("word ", 2000), "changes", &value.Dict{}, "__run_num__", 0),
	)
	for _, name := range []string{"highstate", "nested", "yaml", "json"} {
		machines, want := &value.Dict{}, ""
		for i := range 300 {
			id := fmt.Sprintf("web%03d", i)
			machines.Set(id, run.Clone())
			want += render(t, name, value.DictOf(id, run), output.Defaults())
		}
		if name == "json" {
			want = strings.ReplaceAll(want, "\n}\n{", ",")
		}
		if got := render(t, name, machines, output.Defaults()); got != want {
			t.Errorf("%s: got %d bytes that differ from the %d of one machine at a time", name, len(got), len(want))
		}
	}
}

// fleet returns a few megabytes of state runs, unpacked and as a command holds them.
func fleet() (unpacked, stored *value.Dict) {
	unpacked, stored = &value.Dict{}, &value.Dict{}
	for i := range 200 {
		state := value.DictOf("result", i%7 > 0, "comment", strings.Repeat("word", 3000), "changes", value.DictOf("pid", i), "__run_num__", 0)
		id, run := fmt.Sprint("web", i), value.DictOf("cmd_|-a_|-a_|-run", state)
		unpacked.Set(id, run)
		stored.Set(id, job.Target{State: job.StateReturned, Return: job.NewReturn(job.Result{Value: run})}.StoredResult().Value)
	}
	return unpacked, stored
}

func TestStoredReturnsLookTheSameAndStayStored(t *testing.T) {
	for _, name := range []string{"highstate", "nested", "yaml", "json", "txt", "raw", "pprint"} {
		unpacked, stored := fleet()
		if render(t, name, stored, output.Defaults()) != render(t, name, unpacked, output.Defaults()) {
			t.Errorf("%s: the texts differ", name)
		}
		for id, run := range stored.All() {
			if !run.(*value.Dict).IsStored() {
				t.Fatalf("%s left %s unpacked", name, id)
			}
		}
	}
}

func TestHighstateGivesWayToNestedForItsLastMachine(t *testing.T) {
	_, machines := fleet()
	machines.Set("last", value.DictOf("no state", value.DictOf("result", true)))
	if render(t, "highstate", machines, output.Defaults()) != render(t, "nested", machines, output.Defaults()) {
		t.Error("the texts differ")
	}
}

// failsOnce loses the first write only, so that a later success could hide it.
type failsOnce struct{ failed bool }

func (f *failsOnce) Write(text []byte) (int, error) {
	if !f.failed {
		f.failed = true
		return 0, io.ErrShortWrite
	}
	return len(text), nil
}

func TestALostPartIsAnError(t *testing.T) {
	_, machines := fleet()
	for _, name := range []string{"highstate", "nested", "yaml", "json", "txt"} {
		if err := output.Write(&failsOnce{}, name, machines, output.Defaults()); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
