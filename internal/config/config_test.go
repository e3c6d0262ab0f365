package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func load(t *testing.T, files map[string]string) (*Config, error) {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dir, Minion, nil)
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: [\n":               "x.conf:",
		"a: 1\nsudo_user: app\n":     `x.conf:2:1: the setting "sudo_user" is not supported`,
		"- a\n":                      "x.conf:1:1: the file must be a dict",
		"include: minion.d/x.conf\n": "include each other",
	} {
		if _, err := load(t, map[string]string{"minion.d/x.conf": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSection(t *testing.T) {
	settings, err := load(t, map[string]string{
		"minion":                  "\ufeffid: a\r\n\r\ntimeout: soon\r\n",
		"minion.d/_schedule.conf": "schedule: {__mine_interval: {minutes: 60}}\n",
	})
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
