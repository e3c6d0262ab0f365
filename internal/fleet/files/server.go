// Package files carries a master's file roots to its minions, by the hash of each file's content.
package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"brine/internal/call"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/job"
)

const (
	// A larger file is hashed only when a minion wants it.
	maxListedSize = 1 << 20
	// A file system's clock may be this coarse, so a file that changed more recently could change again and keep its stamp.
	clockGrain = 2 * time.Second
	// Minions choose the environment's name, so the listings that are kept are counted.
	maxListings = 256
)

// Server answers for a master's files. It is safe for concurrent use.
type Server struct {
	source call.Files
	// hashing lets a fleet that wants one large file share one reading of it.
	hashing singleflight.Group

	mutex    sync.Mutex
	listings map[string]*listing
	large    map[string]hashed
}

type listing struct {
	mutex   sync.Mutex
	started time.Time
	tree    wire.Tree
	hashes  map[string]hashed
}

// hashed is a file's hash, and the stamp under which it stays true. A stamp that cannot be relied on is zero.
type hashed struct {
	stamp stamp
	hash  string
	size  int64
}

// NewServer returns a Server for the given files.
func NewServer(source call.Files) *Server {
	return &Server{source: source, listings: map[string]*listing{}, large: map[string]hashed{}}
}

// Tree lists an environment as it was at some moment after notBefore. Minions with the same job share one look at the disk.
func (s *Server) Tree(ctx context.Context, query wire.TreeQuery, notBefore time.Time) (wire.Tree, error) {
	s.mutex.Lock()
	held := s.listings[query.Saltenv]
	if held == nil {
		if len(s.listings) >= maxListings {
			clear(s.listings)
		}
		held = &listing{}
		s.listings[query.Saltenv] = held
	}
	s.mutex.Unlock()
	held.mutex.Lock()
	defer held.mutex.Unlock()
	if !held.started.After(notBefore) {
		if err := s.scan(ctx, query.Saltenv, held); err != nil {
			return wire.Tree{}, bus.Refuse("the master cannot list its files: %v", err)
		}
	}
	tree := held.tree
	if tree.Digest == query.Have {
		tree.Entries = nil
	}
	return tree, nil
}

func (s *Server) scan(ctx context.Context, saltenv string, into *listing) error {
	started := time.Now()
	environments, environmentsErr := s.source.Environments(ctx)
	found, err := s.source.List(ctx, saltenv, "")
	if err := errors.Join(environmentsErr, err); err != nil {
		return err
	}
	entries := make([]wire.TreeEntry, len(found))
	hashes := make(map[string]hashed, len(found))
	for i, file := range found {
		entries[i] = wire.TreeEntry{Path: file.Path, Mode: uint32(file.Mode), Size: file.Size, Link: file.Link}
		if !file.Mode.IsRegular() || file.Size > maxListedSize {
			continue
		}
		// A file that cannot be read is listed without a hash. The minion that wants it is then told why.
		if fetched, err := s.source.Fetch(ctx, saltenv, file.Path); err == nil {
			if known, err := rehash(fetched.Local, into.hashes[file.Path]); err == nil {
				hashes[file.Path] = known
				entries[i].Hash = known.hash
				entries[i].Size = known.size
			}
		}
	}
	packed, err := job.Pack(entries)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(packed)
	into.started, into.hashes = started, hashes
	into.tree = wire.Tree{Environments: environments, Digest: hex.EncodeToString(digest[:]), Entries: packed}
	return nil
}

// rehash reads a file only if it may differ from what is known of it.
func rehash(path string, known hashed) (hashed, error) {
	started := time.Now()
	current, err := stampOf(path)
	if err != nil || current == known.stamp {
		return known, err
	}
	file, err := os.Open(path)
	if err != nil {
		return hashed{}, err
	}
	defer file.Close()
	hash, size, err := copyHashing(io.Discard, file)
	if started.Sub(time.Unix(0, current.changed)) < clockGrain {
		current = stamp{}
	}
	return hashed{stamp: current, hash: hash, size: size}, err
}

func copyHashing(to io.Writer, from io.Reader) (hash string, size int64, err error) {
	sum := sha256.New()
	size, err = io.Copy(io.MultiWriter(sum, to), from)
	return hex.EncodeToString(sum.Sum(nil)), size, err
}

// Hash describes one file as it is now. The entry is empty if there is no such file.
func (s *Server) Hash(ctx context.Context, query wire.FileQuery) (wire.TreeEntry, error) {
	fetched, err := s.source.Fetch(ctx, query.Saltenv, query.Path)
	if err != nil {
		return wire.TreeEntry{}, unlessMissing(err)
	}
	// A reading that began before an edit is not shared with those who ask after it.
	current, _ := stampOf(fetched.Local)
	shared, err, _ := s.hashing.Do(current.String()+fetched.Local, func() (any, error) {
		s.mutex.Lock()
		known := s.large[fetched.Local]
		s.mutex.Unlock()
		known, err := rehash(fetched.Local, known)
		if err == nil {
			s.mutex.Lock()
			s.large[fetched.Local] = known
			s.mutex.Unlock()
		}
		return known, err
	})
	if err != nil {
		return wire.TreeEntry{}, unlessMissing(err)
	}
	known := shared.(hashed)
	return wire.TreeEntry{Path: query.Path, Mode: uint32(fetched.Mode), Size: known.size, Hash: known.hash}, nil
}

// Part returns the part of a file that starts at an offset. It is empty past the end, or if the file has gone.
func (s *Server) Part(ctx context.Context, query wire.FileQuery) ([]byte, error) {
	fetched, err := s.source.Fetch(ctx, query.Saltenv, query.Path)
	if err != nil {
		return nil, unlessMissing(err)
	}
	return readPart(fetched.Local, query.Offset)
}

func readPart(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || offset < 0 || offset >= info.Size() {
		return nil, unlessMissing(err)
	}
	part := make([]byte, min(bus.PartSize, info.Size()-offset))
	count, err := file.ReadAt(part, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return part[:count], unlessMissing(err)
}

func unlessMissing(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return bus.Refuse("the master cannot read the file: %v", err)
}
