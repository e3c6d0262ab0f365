package repo

import (
	"brine/internal/host/linefile"
	"slices"
	"testing"
)

func FuzzRemovingASourceKeepsTheOthers(f *testing.F) {
	f.Add("# a\nTypes: deb deb-src\nURIs: file:/a\n# b\n file:/b\nSuites: one two\nComponents: main\n\nTypes: deb\nURIs: file:/c\nSuites: ./")
	f.Add("Types: deb\r\nURIs: file:/a\r\nSuites: one two\r\nSigned-By:\r\n -----BEGIN PGP\r\n .\r\n\r\nEnabled: no\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		const path = "a.sources"
		spelled := func(sources []aptSource) (lines []string) {
			for _, source := range sources {
				lines = append(lines, source.String())
			}
			return slices.Compact(slices.Sorted(slices.Values(lines)))
		}
		files := map[string][]string{path: linefile.Split(text)}
		before := parseStanzas(path, files[path])
		if len(before) == 0 || len(before) > 100 {
			return
		}
		first := before[0]
		pick := func(source aptSource) bool {
			return source.kind == first.kind && source.uri == first.uri && source.dist == first.dist
		}
		rewriteStanzas(files, nil, pick, func(stanza) stanza { return nil })
		if got, want := spelled(parseStanzas(path, files[path])), spelled(slices.DeleteFunc(before, pick)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
