package deploy

import (
	"context"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"brine/internal/call"
)

// offers implements call.Files with only the local files that one host's operations have named.
type offers struct {
	mutex sync.Mutex
	paths []string
}

func (o *offers) add(path string) string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.paths = append(o.paths, path)
	// Each file is an environment, so that a listing has one entry however many were offered.
	return "salt://file?saltenv=" + strconv.Itoa(len(o.paths)-1)
}

func (o *offers) Environments(context.Context) ([]string, error) { return nil, nil }

func (o *offers) List(ctx context.Context, saltenv, _ string) ([]call.FileEntry, error) {
	fetched, err := o.Fetch(ctx, saltenv, "file")
	if err != nil {
		return nil, nil //nolint:nilerr // What was not offered is not listed.
	}
	return []call.FileEntry{{Path: "file", Mode: fetched.Mode, Size: fetched.Size}}, nil
}

func (o *offers) Fetch(_ context.Context, saltenv, _ string) (call.Fetched, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	number, err := strconv.Atoi(saltenv)
	if err != nil || number < 0 || number >= len(o.paths) {
		return call.Fetched{}, fs.ErrNotExist
	}
	info, err := os.Stat(o.paths[number])
	if err != nil {
		return call.Fetched{}, err
	}
	return call.Fetched{Local: o.paths[number], Name: o.paths[number], Mode: info.Mode(), Size: info.Size()}, nil
}
