package service

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// windowsManager asks for only the access that each call needs. Package mgr asks for all, which protected services refuse.
type windowsManager struct{}

func nativeManager() controlManager { return windowsManager{} }

func connect(access uint32, use func(*mgr.Mgr) error) error {
	handle, err := windows.OpenSCManager(nil, nil, windows.SC_MANAGER_CONNECT|access)
	if err != nil {
		return fmt.Errorf("cannot reach the service control manager: %w", err)
	}
	defer windows.CloseServiceHandle(handle) //nolint:errcheck // It was just opened.
	return use(&mgr.Mgr{Handle: handle})
}

func open(name string, access uint32, use func(*mgr.Service) error) error {
	err := connect(0, func(manager *mgr.Mgr) error {
		wide, err := windows.UTF16PtrFromString(name)
		if err != nil {
			return err
		}
		handle, err := windows.OpenService(manager.Handle, wide, access)
		if err != nil {
			return err
		}
		opened := &mgr.Service{Name: name, Handle: handle}
		defer opened.Close()
		return use(opened)
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) || errors.Is(err, windows.ERROR_INVALID_NAME):
		err = errNoService
	case errors.Is(err, windows.ERROR_SERVICE_DISABLED):
		err = errors.New("it is disabled; `enable: true` lets it start")
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (windowsManager) services() (names []string, err error) {
	err = connect(windows.SC_MANAGER_ENUMERATE_SERVICE, func(manager *mgr.Mgr) (err error) {
		names, err = manager.ListServices()
		return err
	})
	return names, err
}

func (windowsManager) status(name string) (status runStatus, err error) {
	err = open(name, windows.SERVICE_QUERY_STATUS, func(opened *mgr.Service) error {
		var raw windows.SERVICE_STATUS_PROCESS
		var needed uint32
		err := windows.QueryServiceStatusEx(
			opened.Handle,
			windows.SC_STATUS_PROCESS_INFO,
			(*byte)(unsafe.Pointer(&raw)),
			uint32(unsafe.Sizeof(raw)),
			&needed,
		)
		status = runStatus{
			state: runState(raw.CurrentState), pid: raw.ProcessId, accepts: raw.ControlsAccepted,
			exitCode: raw.Win32ExitCode, ownCode: raw.ServiceSpecificExitCode, checkPoint: raw.CheckPoint, waitHint: raw.WaitHint,
		}
		return err
	})
	return status, err
}

// queried returns the answer of a call that may ask for a larger buffer.
func queried[T any](query func(buffer *byte, size uint32, needed *uint32) error) (*T, error) {
	for size := uint32(1024); ; {
		buffer, needed := make([]byte, size), size
		err := query(&buffer[0], size, &needed)
		if !errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) || needed <= size {
			return (*T)(unsafe.Pointer(&buffer[0])), err
		}
		size = needed
	}
}

// optional reads a setting that a service can do without, such as a description whose resource is missing.
func optional[T any](opened *mgr.Service, level uint32) *T {
	setting, err := queried[T](func(buffer *byte, size uint32, needed *uint32) error {
		return windows.QueryServiceConfig2(opened.Handle, level, buffer, size, needed)
	})
	if err != nil {
		return new(T)
	}
	return setting
}

func (windowsManager) config(name string) (config registration, err error) {
	err = open(name, windows.SERVICE_QUERY_CONFIG, func(opened *mgr.Service) error {
		raw, err := queried[windows.QUERY_SERVICE_CONFIG](func(buffer *byte, size uint32, needed *uint32) error {
			return windows.QueryServiceConfig(opened.Handle, (*windows.QUERY_SERVICE_CONFIG)(unsafe.Pointer(buffer)), size, needed)
		})
		if err != nil {
			return err
		}
		text := windows.UTF16PtrToString
		config = registration{
			kind: raw.ServiceType, startType: raw.StartType, errorControl: raw.ErrorControl, tag: raw.TagId,
			binaryPath: text(raw.BinaryPathName), loadOrderGroup: text(raw.LoadOrderGroup),
			account: text(raw.ServiceStartName), displayName: text(raw.DisplayName),
			description: text(optional[windows.SERVICE_DESCRIPTION](opened, windows.SERVICE_CONFIG_DESCRIPTION).Description),
			delayed:     isDelayed(opened),
		}
		for next := raw.Dependencies; text(next) != ""; {
			config.dependencies = append(config.dependencies, text(next))
			next = (*uint16)(unsafe.Add(unsafe.Pointer(next), 2*len(utf16.Encode([]rune(text(next))))+2))
		}
		return nil
	})
	return config, err
}

func isDelayed(opened *mgr.Service) bool {
	return optional[windows.SERVICE_DELAYED_AUTO_START_INFO](opened, windows.SERVICE_CONFIG_DELAYED_AUTO_START_INFO).IsDelayedAutoStartUp != 0
}

func (windowsManager) sid(name string) string {
	if sid, _, _, err := windows.LookupSID("", `NT SERVICE\`+name); err == nil {
		return sid.String()
	}
	return ""
}

func (windowsManager) activeDependents(name string) (names []string, err error) {
	err = open(name, windows.SERVICE_ENUMERATE_DEPENDENTS, func(opened *mgr.Service) (err error) {
		names, err = opened.ListDependentServices(svc.Active)
		return err
	})
	return names, err
}

func except(err error, harmless windows.Errno) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

func (windowsManager) send(name string, order order) error {
	if order == orderStart {
		return open(name, windows.SERVICE_START, func(opened *mgr.Service) error {
			return except(opened.Start(), windows.ERROR_SERVICE_ALREADY_RUNNING)
		})
	}
	access, command := uint32(windows.SERVICE_STOP), svc.Stop
	if order == orderContinue {
		access, command = windows.SERVICE_PAUSE_CONTINUE, svc.Continue
	}
	return open(name, access, func(opened *mgr.Service) error {
		status, err := opened.Control(command)
		if order == orderStop && status.State == svc.StopPending {
			return nil
		}
		return except(err, windows.ERROR_SERVICE_NOT_ACTIVE)
	})
}

// wide returns nil, which means no change, for a text that was not given.
func wide(text *string) *uint16 {
	if text == nil {
		return nil
	}
	return &utf16.Encode([]rune(*text + "\x00"))[0]
}

func wideList(texts *[]string) *uint16 {
	if texts == nil {
		return nil
	}
	given := slices.DeleteFunc(slices.Clone(*texts), func(text string) bool { return text == "" })
	return wide(new(strings.Join(given, "\x00") + "\x00"))
}

func number(given *uint32) uint32 {
	if given == nil {
		return windows.SERVICE_NO_CHANGE
	}
	return *given
}

func (windowsManager) create(name string, to amendment) error {
	return connect(windows.SC_MANAGER_CREATE_SERVICE, func(manager *mgr.Mgr) error {
		handle, err := windows.CreateService(manager.Handle, wide(&name), wide(to.displayName), windows.SERVICE_CHANGE_CONFIG,
			number(to.kind), number(to.startType), number(to.errorControl), wide(to.binaryPath), wide(to.loadOrderGroup), nil,
			wideList(to.dependencies), wide(to.account), wide(to.password))
		if err != nil {
			return fmt.Errorf("cannot create %s: %w", name, err)
		}
		return errors.Join(amendOptional(handle, to), windows.CloseServiceHandle(handle))
	})
}

func (windowsManager) amend(name string, to amendment) error {
	return open(name, windows.SERVICE_CHANGE_CONFIG|windows.SERVICE_QUERY_CONFIG, func(opened *mgr.Service) error {
		err := windows.ChangeServiceConfig(opened.Handle, number(to.kind), number(to.startType), number(to.errorControl), wide(to.binaryPath),
			wide(to.loadOrderGroup), nil, wideList(to.dependencies), wide(to.account), wide(to.password), wide(to.displayName))
		if err != nil {
			return err
		}
		// A driver has no such setting, and so cannot be given even its default.
		if to.delayed != nil && *to.delayed == isDelayed(opened) {
			to.delayed = nil
		}
		return amendOptional(opened.Handle, to)
	})
}

func amendOptional(handle windows.Handle, to amendment) (err error) {
	if to.description != nil {
		err = windows.ChangeServiceConfig2(
			handle,
			windows.SERVICE_CONFIG_DESCRIPTION,
			(*byte)(unsafe.Pointer(&windows.SERVICE_DESCRIPTION{Description: wide(to.description)})),
		)
	}
	if to.delayed != nil && err == nil {
		var info windows.SERVICE_DELAYED_AUTO_START_INFO
		if *to.delayed {
			info.IsDelayedAutoStartUp = 1
		}
		err = windows.ChangeServiceConfig2(handle, windows.SERVICE_CONFIG_DELAYED_AUTO_START_INFO, (*byte)(unsafe.Pointer(&info)))
	}
	return err
}

func (windowsManager) remove(name string) error {
	return open(name, windows.DELETE, func(opened *mgr.Service) error {
		return except(opened.Delete(), windows.ERROR_SERVICE_MARKED_FOR_DELETE)
	})
}
