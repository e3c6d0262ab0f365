package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
)

// Policy says which new keys need no operator.
type Policy struct {
	AutoAccept bool `salt:"auto_accept"`
	// The files list ids, globs and regular expressions, one a line. They are read for each new key.
	AutosignFile   string `salt:"autosign_file"`
	AutorejectFile string `salt:"autoreject_file"`
	// Permissive allows those files to be writable by their group.
	Permissive bool `salt:"permissive_pki_access"`

	Log *slog.Logger
}

func (p Policy) judge(id string, inherits bool) Status {
	rejected, rejectErr := p.lists(p.AutorejectFile, id)
	signed, signErr := p.lists(p.AutosignFile, id)
	if err := errors.Join(rejectErr, signErr); err != nil {
		p.Log.Error("cannot tell whether to accept or reject a key without asking", "id", id, "error", err)
	}
	switch {
	case rejected:
		return Rejected
	case rejectErr == nil && (signed || inherits || p.AutoAccept):
		return Accepted
	}
	return Pending
}

func (p Policy) lists(path, id string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if mode := info.Mode(); mode&0o002 != 0 || mode&0o020 != 0 && !p.Permissive {
		return false, fmt.Errorf("%s can be written by others than its owner", path)
	}
	text, err := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && Matches(line, id) {
			return true, nil
		}
	}
	return false, err
}

// Matches reports whether pattern, read as a name, a glob or a regular expression, is all of name.
func Matches(pattern, name string) bool {
	if pattern == name || glob.Match(pattern, name) {
		return true
	}
	return MatchesRegex(pattern, name)
}

// MatchesRegex reports whether a regular expression matches all of name. One that is malformed matches nothing.
func MatchesRegex(pattern, name string) bool {
	regex, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false
	}
	match, _ := regex.FullMatch(name)
	return match != nil
}
