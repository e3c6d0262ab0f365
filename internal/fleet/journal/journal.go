// Package journal is a minion's record of the jobs that it holds. It lets a result outlive a crash,
// and lets any process on the machine see and stop the jobs of another.
//
// Each job has one file, named by its jid and locked by the process that runs it. The file is a series
// of records, each with its length and checksum, so one that was cut short is recognised.
package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/wire"
	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/msgpack"
)

// Header describes a job that a minion holds.
type Header struct {
	Run   wire.Run  `msg:"run"`
	Calls job.Calls `msg:"calls"`
	User  string    `msg:"user"`
	// Seal is the ticket's, for a job that the minion started itself.
	Seal []byte `msg:"seal"`
	// Scheduled is set for a job of the schedule.
	Scheduled *wire.Scheduled `msg:"scheduled"`
}

// record has one field set.
type record struct {
	Header  *Header     `msg:"header"`
	Started *group      `msg:"started"`
	Ended   int         `msg:"ended"`
	Return  *job.Return `msg:"return"`
}

const (
	frameSize  = 8
	stopSuffix = ".stop"
)

func appendRecord(out []byte, item record) ([]byte, error) {
	start := len(out)
	out, err := msgpack.Append(append(out, make([]byte, frameSize)...), item)
	if err != nil {
		return nil, err
	}
	body := out[start+frameSize:]
	binary.BigEndian.PutUint32(out[start:], uint32(len(body)))
	binary.BigEndian.PutUint32(out[start+4:], crc32.ChecksumIEEE(body))
	return out, nil
}

// replay takes in the whole records at the start of data.
func (e *Entry) replay(data []byte) {
	for len(data) > frameSize {
		size := int(binary.BigEndian.Uint32(data))
		sum := binary.BigEndian.Uint32(data[4:])
		if size == 0 || size > len(data)-frameSize || crc32.ChecksumIEEE(data[frameSize:][:size]) != sum {
			return
		}
		item, err := msgpack.Unmarshal[record](data[frameSize:][:size])
		if err != nil {
			return
		}
		e.note(item)
		data = data[frameSize+size:]
		e.size += int64(frameSize + size)
	}
}

// Journal is the folder that holds the entries.
type Journal string

// Of returns a minion's journal. The folder's name holds the version of the format.
func Of(settings *config.Config) Journal {
	return Journal(filepath.Join(settings.StateDir(), "journal.1"))
}

// New returns an entry that is kept in memory until it is flushed.
func (j Journal) New(header Header) *Entry {
	entry := j.entry(header.Run.JID)
	entry.add(record{Header: &header})
	return entry
}

func (j Journal) entry(jid string) *Entry {
	return &Entry{path: filepath.Join(string(j), jid), groups: map[int]group{}}
}

// each visits the entries on the disk. held says whether a live process has the entry; if not, visit is given its lock.
func (j Journal) each(visit func(entry *Entry, file *os.File, held bool) (keep bool)) error {
	found, err := os.ReadDir(string(j))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range found {
		if _, notJID := job.TimeOf(name.Name()); notJID != nil {
			continue
		}
		entry := j.entry(name.Name())
		file, openErr := lock.Open(entry.path, false)
		if openErr != nil {
			if !errors.Is(openErr, fs.ErrNotExist) {
				err = errors.Join(err, openErr)
			}
			continue
		}
		if !visit(entry, file, !lock.Try(file)) {
			file.Close()
		}
	}
	return err
}

// load reports whether the entry is still there, and has a header.
func (e *Entry) load(file *os.File) bool {
	data, _ := io.ReadAll(file)
	if !safefile.Lstat(e.path).Exists() {
		return false
	}
	e.replay(data)
	return e.Run.JID != ""
}

// Adopt takes over the entries of processes that have died, and ends the commands that they left running.
func (j Journal) Adopt(wanted func(Header) bool) ([]*Entry, error) {
	var adopted []*Entry
	err := j.each(func(entry *Entry, file *os.File, held bool) bool {
		if held {
			return false
		}
		if !entry.load(file) {
			// Its maker may be about to lock it. Otherwise the job was never claimed.
			if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(entry.path)
			}
			return false
		}
		if !wanted(entry.Header) {
			return false
		}
		for _, left := range entry.groups {
			left.end()
		}
		entry.file = file
		adopted = append(adopted, entry)
		return true
	})
	return adopted, err
}

// Running lists the jobs that are running on this machine, oldest first.
func (j Journal) Running() ([]Header, error) {
	var running []Header
	err := j.each(func(entry *Entry, file *os.File, held bool) bool {
		if held && entry.load(file) && entry.Return == nil {
			running = append(running, entry.Header)
		}
		return false
	})
	return running, err
}

// AskToStop tells the process that runs a job to send its commands a signal, and to end it.
func (j Journal) AskToStop(jid string, signal syscall.Signal) error {
	path := j.entry(jid).path + stopSuffix
	if runtime.GOOS == "windows" {
		return safefile.Write(path, []byte(strconv.Itoa(int(signal))), 0o600)
	}
	// A link needs no room on a full disk, and is never seen half written. On Windows it needs a privilege.
	_ = os.Remove(path)
	return os.Symlink(strconv.Itoa(int(signal)), path)
}
