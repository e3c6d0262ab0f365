package winrepo

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// msiSession calls msi.dll until something fails, and closes every handle that it was given.
type msiSession struct {
	library *windows.LazyDLL
	handles []uint32
	err     error
}

//go:uintptrescapes
func (s *msiSession) call(function string, args ...uintptr) {
	if s.err != nil {
		return
	}
	if status, _, _ := s.library.NewProc(function).Call(args...); uint32(status) != 0 {
		s.err = fmt.Errorf("%s: %w", function, windows.Errno(uint32(status)))
	}
}

// open calls a function whose last argument receives a handle.
//
//go:uintptrescapes
func (s *msiSession) open(function string, args ...uintptr) uintptr {
	handle := new(uint32)
	var pinned runtime.Pinner
	pinned.Pin(handle)
	defer pinned.Unpin()
	s.call(function, append(args, uintptr(unsafe.Pointer(handle)))...)
	if s.err == nil {
		s.handles = append(s.handles, *handle)
	}
	return uintptr(*handle)
}

func (s *msiSession) close() {
	for _, handle := range s.handles {
		s.err = nil
		s.call("MsiCloseHandle", uintptr(handle))
	}
}

func (s *msiSession) property(database uintptr, name string) string {
	query := windows.StringToUTF16Ptr("SELECT `Value` FROM `Property` WHERE `Property` = '" + name + "'")
	view := s.open("MsiDatabaseOpenViewW", database, uintptr(unsafe.Pointer(query)))
	s.call("MsiViewExecute", view, 0)
	row := s.open("MsiViewFetch", view)
	var text [256]uint16
	size := uint32(len(text))
	s.call("MsiRecordGetStringW", row, 1, uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&size)))
	return windows.UTF16ToString(text[:])
}

func (thisMachine) inspectMSI(path string) (product, error) {
	const readOnly = 0
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return product{}, err
	}
	// A handle must be closed by the thread that opened it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	session := &msiSession{library: windows.NewLazySystemDLL("msi.dll")}
	defer session.close()
	database := session.open("MsiOpenDatabaseW", uintptr(unsafe.Pointer(wide)), readOnly)
	held := product{id: session.property(database, "ProductCode"), version: session.property(database, "ProductVersion")}
	if session.err != nil {
		return product{}, session.err
	}
	return held, nil
}
