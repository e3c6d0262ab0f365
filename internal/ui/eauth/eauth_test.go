package eauth

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/config"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/store/storetest"
)

func load(t *testing.T, text string) (*Gate, error) {
	settings, err := yaml.Load(text, nil)
	storetest.Must(t, err)
	return Load(config.New(t.TempDir(), config.Master, settings.(*value.Dict)))
}

func checkFile(t *testing.T, options, line string) {
	path := filepath.Join(t.TempDir(), "users")
	storetest.Must(t, os.WriteFile(path, []byte("\ufeff"+strings.TrimSpace(line)+"\r\n\r\n"), 0o600))
	gate, err := load(t, "external_auth: {file: {^filename: "+path+", "+options+", '*': [test.ping]}}")
	storetest.Must(t, err)
	if _, err := gate.Login(t.Context(), "file", "ann", "secret"); err != nil {
		t.Errorf("%s: the right password gives %v", line, err)
	}
	for _, wrong := range [][2]string{{"ann", "Secret"}, {"ann", ""}, {"bob", "secret"}} {
		if _, err := gate.Login(t.Context(), "file", wrong[0], wrong[1]); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %q gives %v", line, wrong, err)
		}
	}
}

func TestHtpasswdForms(t *testing.T) {
	for _, form := range []string{"-m", "-B", "-s", "-2", "-5"} {
		line, err := exec.Command("htpasswd", "-nb", form, "ann", "secret").Output()
		if errors.Is(err, exec.ErrNotFound) {
			storetest.Lacking(t, "htpasswd")
		}
		storetest.Must(t, err)
		checkFile(t, "^filetype: htpasswd", string(line))
	}
}

func TestOtherFiles(t *testing.T) {
	checkFile(t, "^filetype: text", "ann:secret")
	checkFile(t, "^hashtype: md5, ^field_separator: '|', ^username_field: 2, ^password_field: 3", "7|ann|5ebe2294ecd0e0f08eab7690d2a6ee69")
	checkFile(t, "^filetype: htdigest, ^realm: ops", "ann:other:0\nann:ops:b310772a458c24fc1da418c034a04422")
}

func TestRulesOfAUser(t *testing.T) {
	const users = "sharedsecret: s\nexternal_auth: {sharedsecret: {ann: [own], 'a*': [glob], '*': [anyone]}}\n"
	for _, test := range []struct{ more, name, want string }{
		{"", "ann", "['own', 'glob']"},
		{"", "bob", "['anyone']"},
		{"permissive_acl: true", "ann", "['own', 'glob', 'anyone']"},
		{"", "root", "[]"},
		{"", "sudo_ann", "[]"},
		{"", "minion:web1", "[]"},
	} {
		gate, err := load(t, users+test.more)
		storetest.Must(t, err)
		user, err := gate.Login(t.Context(), "sharedsecret", test.name, "s")
		if got := value.Str(value.ListOf(user.Rules)); got != test.want || (err != nil) != (got == "[]") {
			t.Errorf("%s has %s (%v), want %s", test.name, got, err, test.want)
		}
	}
}

func TestSettingsThatCannotBeHonouredAreNamed(t *testing.T) {
	for text, named := range map[string]string{
		"external_auth: {pam: {ann: [x]}}":                          "pam",
		"external_auth: {sharedsecret: {ann: [x]}}":                 "sharedsecret is empty",
		"external_auth: {file: {ann: [x]}}":                         "filename",
		"external_auth: {ldap: {ann: [x]}}\nauth.ldap.binddn: cn=a": "{{ username }}",
		"eauth_acl_module: django":                                  "eauth_acl_module",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s gives %v, want it to name %s", text, err, named)
		}
	}
}
