package winrepo

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// certainty is how sure it is that a product is the one that an installer was run for.
type certainty int

const (
	// ruledOut is a product that the installer did not touch, or that is something else.
	ruledOut certainty = iota
	// possible is a new product with nothing else to show for it, such as a prerequisite.
	possible
	// likely is one whose name or version resembles the definition's.
	likely
	// certain is one with the installer's product code, or with the package's name.
	certain
)

// attempt is one run of an installer.
type attempt struct {
	name       string
	definition definition
	// msi is what the installer says of itself. It is empty unless that is an MSI.
	msi    product
	before survey
}

// isDone reports whether a product is the very one that the MSI holds.
func (a attempt) isDone(installed product) bool {
	return a.msi.id != "" && strings.EqualFold(installed.id, a.msi.id) && Compare(installed.version, a.msi.version) == 0
}

// hasVersion allows the registry more parts than the definition has, as in 2.0.1234 for 2.0.
func (a attempt) hasVersion(installed product) bool {
	return Compare(installed.version, a.definition.version) == 0 || strings.HasPrefix(installed.version, a.definition.version+".")
}

// likeness counts the words that a product's name shares with the package's, and a matching version as one more.
func (a attempt) likeness(installed product) int {
	ours, count := words(a.name+" "+a.definition.FullName), 0
	for _, word := range words(installed.name) {
		if slices.Contains(ours, word) {
			count++
		}
	}
	if a.hasVersion(installed) {
		count++
	}
	return count
}

// words leaves out numbers, and what any product might say of itself.
func words(name string) []string {
	all := strings.FieldsFunc(strings.ToLower(name), func(char rune) bool { return !unicode.IsLetter(char) })
	return slices.DeleteFunc(all, func(word string) bool {
		return len(word) < 3 || slices.Contains([]string{"bit", "for", "the", "version", "edition", "update", "windows", "microsoft"}, word)
	})
}

func (a attempt) judge(installed product) certainty {
	ownVersion := a.before.versionAs(a.name, installed)
	isOwn := ownVersion != "" || installed.name == a.definition.FullName
	at := slices.IndexFunc(a.before.products, installed.is)
	resembles := a.likeness(installed) > 0
	switch {
	case a.isDone(installed):
		return certain
	case at >= 0:
		return a.judgeUnchanged(installed, ownVersion, installed.written.After(a.before.products[at].written))
	case isOwn || slices.ContainsFunc(a.before.products, func(old product) bool { return old.id == installed.id && a.before.versionAs(a.name, old) != "" }):
		return certain
	case resembles && !installed.component && !installed.hidden && len(a.before.claims(installed)) == 0:
		return likely
	case resembles || !slices.ContainsFunc(a.before.products, func(old product) bool { return old.id == installed.id || old.name == installed.name }):
		return possible
	}
	// Something else updated itself meanwhile.
	return ruledOut
}

// judgeUnchanged is for a product that was there already, with the same name and version.
func (a attempt) judgeUnchanged(installed product, ownVersion string, rewritten bool) certainty {
	isLatest := a.definition.version == Latest
	switch {
	case ownVersion != "" && (Compare(ownVersion, a.definition.version) == 0 || a.hasVersion(installed)):
		return certain
	case ownVersion != "" && isLatest:
		// A child of the installer may be about to upgrade it.
		return possible
	case ownVersion != "":
		// The upgrade did not take.
		return ruledOut
	case installed.name == a.definition.FullName && (isLatest || a.hasVersion(installed)):
		return likely
	case rewritten && a.likeness(installed) > 0 && (isLatest || a.hasVersion(installed)):
		return likely
	}
	return ruledOut
}

// identify picks, from all that is registered after the installer has run, the product that it was run for.
func (a attempt) identify(products []product) (best product, sure certainty) {
	for _, installed := range products {
		verdict := a.judge(installed)
		if verdict == ruledOut {
			continue
		}
		order := cmp.Or(
			cmp.Compare(verdict, sure),
			compareTruth(a.isDone(installed), a.isDone(best)),
			compareTruth(!slices.ContainsFunc(a.before.products, installed.is), !slices.ContainsFunc(a.before.products, best.is)),
			compareTruth(!installed.hidden && !installed.component, !best.hidden && !best.component),
			compareTruth(len(a.before.claims(installed)) == 0, len(a.before.claims(best)) == 0),
			cmp.Compare(a.likeness(installed), a.likeness(best)),
			// "Acme" before "Acme Documentation", and then the last to be written: prerequisites come first.
			compareTruth(verdict >= likely && len(installed.name) < len(best.name), verdict >= likely && len(best.name) < len(installed.name)),
			installed.written.Compare(best.written),
		)
		if order > 0 {
			best, sure = installed, verdict
		}
	}
	return best, sure
}

func compareTruth(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
