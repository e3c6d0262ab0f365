package safefile

import (
	"errors"
	"io"
	"os"
	"sync"
)

// maxHeldFolders bounds the descriptors that a Batch keeps open.
const maxHeldFolders = 64

// Batch replaces files, and syncs each of their folders once. Until Sync, a crash may undo a replacement,
// though it never leaves a torn file. A nil Batch syncs as it goes. It is safe for concurrent use.
type Batch struct {
	mutex   sync.Mutex
	folders map[folderID]*os.File
	undone  []func(error)
	// fault is from a sync that made room, and is for the next Sync to report.
	fault error
}

type folderID struct{ device, inode uint64 }

func (p *Place) folderID() folderID {
	folder := p.Folder()
	return folderID{folder.Device, folder.Inode}
}

// Replace is Place.Replace, less the wait for the folder.
func (b *Batch) Replace(place *Place, content io.Reader, meta Meta) error {
	if b == nil {
		return place.Replace(content, meta)
	}
	if err := place.replace(content, meta, true); err != nil {
		return err
	}
	id := place.folderID()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.folders[id] != nil {
		return nil
	}
	if len(b.folders) >= maxHeldFolders {
		b.fault = errors.Join(b.fault, b.syncFolders())
	}
	if folder := place.openFolder(); folder != nil {
		if b.folders == nil {
			b.folders = map[folderID]*os.File{}
		}
		b.folders[id] = folder
	}
	return nil
}

// SyncBefore is Sync, unless only the place's own folder waits. It keeps a file from outlasting one that was written before it elsewhere.
func (b *Batch) SyncBefore(place *Place) error {
	if b == nil {
		return nil
	}
	b.mutex.Lock()
	alone := len(b.folders) == 1 && b.folders[place.folderID()] != nil
	b.mutex.Unlock()
	if alone {
		return nil
	}
	return b.Sync()
}

// IfUndone has the next Sync call tell if it fails, since what was written so far may then not last.
func (b *Batch) IfUndone(tell func(error)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.undone = append(b.undone, tell)
}

// Sync makes every replacement so far durable.
func (b *Batch) Sync() error {
	if b == nil {
		return nil
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	err := errors.Join(b.fault, b.syncFolders())
	if err != nil {
		for _, tell := range b.undone {
			tell(err)
		}
	}
	b.fault, b.undone = nil, nil
	return err
}

func (b *Batch) syncFolders() (err error) {
	for _, folder := range b.folders {
		err = errors.Join(err, syncFolder(folder))
	}
	clear(b.folders)
	return err
}
