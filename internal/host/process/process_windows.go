package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/sys/windows"
)

// maxLine is the longest command line that CreateProcess takes, in UTF-16 units.
const maxLine = 32766

// KillGroup has nothing to do: Windows ends a command's processes when the Brine that started it dies.
func KillGroup(int) {}

// SignalGroup reports that Windows has no signals.
func SignalGroup(int, syscall.Signal) bool { return false }

// Signal ends one process, whatever the signal but 0, and reports whether there was one.
func Signal(pid int, signal syscall.Signal) (bool, error) {
	target, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if signal != 0 {
		err = windows.TerminateProcess(target, uint32(signal))
	}
	return err == nil, errors.Join(err, windows.CloseHandle(target))
}

func (c Command) isolate(_ context.Context, child *exec.Cmd) (err error) {
	if c.User != nil || c.Group != nil {
		return errors.New("running a command as another user or group is not available on Windows")
	}
	line := c.Line
	switch {
	case line != "":
	case IsBatch(child.Path):
		line, err = BatchLine(append([]string{child.Path}, c.Args[1:]...))
	default:
		line = windows.ComposeCommandLine(c.Args)
	}
	if len(utf16.Encode([]rune(line))) > maxLine {
		return fmt.Errorf("the command line is longer than the %d characters that Windows allows", maxLine)
	}
	// A hidden console of its own keeps the command from prompting, and from a Ctrl+C that is meant for Brine.
	child.SysProcAttr = &syscall.SysProcAttr{CmdLine: line, CreationFlags: windows.CREATE_NO_WINDOW}
	return err
}

// family is a command and all that it starts: a job object, which ends them if this process dies.
type family struct {
	mutex sync.Mutex
	job   windows.Handle
}

// start holds the command suspended until it is in its job, so that nothing that it starts is outside.
func start(child *exec.Cmd) (*family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	started := &family{job: job}
	child.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if err = errors.Join(child.Start(), started.limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)); err == nil {
		err = started.admit(child.Process.Pid)
	}
	if err == nil {
		return started, nil
	}
	started.release()
	if child.Process != nil {
		_, _ = child.Process.Kill(), child.Wait() // It never ran.
	}
	return nil, err
}

func (f *family) admit(pid int) error {
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(child) //nolint:errcheck // It was just opened.
	if err := windows.AssignProcessToJobObject(f.job, child); err != nil {
		return err
	}
	// Package exec closes the first thread's handle, so ResumeThread cannot be used.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(child)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// limit lets a process leave the job if it asks to, as one can leave its process group on Unix.
func (f *family) limit(flags uint32) error {
	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}
	limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	// The call takes the address as a number, so the limits must not move.
	var pinned runtime.Pinner
	pinned.Pin(limits)
	defer pinned.Unpin()
	_, err := windows.SetInformationJobObject(
		f.job,
		windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)),
		uint32(unsafe.Sizeof(*limits)),
	)
	return err
}

func (f *family) kill() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.job != 0 {
		_ = windows.TerminateJobObject(f.job, 1) // Its processes may all have ended.
	}
}

// release lets whatever a finished command left running go on.
func (f *family) release() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	_, _ = f.limit(0), windows.CloseHandle(f.job)
	f.job = 0
}

// exitCode is signed, as cmd.exe and PowerShell show it.
func exitCode(state *os.ProcessState) int {
	return int(int32(state.ExitCode()))
}

// decode turns output into UTF-8. Newer programs print that already; cmd.exe and older ones use the console's OEM code page.
func decode(output string) string {
	const oemCodePage = 1
	if utf8.ValidString(output) {
		return output
	}
	wide := make([]uint16, len(output))
	size, err := windows.MultiByteToWideChar(oemCodePage, 0, unsafe.StringData(output), int32(len(output)), &wide[0], int32(len(wide)))
	if err != nil {
		return output
	}
	return string(utf16.Decode(wide[:size]))
}
