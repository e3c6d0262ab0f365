package bell

import (
	"errors"
	"os"
)

func open(string) (*os.File, error) {
	return nil, errors.ErrUnsupported
}

// Ring does nothing: on Windows, a listener is woken every second.
func Ring(string) {}
