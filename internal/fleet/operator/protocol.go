// Package operator is how commands reach the master on their machine: by a Unix socket, on which the kernel says who is asking.
package operator

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"brine/internal/config"
	"brine/internal/fleet/events"
	"brine/internal/fleet/keys"
	"brine/internal/job"
	"brine/internal/lang/msgpack"
	"brine/internal/lang/value"
)

// ReceiveFunction is what a minion runs to take uploaded files.
const ReceiveFunction = "cp.recv"

// Service is what one user can ask of a master.
type Service interface {
	job.Client
	Archive
	// Hook sends an event whose tag is HookPrefix and then path.
	Hook(ctx context.Context, path string, data *value.Dict) error
	// Cancel withdraws a job from each target that has not taken it, and lists them. Those that are running it go on.
	Cancel(ctx context.Context, jid string) ([]string, error)
	// Runner runs a function on the master. The jid is empty unless it was recorded, which it always is with async.
	Runner(ctx context.Context, request job.Call, async bool) (jid string, returned job.Return, err error)
	// Events calls each for the events whose tags fit a glob, from now until ctx ends or each fails.
	Events(ctx context.Context, pattern string, each func(events.Event) error) error
	// Keys lists every key.
	Keys(ctx context.Context) ([]keys.Key, error)
	// MoveKeys is keys.Table's Move.
	MoveKeys(ctx context.Context, seen []keys.Key, to keys.Status) ([]keys.Key, error)
	// Upload stores a file for attaching to a job, and returns its hash.
	Upload(ctx context.Context, content io.Reader) (hash string, err error)
}

// A connection carries one request, and then replies until one is Done. An upload's content follows
// its request in chunks, and ends with an empty one. A reply that foretells a job's id is answered with the byte heard.
const (
	protocol   = 3
	heard      = 1
	maxRequest = 64 << 20
	maxReply   = job.MaxReturn + 1<<20
)

const (
	askStart    = "start"
	askFollow   = "follow"
	askCancel   = "cancel"
	askRunner   = "runner"
	askEvents   = "events"
	askKeys     = "keys"
	askMoveKeys = "move"
	askUpload   = "upload"
	askJobs     = "jobs"
	askInspect  = "inspect"
	askHook     = "hook"
)

type request struct {
	Protocol int    `msg:"protocol"`
	Ask      string `msg:"ask"`
	Sudoer   string `msg:"sudoer"`
	// For is taken only from an admin.
	For *Principal `msg:"for"`

	Job    job.Request `msg:"job"`
	JID    string      `msg:"jid"`
	Runner job.Call    `msg:"runner"`
	Tags   string      `msg:"tags"`
	Async  bool        `msg:"async"`
	Keys   []keys.Key  `msg:"keys"`
	To     keys.Status `msg:"to"`
	Search Search      `msg:"search"`
	Look   Look        `msg:"look"`
	Data   *value.Dict `msg:"data"`
}

type reply struct {
	Done      bool   `msg:"done"`
	Error     string `msg:"error"`
	NoMatch   bool   `msg:"no_match"`
	Listening bool   `msg:"listening"`
	Denied    bool   `msg:"denied"`
	NotFound  bool   `msg:"not_found"`
	// Lost says that the master passed the request on to its cluster's lead, and cannot tell what became of it.
	Lost bool `msg:"lost"`

	Started  job.Started  `msg:"started"`
	Target   job.Target   `msg:"target"`
	Return   job.Return   `msg:"return"`
	Keys     []keys.Key   `msg:"keys"`
	Hash     string       `msg:"hash"`
	Event    events.Event `msg:"event"`
	Jobs     []Listed     `msg:"jobs"`
	Record   job.Job      `msg:"record"`
	Progress job.Progress `msg:"progress"`
}

func write[T any](to io.Writer, message T) error {
	var room []byte
	if buffered, ok := to.(*bufio.Writer); ok {
		room = buffered.AvailableBuffer()
	}
	data, err := msgpack.Append(binary.BigEndian.AppendUint32(room, 0), message)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	_, err = to.Write(data)
	return err
}

func read[T any](from *bufio.Reader, limit int) (message T, err error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return message, err
	}
	if int(size) > limit {
		return message, fmt.Errorf("a message of %d bytes is past the limit of %d", size, limit)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(from, data); err != nil {
		return message, err
	}
	return msgpack.Unmarshal[T](data)
}

// SocketPath is where a master with these settings listens.
func SocketPath(settings *config.Config) string {
	return filepath.Join(settings.RunDir(), "master.sock")
}

// SocketsFor lists where to look for that master: a user who is not root reaches the machine's, though their own folders are elsewhere.
func SocketsFor(settings *config.Config) []string {
	system := settings.With(nil)
	system.KeepSystemFolders()
	return slices.Compact([]string{SocketPath(settings), SocketPath(system)})
}

// viaShortPath calls use with a name for path that fits a socket's address, which holds about 100 bytes.
func viaShortPath[T any](path string, use func(string) (T, error)) (T, error) {
	if len(path) >= 100 {
		if folder, err := os.Open(filepath.Dir(path)); err == nil {
			defer folder.Close()
			path = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path))
		}
	}
	return use(path)
}
