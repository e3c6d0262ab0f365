package files

import (
	"context"

	"golang.org/x/sync/errgroup"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
)

const (
	// MaxBundle is how many small files travel in one request.
	MaxBundle = 256
	// maxStoring is how many files are written at once, so that they share the disk's syncs.
	maxStoring = 16
)

// Bundle returns the content of files, from the first on, until they add up to a part. One that cannot be read is empty.
func (s *Server) Bundle(ctx context.Context, query wire.BundleQuery) ([][]byte, error) {
	var contents [][]byte
	for i, size := 0, 0; i < min(len(query.Paths), MaxBundle) && size < bus.PartSize; i++ {
		// After a fault, the minion asks again for that file alone, and is told why.
		content, _ := s.Part(ctx, wire.FileQuery{Saltenv: query.Saltenv, Path: query.Paths[i]})
		contents = append(contents, content)
		size += len(content)
	}
	return contents, nil
}

// Expect implements call.Expecter. Nothing is done until one of the job's files turns out not to be cached.
func (v *View) Expect(saltenv string, paths []string) {
	v.bringing.Lock()
	defer v.bringing.Unlock()
	v.expected = append(v.expected, wire.BundleQuery{Saltenv: saltenv, Paths: paths})
}

// bringExpected caches the small files that the job has said it will want. It leaves every fault for Fetch to meet.
func (v *View) bringExpected(ctx context.Context) {
	v.bringing.Lock()
	defer v.bringing.Unlock()
	for _, wanted := range v.expected {
		listed, err := v.tree(ctx, wanted.Saltenv)
		if err != nil {
			continue
		}
		var missing []wire.TreeEntry
		seen := map[string]bool{"": true}
		for _, path := range wanted.Paths {
			if entry := listed.at(path); !seen[entry.Hash] && entry.Size < bus.PartSize && !v.cache.has(entry) {
				missing = append(missing, entry)
				seen[entry.Hash] = true
			}
		}
		v.cache.bring(ctx, wanted.Saltenv, missing)
	}
	v.expected = nil
}

func (c *Cache) bring(ctx context.Context, saltenv string, missing []wire.TreeEntry) {
	var storing errgroup.Group
	storing.SetLimit(maxStoring)
	for len(missing) > 0 {
		query := wire.BundleQuery{Saltenv: saltenv}
		for _, entry := range missing[:min(len(missing), MaxBundle)] {
			query.Paths = append(query.Paths, entry.Path)
		}
		contents, err := wire.GetBundle.Ask(ctx, c.master, query)
		if err != nil || len(contents) == 0 || len(contents) > len(missing) {
			break
		}
		for i, content := range contents {
			entry := missing[i]
			storing.Go(func() error {
				return c.add(entry, func(offset int64) ([]byte, error) { return content[min(int(offset), len(content)):], nil })
			})
		}
		missing = missing[len(contents):]
	}
	_ = storing.Wait()
}
