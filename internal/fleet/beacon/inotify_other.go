//go:build !linux

package beacon

import (
	"errors"

	"brine/internal/lang/value"
)

func newInotify(*value.Dict) (sensor, error) {
	return nil, errors.New("only Linux has inotify")
}
