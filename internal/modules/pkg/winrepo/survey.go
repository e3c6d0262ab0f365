package winrepo

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
)

// survey is what is installed, with all that is needed to tell which package each product is.
type survey struct {
	catalog  *Catalog
	records  []record
	products []product
}

// claim says that a product is a version of a package.
type claim struct{ name, version string }

type holdingsKey struct{}

func (r *Repo) survey(ctx context.Context) (survey, error) {
	found, err := call.Observed(r.env, holdingsKey{}, func() (found survey, err error) {
		if found.products, err = r.machine.products(); err == nil {
			found.records, err = r.recall()
		}
		return found, err
	})
	if err == nil {
		found.catalog, err = r.Catalog(ctx)
	}
	return found, err
}

// surveyAfresh does not trust what the job has seen.
func (r *Repo) surveyAfresh(ctx context.Context) (survey, error) {
	r.env.Changed()
	return r.survey(ctx)
}

// claims returns the packages that a product is: those that were seen to register it, and the one that defines it.
func (s survey) claims(installed product) []claim {
	var claims []claim
	add := func(name, version string) {
		if !slices.ContainsFunc(claims, func(made claim) bool { return made.name == name }) {
			if version == Latest && installed.version != noVersion {
				version = installed.version
			}
			claims = append(claims, claim{name, version})
		}
	}
	for _, known := range s.records {
		if known.isOf(installed) {
			add(known.Package, known.Version)
		}
	}
	if len(claims) == 0 {
		for _, known := range s.records {
			if known.mayHaveBecome(installed) && !slices.ContainsFunc(s.products, known.isOf) {
				add(known.Package, installed.version)
			}
		}
	}
	namesakes := s.catalog.byFullName[installed.name]
	if installed.hidden || slices.ContainsFunc(claims, func(made claim) bool { return slices.Contains(namesakes, made.name) }) {
		return claims
	}
	if defined, ok := s.catalog.definerOf(installed); ok {
		add(defined.name, defined.version)
	}
	return claims
}

// definerOf finds a product's package by its full_name, by a product code that is an uninstaller, or by its own name.
func (c *Catalog) definerOf(installed product) (found claim, ok bool) {
	for _, name := range c.byFullName[installed.name] {
		found, ok = claim{name, installed.version}, true
		for _, each := range slices.Backward(c.definitions[name]) {
			if each.FullName == installed.name && (installed.version == noVersion || Compare(each.version, installed.version) == 0) {
				return claim{name, each.version}, true
			}
		}
	}
	if !ok {
		// Small updates of an MSI keep its code, so only the product knows its version.
		found, ok = c.byCode[strings.ToUpper(installed.id)]
		found.version = installed.version
	}
	if !ok && c.Packages.Has(installed.name) {
		return claim{installed.name, installed.version}, true
	}
	return found, ok
}

// versionAs returns the version of a package that a product is, or "".
func (s survey) versionAs(name string, installed product) string {
	for _, made := range s.claims(installed) {
		if made.name == name {
			return made.version
		}
	}
	return ""
}

// productsOf returns those that are a version of a package or, for "", any version.
func (s survey) productsOf(name, version string) []product {
	return slices.DeleteFunc(slices.Clone(s.products), func(installed product) bool {
		have := s.versionAs(name, installed)
		return have == "" || version != "" && Compare(have, version) != 0
	})
}

// Filter says which kinds of product to leave out of a list.
type Filter struct{ NoComponents, NoUpdates bool }

// versions lists each product under its package or, if it has none, its own name.
func (s survey) versions(filter Filter) map[string][]string {
	versions := make(map[string][]string, len(s.products))
	for _, installed := range s.products {
		if filter.NoComponents && installed.component || filter.NoUpdates && installed.update {
			continue
		}
		claims := s.claims(installed)
		if len(claims) == 0 && !installed.hidden {
			claims = []claim{{installed.name, installed.version}}
		}
		for _, made := range claims {
			if !slices.Contains(versions[made.name], made.version) {
				versions[made.name] = append(versions[made.name], made.version)
			}
		}
	}
	for _, list := range versions {
		slices.SortFunc(list, Compare)
	}
	return versions
}

// Installed returns the versions of all that is installed.
func (r *Repo) Installed(ctx context.Context, filter Filter) (map[string][]string, error) {
	found, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	return found.versions(filter), nil
}

// Watch notes what is installed now. The function that it returns gives those versions under
// the names that are known by then, so that a product does not seem to go because its name was learnt.
func (r *Repo) Watch(ctx context.Context) (func() (map[string][]string, error), error) {
	before, err := r.survey(ctx)
	return func() (map[string][]string, error) {
		after, err := r.survey(ctx)
		if err != nil {
			return nil, err
		}
		before.catalog, before.records = after.catalog, slices.Concat(r.superseded, after.records)
		return before.versions(Filter{}), nil
	}, err
}
