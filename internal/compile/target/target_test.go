package target

import (
	"strings"
	"testing"

	"brine/internal/lang/value"
)

var (
	options = Options{Nodegroups: value.DictOf("front", "web* or N@named", "named", value.NewList("a", "b"), "loop", "N@loop")}
	web1    = Machine{
		ID: "web1",
		Grains: func() *value.Dict {
			return value.DictOf("os", "Debian", "roles", value.NewList("web", value.DictOf("tier", "gold")), "url", "http://h:80",
				"ipv4", value.NewList("10.1.2.3"), "disks", value.DictOf("sda", value.DictOf("kind", "ssd")))
		},
		Pillar: func() *value.Dict { return value.DictOf("app", value.DictOf("port", 80)) },
	}
)

func TestCompound(t *testing.T) {
	for expression, want := range map[string]bool{
		"G@os:deb*": true, "G@roles:web": true, "G@roles:tier:gold": true, "G@roles:db": false, "G@url:http://h:80": true,
		"G@disks:sda": true, "G@disks:*:kind:ssd": true, "G@disks:sdb": false, "G@absent:*": false, "G|@os|Debian": true,
		`P@os:\Debian`: true, `P@os:\w+N$`: true, "I@app:port:80": true, "S@10.0.0.0/8": true, "S@10.1.2.4": false,
		"E@web": true, "E@eb": false, "L@a,web1": true, "N@front": true, "N@named": false,
		"db* or web* and G@os:Arch": false, "web* or db* and G@os:Arch": true, "web* not G@os:Debian": false, "not ( db* or L@x )": true,
	} {
		matches, err := Compile("compound", expression, options)
		if err != nil || matches(web1) != want {
			t.Errorf("%s: want %v, error %v", expression, want, err)
		}
	}
}

func TestBadTargetsAreErrors(t *testing.T) {
	for expression, want := range map[string]string{
		"web* and": "missing at the end", "( web*": "`)` is missing", "a b": "expected `and`", "G@os": "key:value", "S@nowhere": "not an IP",
		"N@loop": "contain each other", "N@frnt": `did you mean "front"`, "R@%cluster": "unknown type", "": "missing",
		strings.Repeat("( ", 1000): "nested",
	} {
		if _, err := Compile("compound", expression, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", expression, err, want)
		}
	}
}

func FuzzCompound(f *testing.F) {
	f.Add("( web* or N@front ) and not G@roles:tier:*")
	f.Fuzz(func(t *testing.T, expression string) {
		matches, err := Compile("compound", expression, options)
		opposite, oppositeErr := Compile("compound", "not ( "+expression+" )", options)
		if err == nil && oppositeErr == nil && matches(web1) == opposite(web1) {
			t.Error("a target and its negation agree")
		}
	})
}
