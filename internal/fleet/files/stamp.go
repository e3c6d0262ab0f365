package files

import "fmt"

// stamp differs after any write to a file. Unlike the time of modification, the time of change cannot be set back.
type stamp struct {
	device, inode           uint64
	size, modified, changed int64
}

func (s stamp) String() string {
	return fmt.Sprintln(s.device, s.inode, s.size, s.modified, s.changed)
}
