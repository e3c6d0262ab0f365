package status

import (
	"os"

	"golang.org/x/sys/windows"
)

// space returns a volume's size in bytes, what is used, and what this user may still take.
func space(path string) (total, used, available int, err error) {
	var mine, size, free uint64
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &mine, &size, &free)
	}
	if err != nil {
		return 0, 0, 0, &os.PathError{Op: "measure", Path: path, Err: err}
	}
	return int(size), int(size - free), int(mine), nil
}
