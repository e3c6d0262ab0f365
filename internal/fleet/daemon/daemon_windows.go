package daemon

import (
	"context"
	"errors"

	"golang.org/x/sys/windows"

	"brine/internal/host/account"
)

const noFollow = windows.FILE_FLAG_OPEN_REPARSE_POINT

// Detach refuses: what runs in the background on Windows is a service.
func Detach([]string) error {
	return errors.New("--daemon is not available on Windows: use `brine service install`")
}

// Reporter has no parent to tell.
func Reporter() func(error) { return func(error) {} }

// NotifyReady has no systemd to tell.
func NotifyReady() {}

// Become refuses: a service's account is set in the service control manager.
func Become(context.Context, account.User, ...string) error {
	return errors.New("changing user is not available on Windows")
}
