package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"brine/internal/host/winacl"
	"brine/internal/lang/value"
)

func elevated() bool {
	return windows.GetCurrentProcessToken().IsElevated()
}

// ownRoot holds Brine's settings and data: the machine's for an administrator, and otherwise the user's.
func ownRoot() string {
	if local := os.Getenv("LOCALAPPDATA"); local != "" && !elevated() {
		return filepath.Join(local, "Brine")
	}
	return filepath.Join(programData(), "Brine")
}

// programData does not read the environment, so that a service and a terminal agree.
func programData() string {
	folder, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, windows.KF_FLAG_DEFAULT)
	return cmp.Or(folder, `C:\ProgramData`)
}

// saltRoots lists where Salt may be installed. Its installer records a place that the user chose.
func saltRoots() []string {
	roots := []string{filepath.Join(programData(), "Salt Project", "Salt"), cmp.Or(os.Getenv("SystemDrive"), "C:") + `\salt`}
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Salt Project\salt`, registry.QUERY_VALUE)
	if err != nil {
		return roots
	}
	defer key.Close()
	recorded, _, _ := key.GetStringValue("root_dir")
	if recorded, _ = registry.ExpandString(recorded); filepath.IsAbs(recorded) {
		roots = slices.Insert(roots, 0, filepath.Clean(recorded))
	}
	return roots
}

func usualDir(role Role) (string, error) {
	roots := append([]string{ownRoot()}, saltRoots()...)
	root := roots[max(0, slices.IndexFunc(roots, func(root string) bool { return holds(filepath.Join(root, "conf"), role) }))]
	dir := filepath.Join(root, "conf")
	if err := winacl.MakePrivateFolder(ownRoot()); err != nil || !elevated() {
		return dir, err
	}
	// Any user could have made these places, or added to them, before an administrator did.
	return dir, errors.Join(winacl.CheckOwner(root), filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return cmp.Or(err, winacl.CheckOwner(path))
	}))
}

// systemDefaults keeps the trees beside Salt's settings, if those are in use.
func systemDefaults(dir string, role Role) *value.Dict {
	root := filepath.Dir(dir)
	if !slices.Contains(saltRoots(), root) {
		root = ownRoot()
	}
	tree := func(name string) *value.Dict {
		return value.DictOf("base", value.NewList(filepath.Join(root, "srv", name)))
	}
	return value.DictOf(
		"root_dir", ownRoot(), "cachedir", filepath.Join(root, `var\cache\salt`, string(role)), "pki_dir", filepath.Join(dir, "pki", string(role)),
		"user", "SYSTEM", "file_roots", tree("salt"), "pillar_roots", tree("pillar"),
	)
}

func (c *Config) folder(system, _, _ string) string {
	return filepath.Join(cmp.Or(c.Text("root_dir"), ownRoot()), system, "brine", string(c.Role))
}

// protectFolders makes the folders that hold keys, pillar and jobs private. All that is made in them inherits that.
func (c *Config) protectFolders() error {
	if root := c.Text("root_dir"); root == "" || root == ownRoot() {
		return winacl.MakePrivateFolder(ownRoot())
	}
	for _, folder := range []string{c.StateDir(), c.CacheDir(), c.RunDir(), c.LogFile()} {
		shared := filepath.Dir(folder)
		if err := os.MkdirAll(filepath.Dir(shared), 0o755); err != nil {
			return err
		}
		if err := winacl.MakePrivateFolder(shared); err != nil {
			return err
		}
	}
	return nil
}
