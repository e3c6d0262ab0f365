package winrepo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/modules/reg/winreg"
)

func catalogOf(t *testing.T, text string) *Catalog {
	data, err := yaml.Load(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	catalog := newCatalog()
	for _, entry := range data.(*value.Dict).Entries() {
		if _, err := catalog.add(entry); err != nil {
			t.Fatal(err)
		}
	}
	return catalog
}

func TestAnEmptyFullNameIsAFault(t *testing.T) {
	_, err := readDefinition(value.Entry{Key: "1.0", Value: value.DictOf("full_name", nil)})
	if err == nil || !strings.Contains(err.Error(), "full_name") {
		t.Errorf("got %v, want an error that names full_name", err)
	}
}

// productsOf reads "id,name,version" with a fourth field for `component`, `hidden` or `rewritten`, and semicolons between.
func productsOf(text string) (products []product) {
	for entry := range strings.FieldsFuncSeq(text, func(char rune) bool { return char == ';' }) {
		fields := strings.Split(strings.TrimSpace(entry)+",", ",")
		made := product{id: fields[0], name: fields[1], version: fields[2], component: fields[3] == "component", hidden: fields[3] == "hidden"}
		if fields[3] == "rewritten" {
			made.written = time.Unix(1, 0)
		}
		products = append(products, made)
	}
	return products
}

const someDefinitions = `
acme: {'1.0': {full_name: Acme Tool}, '2.0': {full_name: Acme Tool}}
runtime: {'14': {full_name: C Runtime}}
coded: {'3': {full_name: Coded, uninstaller: '{aaaaaaaa-1111-2222-3333-444444444444}'}}`

func TestWhichProductAnInstallerBrought(t *testing.T) {
	catalog := catalogOf(t, someDefinitions)
	by, _ := catalog.find("acme", "2.0")
	for name, one := range map[string]struct {
		before, after, msi, want string
		sure                     certainty
	}{
		"its own name":                {"", "r,Other,1; a,Acme Tool,2.0", "", "a", certain},
		"the MSI's code":              {"", "a,Acme Tool,2.0; M,Zeta,9", "m,,9", "M", certain},
		"a like name among others":    {"", "r,C Runtime,14; d,Acme Studio Manual,2.1; a,Acme Studio,2.1; z,Zeta,1", "", "a", likely},
		"a bundle and its part":       {"", "p,Acme Core,2.0,component; b,Acme Studio Complete,2.0", "", "b", likely},
		"a strange name":              {"", "z,Zeta,9; r,C Runtime,14", "", "z", possible},
		"only a hidden entry":         {"", "z,Zeta,9,hidden", "", "z", possible},
		"an upgrade in place":         {"a,Acme Tool,1.0", "a,Zeta,2.1", "", "a", certain},
		"one under another name":      {"a,Acme Studio,1.0", "a,Acme Studio,2.1", "", "a", likely},
		"a longer version, as before": {"a,Acme Tool,2.0.55", "a,Acme Tool,2.0.55", "", "a", certain},
		"there before, and rewritten": {"a,Acme Studio,2.0", "a,Acme Studio,2.0,rewritten", "", "a", likely},
		"there before, untouched":     {"a,Acme Studio,2.0", "a,Acme Studio,2.0", "", "", ruledOut},
		"an upgrade that did nothing": {"a,Acme Tool,1.0", "a,Acme Tool,1.0,rewritten", "", "", ruledOut},
		"an MSI's older self":         {"m,Zeta,8", "m,Zeta,8", "m,,9", "", ruledOut},
		"another's own update":        {"b,Browser,100", "b,Browser,101", "", "", ruledOut},
	} {
		try := attempt{name: "acme", definition: by, before: survey{catalog: catalog, products: productsOf(one.before)}}
		if one.msi != "" {
			try.msi = productsOf(one.msi)[0]
		}
		after := productsOf(one.after)
		for range 2 {
			if got, sure := try.identify(after); got.id != one.want || sure != one.sure {
				t.Errorf("%s: got %q at %d", name, got.id, sure)
			}
			slices.Reverse(after)
		}
	}
}

func TestProductsAreListedUnderTheirPackages(t *testing.T) {
	known := []record{{Package: "acme", Version: "2.0", ID: "z", RegisteredName: "Zeta", RegisteredVersion: "9"}}
	for products, want := range map[string]string{
		"z,Zeta,9; o,Other,1; h,Patch,1,hidden":           "map[Other:[1] acme:[2.0]]",
		"z,Zeta,9,hidden":                                 "map[acme:[2.0]]",
		"new,Zeta,10":                                     "map[acme:[10]]",
		"z,Zeta 10,10":                                    "map[acme:[10]]",
		"z,Zeta,9; beside,Zeta,3":                         "map[Zeta:[3] acme:[2.0]]",
		"a,Acme Tool,10.1; b,Acme Tool,1.0.0":             "map[acme:[1.0 10.1]]",
		"a,acme,5":                                        "map[acme:[5]]",
		"a,Acme Tool,Not Found":                           "map[acme:[2.0]]",
		"{AAAAAAAA-1111-2222-3333-444444444444},Unlike,3": "map[coded:[3]]",
	} {
		if got := fmt.Sprint(survey{catalogOf(t, someDefinitions), known, productsOf(products)}.versions(Filter{})); got != want {
			t.Errorf("%s gave %s", products, got)
		}
	}
}

func TestEntriesOfTheRegistry(t *testing.T) {
	const shown = "DisplayName: App, UninstallString: x"
	for entry, want := range map[string]product{
		shown + ", DisplayVersion: 7, SystemComponent: 1": {name: "App", version: "7", component: true},
		shown + ", ReleaseType: Hotfix":                   {name: "App", version: noVersion, update: true},
		shown + ", ParentKeyName: Office":                 {name: "App", version: noVersion, hidden: true},
		"DisplayName: KB123456, NoRemove: 1":              {name: "KB123456", version: noVersion, update: true},
		"DisplayName: KB12, DisplayVersion: ''":           {name: "KB12", version: noVersion, hidden: true},
	} {
		var listing winreg.Listing
		fields, _ := yaml.Load("{"+entry+"}", nil)
		for name, data := range fields.(*value.Dict).All() {
			kind := winreg.Text
			if _, ok := data.(int); ok {
				kind = winreg.DWord
			}
			stored, _ := winreg.NewValue(name.(string), kind, data)
			listing.Values = append(listing.Values, stored)
		}
		if got := readProduct("", listing); got != want {
			t.Errorf("%s gave %+v", entry, got)
		}
	}
	if got := packCode("{12345678-ABCD-EF01-2345-6789ABCDEF01}"); got != "87654321DCBA10FE32547698BADCFE10" {
		t.Errorf("got %s", got)
	}
}

func TestVersionsAreOrdered(t *testing.T) {
	ordered := []string{noVersion, "0.9", "1.1", "1.1a", "1.1b", "1.1.1", "1.02", "1.10", "19.00", "99999999999999999999999", Latest}
	for i, version := range ordered[1:] {
		if Compare(ordered[i], version) >= 0 {
			t.Errorf("%s is not before %s", ordered[i], version)
		}
	}
	version := rapid.StringMatching(`[012ab.é -]{0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := version.Draw(t, "a"), version.Draw(t, "b"), version.Draw(t, "c")
		if Compare(a, b) != -Compare(b, a) || Compare(a, a+".0") != 0 || Compare(a, b) <= 0 && Compare(b, c) <= 0 && Compare(a, c) > 0 {
			t.Fatal("that is no order")
		}
	})
}

func TestCommandLines(t *testing.T) {
	lookUp := func(name string) (string, bool) { return `C:\P F`, strings.EqualFold(name, "ProgramFiles") }
	for got, want := range map[string]string{
		newInvocation(true, "/I", `C:\a b.msi`, "ALLUSERS=1", "/qn\r\nKEY=\"x y\"\n", "").line: `"msiexec" /I "C:\a b.msi" ALLUSERS=1 /qn KEY="x y"`,
		newInvocation(`C:\missing.exe`, "/X", "{code}").line:                                   `"msiexec" /X "{code}"`,
		newInvocation(false, "/I", "setup.exe", "/S").line:                                     `"setup.exe" /S`,
		expand(`a%20b%programfiles%\%UNSET%\100%`, lookUp):                                     `a%20bC:\P F\%UNSET%\100%`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
