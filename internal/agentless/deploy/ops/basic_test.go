package ops

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const sampleText = "a\naa\naaa\nab\nba\nabab\nb\n\n*a\n^a\na^\na$b\na+\n+a\na?\n(a)\na|b\na{2}\n{1}\n[a]\n]\n-\na\\b\na b\nA_1\n* * * * * job\n*/5 * * * * job\n#Port 22"

func basicPatterns() []string {
	return []string{
		`a`, `^a`, `a$`, `^$`, `^^a`, `a^`, `a$b`, `*a`, `^*a`, `\(*a\)`, `b\|*a`, `\(^a\)`, `\(a$\)`, `a**`, `^a\+\?$`, `^a*\{2\}$`, `\+a`, `\(\?a\)`,
		`a+`, `a?`, `(a)`, `a|b`, `a{2}`, `^a\{2\}$`, `^a\{2,\}$`, `^a\{,2\}$`, `^a\{01,02\}$`, `^a\{0\}b`, `^\(ab\)\{2\}`, `^\(a\|b\)*$`,
		`[]]`, `[^]a]`, `[a\]`, `[\b]`, `[[]`, `[a-]`, `[[:upper:][:digit:]]`, `[[.-.]]`, `[[=a=]]b`, `\[a\]`, `a\\b`, `\.`,
		`\<b`, `a\>`, `\bb`, `a\Bb`, `a\sb`, `^\S*$`, `^\w\+$`, `\W`, "\\`a", `a\'`, `^.** * * * * job.*$`, `^.**/5 * * * * job`, `^#\?Port`,
	}
}

// grep returns the lines that GNU grep selects, and whether it takes the pattern.
func grep(t *testing.T, pattern, text string, ignoreCase bool) (selected []string, valid bool) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "grep", "-G"+flag(ignoreCase, "i"), "-e", pattern)
	command.Env, command.Stdin = append(os.Environ(), "LC_ALL=C"), strings.NewReader(text+"\n")
	output, err := command.Output()
	if command.ProcessState == nil {
		t.Fatal(err)
	}
	return lines(string(output)), command.ProcessState.ExitCode() < 2
}

func needGNUGrep(t testing.TB) {
	t.Helper()
	if version, _ := exec.CommandContext(t.Context(), "grep", "--version").Output(); strings.Contains(string(version), "(GNU grep)") {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatal("GNU grep is not installed")
	}
	t.Skip("GNU grep is not installed")
}

func compareWithGrep(t *testing.T, pattern, text string, ignoreCase bool) {
	t.Helper()
	compiled, err := compileBasic(pattern, ignoreCase)
	want, valid := grep(t, pattern, text, ignoreCase)
	var tooLarge *syntax.Error
	if !valid || errors.Is(err, errBackReference) || errors.As(err, &tooLarge) && tooLarge.Code == syntax.ErrInvalidRepeatSize {
		return
	}
	if err != nil {
		t.Fatalf("grep takes it, but: %v", err)
	}
	got := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !compiled.MatchString(line) })
	if !slices.Equal(got, want) {
		t.Fatalf("%s (as %s) selects %q, and grep selects %q", pattern, compiled, got, want)
	}
}

func TestBasicPatternsSelectWhatGrepDoes(t *testing.T) {
	needGNUGrep(t)
	for _, pattern := range basicPatterns() {
		if _, valid := grep(t, pattern, "", false); !valid {
			t.Errorf("grep refuses %s", pattern)
		}
		compareWithGrep(t, pattern, sampleText, false)
		compareWithGrep(t, pattern, sampleText, true)
	}
}

func TestBadBasicPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{`a\`, `[a`, `[]`, `[^]`, `\(a`, `a\)`, `a\{1`, `a\{\}`, `a\{x\}`, `a\{2,1\}`, `[[:none:]]`, `\(a\)\1`, `\(a\)\12`} {
		if compiled, err := compileBasic(pattern, false); err == nil {
			t.Errorf("%s was taken as %s", pattern, compiled)
		}
	}
}

func TestEscapedTextMatchesOnlyItself(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `.`, `\.`, `*`, `\*`, `[`, `\[`, `^`, `\^`, `$`, `\$`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[ -~é]{0,12}`).Draw(t, "text")
		compiled, err := compileBasic("^"+escape.Replace(text)+"$", false)
		if err != nil || !compiled.MatchString(text) || compiled.MatchString(text+"x") {
			t.Fatalf("%q became %v, %v", text, compiled, err)
		}
	})
}

func FuzzBasicPattern(f *testing.F) {
	needGNUGrep(f)
	// Left out: what is not printable ASCII, sed's \n and \t, \< and \>, which are both taken as \b, and what grep's
	// manual leaves unspecified: a repeated anchor, and `$` before a plain `)` or `|`. Long counts make grep slow.
	leftOut := regexp.MustCompile("[^ -~]|\\\\[nt<>]|\\\\[bB`'](\\*|\\\\[+?{])|\\$[)|]|\\d{3}")
	for _, pattern := range basicPatterns() {
		f.Add(pattern, "ab")
	}
	f.Fuzz(func(t *testing.T, pattern, line string) {
		if len(pattern) > 40 || leftOut.MatchString(pattern) || leftOut.MatchString(line) {
			_, _ = compileBasic(pattern, false) // It must still not panic.
			return
		}
		compareWithGrep(t, pattern, sampleText+"\n"+line, false)
	})
}
