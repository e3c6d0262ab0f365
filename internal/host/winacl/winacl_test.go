package winacl

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func rules(text string, deny bool) ([]Rule, error) {
	written, err := yaml.Load(text, nil)
	if err != nil {
		return nil, err
	}
	parsed, err := ParseRules(written, deny)
	for i := range parsed {
		parsed[i].SID = parsed[i].Name
	}
	return parsed, err
}

func TestPlan(t *testing.T) {
	grants, _ := rules("{BU: {perms: read_execute}, SY: {perms: [read_data, delete], applies_to: files_only}}", false)
	denials, _ := rules("{BG: {perms: write, applies_to: this_folder_only}}", true)
	wanted := Wanted{Owner: &Account{"BA", "BA"}, Inherits: new(false), Rules: append(grants, denials...), Reset: true}
	have := Descriptor{Inherits: true, Entries: []Entry{{Account{"WD", "WD"}, false, 0x1f01ff, 3}, {Account{"BU", "BU"}, false, 0x1200a9, 3}}}
	want, changes := wanted.Plan(have, true)
	if got := want.SDDL(); got != "O:BAD:P(D;;0x100116;;;BG)(A;OICI;0x1200a9;;;BU)(A;OIIO;0x10001;;;SY)" {
		t.Errorf("got %s", got)
	}
	if got := value.Repr(changes); got != "{'owner': 'BA', 'inheritance': False, 'remove_perms': {'WD': {'grant': {'permissions': 'full_control'}}}, "+
		"'grant_perms': {'SY': {'permissions': ['read_data', 'delete']}}, 'deny_perms': {'BG': {'permissions': 'write'}}}" {
		t.Errorf("got %s", got)
	}
}

func TestBadRules(t *testing.T) {
	for text, want := range map[string]string{
		"[Users]":                  "a dict of accounts",
		"{Users: read}":            "a dict that has `perms`",
		"{Users: {perms: modfy}}":  "modify",
		"{Users: {perms: [read]}}": "not an advanced permission",
		"{Users: {perms: read, applies_to: children}}": "applies_to",
	} {
		if _, err := rules(text, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestASecondPlanIsEmpty(t *testing.T) {
	entry := rapid.Custom(func(t *rapid.T) Entry {
		sid := rapid.SampledFrom([]string{"BA", "BU", "SY"}).Draw(t, "sid")
		return Entry{Account{sid, sid}, rapid.Bool().Draw(t, "deny"), rapid.Uint32Range(1, 3).Draw(t, "mask"), rapid.Uint8Max(3).Draw(t, "reach")}
	})
	rapid.Check(t, func(t *rapid.T) {
		wanted, isFolder := Wanted{Reset: rapid.Bool().Draw(t, "reset")}, rapid.Bool().Draw(t, "folder")
		for _, each := range rapid.SliceOfDistinct(entry, func(e Entry) string { return e.SID + e.kind() }).Draw(t, "rules") {
			wanted.Rules = append(wanted.Rules, Rule{Entry: each})
		}
		once, _ := wanted.Plan(Descriptor{Entries: rapid.SliceOf(entry).Draw(t, "have")}, isFolder)
		if _, changes := wanted.Plan(once, isFolder); changes.Len() > 0 {
			t.Fatalf("%s still needs %s", once.SDDL(), value.Repr(changes))
		}
	})
}
