package winreg

import (
	"errors"
	"fmt"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// advapi calls a function that package registry does not offer in full.
//
//go:uintptrescapes
func advapi(function string, args ...uintptr) error {
	if status, _, _ := windows.NewLazySystemDLL("advapi32.dll").NewProc(function).Call(args...); uint32(status) != 0 {
		return windows.Errno(uint32(status))
	}
	return nil
}

func (k Key) view() uint32 {
	if k.View32 {
		return registry.WOW64_32KEY
	}
	return registry.WOW64_64KEY
}

func (k Key) explain(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", k, err)
	}
	return nil
}

func (k Key) open(access uint32, use func(registry.Key) error) error {
	handle, err := registry.OpenKey(registry.Key(k.root()), k.Path, access|k.view())
	if err != nil {
		return k.explain(err)
	}
	defer handle.Close()
	return k.explain(use(handle))
}

// Subkeys names the keys directly below.
func (k Key) Subkeys() (names []string, err error) {
	err = k.open(registry.ENUMERATE_SUB_KEYS, func(handle registry.Key) (err error) {
		names, err = handle.ReadSubKeyNames(0)
		return err
	})
	return names, err
}

func read(handle registry.Key, name string) (*Value, error) {
	for buffer := make([]byte, 256); ; {
		size, kind, err := handle.GetValue(name, buffer)
		switch {
		case errors.Is(err, registry.ErrShortBuffer):
			buffer = make([]byte, max(size, 2*len(buffer)))
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, err
		default:
			return &Value{Name: name, Type: Type(kind), Raw: buffer[:size]}, nil
		}
	}
}

// List returns the key's values.
func (k Key) List() (listing Listing, err error) {
	err = k.open(registry.QUERY_VALUE, func(handle registry.Key) error {
		info, err := handle.Stat()
		if err != nil {
			return err
		}
		listing.Written = info.ModTime()
		names, err := handle.ReadValueNames(0)
		for _, name := range names {
			if held, err := read(handle, name); err != nil {
				return err
			} else if held != nil {
				listing.Values = append(listing.Values, *held)
			}
		}
		return err
	})
	return listing, err
}

// Read returns one value, or nil if the key has none of that name.
func (k Key) Read(name string) (held *Value, err error) {
	err = k.open(registry.QUERY_VALUE, func(handle registry.Key) (err error) {
		held, err = read(handle, name)
		return err
	})
	return held, err
}

// Write stores a value, and makes the key if need be. A key made volatile lasts until the next boot.
func (k Key) Write(stored Value, volatile bool) error {
	path, pathErr := windows.UTF16PtrFromString(k.Path)
	name, nameErr := windows.UTF16PtrFromString(stored.Name)
	if err := errors.Join(pathErr, nameErr); err != nil {
		return k.explain(err)
	}
	var options uintptr
	if volatile {
		options = 1 // REG_OPTION_VOLATILE
	}
	var handle registry.Key
	err := advapi("RegCreateKeyExW", k.root(), uintptr(unsafe.Pointer(path)), 0, 0, options,
		uintptr(registry.SET_VALUE|registry.QUERY_VALUE|k.view()), 0, uintptr(unsafe.Pointer(&handle)), 0)
	if err != nil {
		return k.explain(err)
	}
	defer handle.Close()
	err = advapi("RegSetValueExW", uintptr(handle), uintptr(unsafe.Pointer(name)), 0, uintptr(stored.Type),
		uintptr(unsafe.Pointer(unsafe.SliceData(stored.Raw))), uintptr(len(stored.Raw)))
	if err == nil {
		err = advapi("RegFlushKey", uintptr(handle))
	}
	return k.explain(err)
}

// DeleteValue removes one value.
func (k Key) DeleteValue(name string) error {
	return k.open(registry.SET_VALUE, func(handle registry.Key) error { return handle.DeleteValue(name) })
}

func (k Key) deleteLeaf() error {
	path, err := windows.UTF16PtrFromString(k.Path)
	if err == nil {
		err = advapi("RegDeleteKeyExW", k.root(), uintptr(unsafe.Pointer(path)), uintptr(k.view()), 0)
	}
	return k.explain(err)
}

// Broadcast tells running programs that the settings have changed, the environment among them.
func Broadcast() error {
	const everyWindow, settingChange, abortIfHung, milliseconds = 0xffff, 0x1a, 2, 5000
	send := windows.NewLazySystemDLL("user32.dll").NewProc("SendMessageTimeoutW")
	if err := send.Find(); err != nil {
		return err
	}
	area := windows.StringToUTF16Ptr("Environment")
	if sent, _, err := send.Call(everyWindow, settingChange, 0, uintptr(unsafe.Pointer(area)), abortIfHung, milliseconds, 0); sent == 0 {
		return fmt.Errorf("cannot tell running programs of the change: %w", err)
	}
	return nil
}
