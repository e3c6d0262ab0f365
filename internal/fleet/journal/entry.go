package journal

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
)

// Entry is one job in the journal. What cannot be written is kept in memory, and written by a later Flush.
// It implements process.Observer.
type Entry struct {
	Header
	// Return is set once the job has ended.
	Return *job.Return

	path string

	mutex  sync.Mutex
	groups map[int]group
	// unwritten follows the size bytes of whole records that are in file.
	unwritten []record
	file      *os.File
	size      int64
	named     bool
	closed    bool
}

func (e *Entry) note(item record) {
	switch {
	case item.Header != nil:
		e.Header = *item.Header
	case item.Started != nil:
		e.groups[item.Started.ID] = *item.Started
	case item.Return != nil:
		e.Return = item.Return
	default:
		delete(e.groups, item.Ended)
	}
}

func (e *Entry) add(item record) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.note(item)
	e.unwritten = append(e.unwritten, item)
	if e.file != nil {
		_ = e.write() // It stays in unwritten, and Flush reports the fault.
	}
}

// Started implements process.Observer.
func (e *Entry) Started(id int) {
	started := newGroup(id)
	e.add(record{Started: &started})
}

// Ended implements process.Observer.
func (e *Entry) Ended(id int) {
	e.add(record{Ended: id})
}

// Groups lists the process groups that the job has running.
func (e *Entry) Groups() []int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Collect(maps.Keys(e.groups))
}

// Finish adds the job's return.
func (e *Entry) Finish(returned job.Return) {
	e.add(record{Return: &returned})
}

// Flush writes the entry, after which it outlives this process. With durable, it also outlives the machine.
func (e *Entry) Flush(durable bool) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.closed {
		return nil
	}
	if err := e.write(); err != nil || !durable {
		return err
	}
	err := e.file.Sync()
	if err == nil && !e.named {
		err = safefile.SyncDir(filepath.Dir(e.path))
		e.named = err == nil
	}
	return err
}

func (e *Entry) write() (err error) {
	if e.file == nil {
		if e.file, err = create(e.path); err != nil {
			return err
		}
	}
	if e.unwritten == nil {
		return nil
	}
	var data []byte
	for _, item := range e.unwritten {
		if data, err = appendRecord(data, item); err != nil {
			return err
		}
	}
	// At an offset, so that this covers what a failed write left behind.
	if _, err := e.file.WriteAt(data, e.size); err != nil {
		return err
	}
	e.size += int64(len(data))
	e.unwritten = nil
	return nil
}

func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := lock.Open(path, true)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(lock.Wait(file), file.Truncate(0)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// StopAsked returns the signal that Journal.AskToStop was given, or 0.
func (e *Entry) StopAsked() syscall.Signal {
	text, _ := os.Readlink(e.path + stopSuffix)
	if runtime.GOOS == "windows" {
		text, _ = safefile.ReadText(e.path + stopSuffix)
	}
	number, _ := strconv.Atoi(text)
	return syscall.Signal(number)
}

// Close lets go of the entry. With settled, which means that the master needs it no more, it also removes it.
func (e *Entry) Close(settled bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.closed = true
	if e.file == nil {
		return
	}
	if settled {
		// One that stays is sent again, and ignored.
		_ = os.Remove(e.path + stopSuffix)
		_ = os.Remove(e.path)
	}
	e.file.Close()
	e.file = nil
}
