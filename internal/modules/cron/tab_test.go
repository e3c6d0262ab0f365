package cron

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAJobThatWasSetReadsBackAsPresent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state := Present{
			Entry:    Entry{Name: rapid.StringMatching(`[a-z/][a-z =#%"\t]{0,12}`).Draw(t, "command")},
			Schedule: Schedule{Minute: rapid.SampledFrom([]string{"", "0", "*/5", "random", "5:20"}).Draw(t, "minute")},
			Notes: Notes{
				Commented: rapid.Bool().Draw(t, "commented"),
				Comment:   rapid.Ptr(rapid.StringMatching(`[a-z #\n]{0,9}`), true).Draw(t, "comment"),
			},
			Special: rapid.SampledFrom([]string{"", "@daily"}).Draw(t, "special"),
		}
		change := state.edit(rapid.StringMatching(`[a-z]{0,3}`).Draw(t, "identifier")).change
		table := parse("1 1 * * * mine\n")
		if outcome, err := change(table); outcome != added || err != nil {
			t.Fatalf("the first change gave %q, %v", outcome, err)
		}
		if outcome, err := change(parse(table.String())); outcome != present || err != nil {
			t.Fatalf("the second change gave %q, %v for\n%s", outcome, err, table)
		}
	})
}

func TestTextCannotSpillIntoAnotherLine(t *testing.T) {
	for _, state := range []Present{
		{Entry: Entry{Name: "a\n* * * * * b"}},
		{Entry: Entry{Name: "a"}, Schedule: Schedule{Minute: "1 2"}},
		{Entry: Entry{Name: "a"}, Special: "@daily b"},
		{Entry: Entry{Name: "a"}, Special: "daily"},
	} {
		if _, err := state.edit("").change(&tab{}); err == nil {
			t.Errorf("%+v was accepted", state)
		}
	}
}

func FuzzNoJobIsLost(f *testing.F) {
	f.Add("A = 1\n# note SALT_CRON_IDENTIFIER:x\n1\t2 * * * a  b\n#DISABLED#@daily c\n# last\n")
	f.Fuzz(func(t *testing.T, text string) {
		first := parse(managedMark + "\n" + text)
		if second := parse(first.String()); len(second.jobs) != len(first.jobs) {
			t.Fatalf("%d jobs became %d", len(first.jobs), len(second.jobs))
		}
	})
}
