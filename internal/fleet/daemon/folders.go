package daemon

import (
	"os"
	"path/filepath"
)

// MakeReachable makes a role's folder, and lets other users pass through the one above it, which all roles share.
// Whichever role came first may have made that one private, along with its own.
func MakeReachable(folder string) error {
	const search = 0o011
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	shared := filepath.Dir(folder)
	info, err := os.Stat(shared)
	if err != nil || info.Mode()&search == search {
		return err
	}
	return os.Chmod(shared, info.Mode()|search)
}
