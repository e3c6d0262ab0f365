package lock

import (
	"hash/crc32"
	"sync"
)

// Names is a mutex for each name, within this process. A few names share one, so hold only one of a set at a time.
type Names [1024]sync.Mutex

// Lock waits for a name, and returns what frees it.
func (n *Names) Lock(name string) (unlock func()) {
	mutex := &n[crc32.ChecksumIEEE([]byte(name))%uint32(len(n))]
	mutex.Lock()
	return mutex.Unlock
}
