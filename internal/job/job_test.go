package job

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
)

func TestVerdict(t *testing.T) {
	for _, test := range []struct {
		result Result
		raised error
		want   int
	}{
		{Result{Value: false}, nil, 0},
		{Result{Value: true}, errors.New("raised"), 1},
		{Result{Value: value.DictOf("result", false)}, nil, 1},
		{Result{Value: value.DictOf("result", true, "success", false)}, nil, 1},
		{Result{Value: value.DictOf("result", nil)}, nil, 0},
		{Result{Value: value.DictOf("result", false), Retcode: 7}, nil, 7},
	} {
		if got := Verdict(test.result, test.raised).Retcode; got != test.want {
			t.Errorf("%s, %v gave %d", value.Repr(test.result.Value), test.raised, got)
		}
	}
}

func TestOnlySuccessEverywhereExitsWithZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tally, want := Tally{}, ExitNoMatch
		for _, minion := range rapid.SliceOfDistinct(rapid.String(), rapid.ID).Draw(t, "minions") {
			target := Target{
				State:  State(rapid.SampledFrom([]int{0, 1, 2, 3, 4, 5, 5, 5, 5, 9}).Draw(t, "state")),
				Return: Return{Retcode: rapid.SampledFrom([]int{0, 0, 0, -9, 256}).Draw(t, "retcode")},
			}
			tally[minion] = target.Outcome()
			good := target.State == StateReturned && target.Return.Retcode == 0
			if good != target.Result().Succeeded() {
				t.Fatalf("%+v shows the retcode %d", target, target.Result().Retcode)
			}
			if !good {
				want = ExitFailed
			} else if want == ExitNoMatch {
				want = ExitSucceeded
			}
		}
		if got := tally.ExitStatus(); got != want {
			t.Fatalf("%v gave %d", tally, got)
		}
	})
}

func TestJIDs(t *testing.T) {
	moment := time.Date(2027, 3, 16, 19, 0, 5, 42000, time.FixedZone("", 3600))
	if got, err := TimeOf(JIDAt(moment)); JIDAt(moment) != "20270316180005000042" || err != nil || !got.Equal(moment) {
		t.Errorf("%s means %v, %v", JIDAt(moment), got, err)
	}
	for _, bad := range []string{"", "req", "../../../../../../..", "20271316180005000042", "2027031618000500004+"} {
		if _, err := TimeOf(bad); err == nil {
			t.Errorf("%q passed as a jid", bad)
		}
	}
}

func TestReturns(t *testing.T) {
	text := strings.Repeat("a line of output\n", 1000)
	if packed := NewReturn(Result{Value: text, Retcode: 3}); packed.Size > len(text)/10 || packed.Result() != (Result{Value: text, Retcode: 3}) {
		t.Errorf("a long text took %d bytes, or came back changed", packed.Size)
	}
	loop := value.NewList()
	loop.Append(loop)
	if result := NewReturn(Result{Value: loop}).Result(); result.Succeeded() || !strings.Contains(value.Str(result.Value), "cannot be sent") {
		t.Errorf("a result that cannot be packed gave %+v", result)
	}
	if _, err := (Packed{formatS2, 0xff, 0xff, 0xff, 0xff, 0x07}).Plain(); err == nil || !strings.Contains(err.Error(), "more than 500 MiB") {
		t.Errorf("data that claims to be 2 GiB gave %v", err)
	}
}
