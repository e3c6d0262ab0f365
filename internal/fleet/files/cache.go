package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

const (
	// A cached file is touched when it is used and older than touchAge, and removed when it is older than sweepAge.
	touchAge = 24 * time.Hour
	sweepAge = 7 * touchAge
)

// Cache is a minion's copy of the master's files. Its jobs share it.
type Cache struct {
	blobs  Blobs
	master bus.Retrier

	mutex sync.Mutex
	trees map[string]*tree
	swept time.Time
}

type tree struct {
	environments []string
	digest       string
	entries      []wire.TreeEntry
}

// NewCache returns a Cache in the given folder.
func NewCache(folder string, master bus.Retrier) *Cache {
	return &Cache{blobs: Blobs(folder), master: master, trees: map[string]*tree{}}
}

func (c *Cache) list(ctx context.Context, saltenv, jid string) (*tree, error) {
	c.mutex.Lock()
	var listed tree
	if held := c.trees[saltenv]; held != nil {
		listed = *held
	}
	c.mutex.Unlock()
	reply, err := wire.GetTree.Ask(ctx, c.master, wire.TreeQuery{Saltenv: saltenv, Have: listed.digest, JID: jid})
	if err == nil && reply.Digest != listed.digest {
		listed.entries, err = job.Unpack[[]wire.TreeEntry](reply.Entries)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the master's files: %w", err)
	}
	listed.environments, listed.digest = reply.Environments, reply.Digest
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.trees[saltenv] = &listed
	return &listed, nil
}

// has reports whether a file is here.
func (c *Cache) has(entry wire.TreeEntry) bool {
	local, err := c.blobs.Path(entry.Hash)
	if err != nil {
		return false
	}
	info, err := os.Stat(local)
	if err != nil || info.Size() != entry.Size {
		return false
	}
	if time.Since(info.ModTime()) > touchAge {
		_ = os.Chtimes(local, time.Time{}, time.Now()) // At worst it is fetched again.
	}
	return true
}

// add stores a file, which it pulls with part.
func (c *Cache) add(entry wire.TreeEntry, part func(offset int64) ([]byte, error)) error {
	c.sweep()
	_, err := c.blobs.Add(newDownload(entry.Hash, entry.Size, part))
	return err
}

// sweep runs when the cache is about to grow.
func (c *Cache) sweep() {
	c.mutex.Lock()
	due := time.Since(c.swept) > time.Hour
	if due {
		c.swept = time.Now()
	}
	c.mutex.Unlock()
	if due {
		c.blobs.Sweep(sweepAge, func(string) bool { return false })
	}
}

// View implements call.Files for one job. It asks the master for each environment's listing once.
type View struct {
	env   *call.Env
	cache *Cache
	jid   string
	mutex sync.Mutex
	trees map[string]*tree
	// bringing is held while the expected files are brought.
	bringing sync.Mutex
	expected []wire.BundleQuery
}

// View returns the files of one job.
func (c *Cache) View(jid string) *View {
	return &View{cache: c, jid: jid, trees: map[string]*tree{}}
}

func (v *View) tree(ctx context.Context, saltenv string) (*tree, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if held := v.trees[saltenv]; held != nil {
		return held, nil
	}
	listed, err := v.cache.list(ctx, saltenv, v.jid)
	if err == nil {
		v.trees[saltenv] = listed
	}
	return listed, err
}

// Environments implements call.Files.
func (v *View) Environments(ctx context.Context) ([]string, error) {
	listed, err := v.tree(ctx, "base")
	if err != nil {
		return nil, err
	}
	return slices.Clone(listed.environments), nil
}

// from returns the entries from the first whose path is not before name.
func (t *tree) from(name string) []wire.TreeEntry {
	at, _ := slices.BinarySearchFunc(t.entries, name, func(entry wire.TreeEntry, name string) int { return strings.Compare(entry.Path, name) })
	return t.entries[at:]
}

// at returns the entry of a path, which is empty if there is none.
func (t *tree) at(name string) wire.TreeEntry {
	if rest := t.from(name); len(rest) > 0 && rest[0].Path == name {
		return rest[0]
	}
	return wire.TreeEntry{}
}

// List implements call.Files.
func (v *View) List(ctx context.Context, saltenv, prefix string) ([]call.FileEntry, error) {
	listed, err := v.tree(ctx, saltenv)
	if err != nil {
		return nil, err
	}
	var found []call.FileEntry
	for _, entry := range listed.from(prefix) {
		if !strings.HasPrefix(entry.Path, prefix) {
			break
		}
		found = append(found, call.FileEntry{Path: entry.Path, Mode: fs.FileMode(entry.Mode), Size: entry.Size, Link: entry.Link})
	}
	return found, nil
}

// Fetch implements call.Files.
func (v *View) Fetch(ctx context.Context, saltenv, name string) (call.Fetched, error) {
	listed, err := v.tree(ctx, saltenv)
	if err != nil {
		return call.Fetched{}, err
	}
	query := wire.FileQuery{Saltenv: saltenv, Path: path.Clean(name)}
	entry := listed.at(query.Path)
	ask := entry.Hash == "" && fs.FileMode(entry.Mode).IsRegular() && (entry.Path != "" || v.changedMachine())
	for range 3 {
		if ask {
			if entry, err = wire.GetHash.Ask(ctx, v.cache.master, query); err != nil {
				break
			}
		}
		if entry.Hash == "" {
			err = fs.ErrNotExist
			break
		}
		var local string
		if local, err = v.obtain(ctx, query, entry); err == nil {
			return call.Fetched{Local: local, Name: "salt://" + query.Path, Mode: fs.FileMode(entry.Mode), Size: entry.Size}, nil
		}
		ask = errors.Is(err, errChanged)
		if !ask {
			break
		}
	}
	return call.Fetched{}, fmt.Errorf("salt://%s in the environment %q: %w", name, saltenv, err)
}

// obtain returns the path of a file in the cache, and fetches it unless it is there already.
func (v *View) obtain(ctx context.Context, query wire.FileQuery, entry wire.TreeEntry) (string, error) {
	local, err := v.cache.blobs.Path(entry.Hash)
	if err != nil || v.cache.has(entry) {
		return local, err
	}
	v.bringExpected(ctx)
	if v.cache.has(entry) {
		return local, nil
	}
	return local, v.cache.add(entry, func(offset int64) ([]byte, error) {
		query.Offset = offset
		return wire.GetPart.Ask(ctx, v.cache.master, query)
	})
}

type untouchedKey struct{}

// Attach gives the view its job's Env.
func (v *View) Attach(env *call.Env) {
	v.env = env
	_, _ = call.Observed(env, untouchedKey{}, func() (bool, error) { return true, nil })
}

// changedMachine reports whether the job has changed its machine, which may be the master's too and so have new files.
func (v *View) changedMachine() bool {
	if v.env == nil {
		return false
	}
	untouched, _ := call.Observed(v.env, untouchedKey{}, func() (bool, error) { return false, nil })
	return !untouched
}

// Attachment reads a file that was sent with this job. It is not cached. If it does not have that hash, reading ends with an error.
func (v *View) Attachment(ctx context.Context, hash string, size int64) io.Reader {
	return newDownload(hash, size, func(offset int64) ([]byte, error) {
		return wire.GetUpload.Ask(ctx, v.cache.master, wire.UploadQuery{JID: v.jid, Hash: hash, Offset: offset})
	})
}
