package overlay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"brine/internal/config"
	"brine/internal/host/bell"
	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
)

const format = 1

// File is where a machine keeps Changes. Any of its processes may use it.
type File struct {
	path, bell string
}

// FileNamed returns one in the machine's own folder.
func FileNamed(settings *config.Config, name string) File {
	return File{path: filepath.Join(settings.StateDir(), name), bell: Bell(settings)}
}

// Bell is rung when any File has changed.
func Bell(settings *config.Config) string {
	return filepath.Join(settings.RunDir(), "schedule.bell")
}

// Modified returns when the file was last written, or zero if it never was.
func (f File) Modified() time.Time {
	info, err := os.Stat(f.path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Read returns the changes, of which at first there are none.
func (f File) Read() (changes Changes, err error) {
	packed, err := os.ReadFile(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Changes{}, err
	default:
		if changes, err = job.Unpack[Changes](packed); err != nil || changes.Format > format {
			return Changes{}, errors.Join(fmt.Errorf("%s is damaged, or from a later release of Brine", f.path), err)
		}
	}
	return Changes{Format: format, Entries: changes.Entries.Copy(), Switches: changes.Switches.Copy(), Stops: changes.Stops.Copy()}, nil
}

// Change stores what edit makes of the changes.
func (f File) Change(ctx context.Context, edit func(Changes)) error {
	return f.replace(ctx, f, edit)
}

// CopyFrom makes the file's changes those of another.
func (f File) CopyFrom(ctx context.Context, other File) error {
	if f.Modified().IsZero() && other.Modified().IsZero() {
		return nil
	}
	return f.replace(ctx, other, func(Changes) {})
}

func (f File) replace(ctx context.Context, source File, edit func(Changes)) error {
	held, err := lock.Take(ctx, f.path+".lock", time.Minute)
	if err != nil {
		return err
	}
	defer held.Close()
	changes, err := source.Read()
	if err != nil {
		return err
	}
	edit(changes)
	packed, err := job.Pack(changes)
	if err != nil {
		return err
	}
	defer bell.Ring(f.bell)
	return safefile.Write(f.path, packed, 0o600)
}
