package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// backupStamp follows the file's name and "_" in that of a backup, so that names sort by age.
func backupStamp() string {
	if onWindows {
		return "2006-01-02T15-04-05.000000Z"
	}
	return "2006-01-02T15:04:05.000000Z"
}

func backupStem(env *call.Env, path string) string {
	if onWindows {
		path = strings.NewReplacer(":", "", "?", "").Replace(path)
	}
	return filepath.Join(env.Config.CacheDir(), "file_backup", filepath.Clean("/"+path)) + "_"
}

func keepBackup(env *call.Env, path string) error {
	backup := backupStem(env, path) + time.Now().UTC().Format(backupStamp())
	if err := os.MkdirAll(filepath.Dir(backup), 0o700); err != nil {
		return err
	}
	return copyFile(path, backup, safefile.Stat(path).Meta())
}

// copyFile replaces one file with the content of another.
func copyFile(from, to string, meta safefile.Meta) error {
	source, err := safefile.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if source.IsDir() {
		return fmt.Errorf("%s is a folder", from)
	}
	return safefile.Replace(to, source, meta)
}

type backup struct {
	path  string
	taken time.Time
}

// backupsOf lists a file's backups, the newest first.
func backupsOf(env *call.Env, path Path) []backup {
	stem := backupStem(env, string(path))
	entries, _ := os.ReadDir(filepath.Dir(stem))
	var backups []backup
	for _, entry := range slices.Backward(entries) {
		stamp, isOwn := strings.CutPrefix(entry.Name(), filepath.Base(stem))
		if taken, err := time.Parse(backupStamp(), stamp); isOwn && err == nil {
			backups = append(backups, backup{stem + stamp, taken})
		}
	}
	return backups
}

// ListBackups lists, by number, the copies of a file that `backup: minion` kept. The newest is 0.
type ListBackups struct {
	// Path is the file.
	Path Path `salt:"path,required"`
	// Limit is the most to list.
	Limit int `salt:"limit"`
}

// Run implements call.Function.
func (a ListBackups) Run(_ context.Context, env *call.Env) (value.Value, error) {
	listed := &value.Dict{}
	for id, backup := range backupsOf(env, a.Path) {
		if a.Limit <= 0 || id < a.Limit {
			taken, size := backup.taken.Local().Format("Mon Jan 02 2006 15:04:05.000000"), int(safefile.Stat(backup.path).Size)
			listed.Set(id, value.DictOf("Backup Time", taken, "Location", backup.path, "Size", size))
		}
	}
	return listed, nil
}

// OneBackup names a backup.
type OneBackup struct {
	// Path is the file.
	Path Path `salt:"path,required"`
	// ID is the backup's number in file.list_backups.
	ID int `salt:"backup_id,required"`
}

func (b OneBackup) use(env *call.Env, done string, act func(backup string) error) (value.Value, error) {
	backups := backupsOf(env, b.Path)
	err := errors.New("there is no such backup")
	if b.ID >= 0 && b.ID < len(backups) {
		err = act(backups[b.ID].path)
	}
	if err != nil {
		return value.DictOf("result", false, "comment", fmt.Sprintf("Backup %d of %s: %v", b.ID, b.Path, err)), nil
	}
	return value.DictOf("result", true, "comment", "Successfully "+done+" "+backups[b.ID].path), nil
}

// RestoreBackup puts a backup in its file's place, and keeps a backup of what it replaces.
type RestoreBackup struct{ OneBackup }

// Run implements call.Function.
func (a RestoreBackup) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.use(env, "restored", func(backup string) error {
		if !safefile.Stat(string(a.Path)).Exists() {
			return copyFile(backup, string(a.Path), safefile.Stat(backup).Meta())
		}
		if err := keepBackup(env, string(a.Path)); err != nil {
			return err
		}
		return copyFile(backup, string(a.Path), safefile.Meta{})
	})
}

// DeleteBackup removes one backup of a file.
type DeleteBackup struct{ OneBackup }

// Run implements call.Function.
func (a DeleteBackup) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return a.use(env, "removed", os.Remove)
}
