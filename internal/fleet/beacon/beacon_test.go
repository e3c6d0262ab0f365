package beacon

import (
	"strings"
	"testing"
	"time"

	"brine/internal/lang/source"
	"brine/internal/lang/yaml"
)

func parse(t *testing.T, text string) ([]*Beacon, error) {
	t.Helper()
	data, err := yaml.Load(text, &source.File{Name: "test", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return Parse(data)
}

func refuses(t *testing.T, faults map[string]string) {
	t.Helper()
	for written, want := range faults {
		if beacons, err := parse(t, written); len(beacons) > 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", written, err, want)
		}
	}
}

func TestNoOptionIsDropped(t *testing.T) {
	refuses(t, map[string]string{
		"service: [services: {a: {}}, onchangeonly: true]":  `unknown argument "onchangeonly"`,
		"service: [services: {a: [onchangeonly: true]}]":    "a must be a dict of options",
		"load: [averages: {1m: [0, 1]}, onchangeonli: yes]": `unknown argument "onchangeonli"`,
		"diskusage: ['/:90%']":                              "each item must be `name: value`",
	})
}

func TestServiceTellsOfChanges(t *testing.T) {
	// One look a second: R is running, and an event is shown under its look.
	const looks = "RRR.RR....RRRR"
	for written, want := range map[string]string{
		"":                   "RRR.RR....RRRR",
		"onchangeonly: true": "R  .R .   R   ",
		"onchangeonly: true, emitatstartup: false": "   .R .   R   ",
		"onchangeonly: true, delay: 2":             "  R     .   R ",
	} {
		beacons, err := parse(t, "service: [services: {a: {"+written+"}}]")
		if err != nil {
			t.Fatal(err)
		}
		got := []byte(looks)
		for second, look := range looks {
			if !beacons[0].sensor.(services)[0].note(look == 'R', time.Unix(int64(second), 0)) {
				got[second] = ' '
			}
		}
		if string(got) != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}
