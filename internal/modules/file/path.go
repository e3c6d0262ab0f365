package file

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"brine/internal/host/account"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Path is an argument that names a file. A leading ~ or ~USER stands for that home folder.
type Path string

// Bind implements bind.Binder.
func (p *Path) Bind(arg value.Value) error {
	// Templates ask about a path that may be unset.
	if arg == nil {
		*p = ""
		return nil
	}
	text, err := bind.Text(arg)
	*p = Path(text)
	if !strings.HasPrefix(text, "~") {
		return err
	}
	name, _, _ := strings.Cut(filepath.ToSlash(text[1:]), "/")
	home, _ := os.UserHomeDir()
	if name != "" || home == "" {
		user, _ := new(account.Directory).User(context.Background(), cmp.Or(name, strconv.Itoa(os.Geteuid())))
		home = user.Home
	}
	if home != "" {
		*p = Path(cmp.Or(strings.TrimSuffix(home, "/")+text[1+len(name):], "/"))
	}
	return nil
}

// Absolute returns the path, which a state must give in full.
func (p Path) Absolute() (string, error) {
	if !filepath.IsAbs(string(p)) {
		return "", fmt.Errorf("%q is not an absolute path", p)
	}
	return string(p), nil
}

// Setting is a text for which False, as templates often leave it, means none.
type Setting string

// Bind implements bind.Binder.
func (s *Setting) Bind(arg value.Value) error {
	*s = ""
	if arg == nil || arg == false {
		return nil
	}
	text, err := bind.Text(arg)
	*s = Setting(text)
	return err
}

// Texts is a text or a list of texts. False and "", which templates often leave, mean none.
type Texts []string

// Bind implements bind.Binder.
func (t *Texts) Bind(arg value.Value) error {
	*t = nil
	for _, item := range value.OneOrMany(arg) {
		text, err := bind.Text(item)
		if err != nil && item != nil {
			return err
		}
		if item != nil && item != false && text != "" {
			*t = append(*t, text)
		}
	}
	return nil
}

// others takes the arguments that a state does not know. Salt ignores them, and trees rely on that.
type others struct {
	// Extra are variables for a template, and are otherwise ignored.
	Extra *value.Dict `salt:",extra"`
}
