package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: [\n":               "x.conf:",
		"a: 1\nsudo_user: app\n":     `x.conf:2:1: the setting "sudo_user" is not supported`,
		"grains_blacklist: [ipv6]\n": `x.conf:1:1: the setting "grains_blacklist" is not supported`,
		"- a\n":                      "x.conf:1:1: the file must be a dict",
		"include: minion.d/x.conf\n": "include each other",
	} {
		if _, err := Load(write(t, map[string]string{"minion.d/x.conf": text}), Minion, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSection(t *testing.T) {
	settings, err := Load(write(t, map[string]string{
		"minion":                  "\ufeffid: a\r\n\r\ntimeout: soon\r\n",
		"minion.d/_schedule.conf": "schedule: {__mine_interval: {minutes: 60}}\n",
	}), Minion, nil)
	if err != nil || settings.Text("id") != "a" {
		t.Fatal(settings, err)
	}
	_, err = Section[struct {
		Timeout int `salt:"timeout"`
	}](settings)
	if err == nil || !strings.Contains(err.Error(), `minion:3:1: the setting "timeout" must be a whole number`) {
		t.Error(err)
	}
}

func TestAddressWithoutValueIsNotTheDefault(t *testing.T) {
	t.Setenv("EMPTY", "")
	const profiles = "\nosenv: {driver: env}\nfiles: {driver: yaml, files: [/nonexistent/secrets.yaml]}\n"
	for _, address := range []string{"sdb://osenv/NOT_SET_ANYWHERE", "sdb://osenv/EMPTY", "sdb://files/a:b"} {
		dir := write(t, map[string]string{
			"minion": "master: [" + address + "]" + profiles,
			"master": "syndic_master: " + address + profiles,
		})
		for _, role := range []Role{Minion, Master, Syndic} {
			_, err := Load(dir, role, nil)
			if err == nil || !strings.Contains(err.Error(), ":1:1: ") || !strings.Contains(err.Error(), address+" has no value") {
				t.Errorf("%s, for a %s: got %v", address, role, err)
			}
		}
	}
}

func TestOperatorNeedsOnlyTheValuesThatItReads(t *testing.T) {
	settings, err := LoadForOperator(write(t, map[string]string{"master": "secret: sdb://osenv/NOT_SET_ANYWHERE\nosenv: {driver: env}\n"}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Section[struct {
		Timeout int `salt:"timeout"`
	}](settings); err != nil {
		t.Error(err)
	}
	if _, err := Section[struct {
		Secret string `salt:"secret"`
	}](settings); !errors.Is(err, errNoValue) {
		t.Errorf("got %v", err)
	}
}

func TestSyndicResolvesAddresses(t *testing.T) {
	t.Setenv("ABOVE", "top.example")
	t.Setenv("WHO", "middle")
	settings, err := Load(write(t, map[string]string{
		"master": "syndic_master: sdb://ours/ABOVE\nours: {driver: env}\nsecret: sdb://ours/NOT_SET_ANYWHERE\n",
		"minion": "id: sdb://theirs/WHO\ntheirs: {driver: env}\n",
	}), Syndic, nil)
	if err != nil || settings.Text("master") != "top.example" || settings.Text("id") != "middle" {
		t.Fatal(settings, err)
	}
}
