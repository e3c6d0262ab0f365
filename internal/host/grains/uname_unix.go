//go:build unix

package grains

import "golang.org/x/sys/unix"

func uname() systemName {
	var raw unix.Utsname
	_ = unix.Uname(&raw) // It fails only on a bad pointer.
	text := unix.ByteSliceToString
	return systemName{text(raw.Sysname[:]), text(raw.Nodename[:]), text(raw.Release[:]), text(raw.Version[:]), text(raw.Machine[:])}
}
