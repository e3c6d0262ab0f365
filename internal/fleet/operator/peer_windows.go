package operator

import "errors"

func socketUID(int) (int, error) {
	return 0, errors.New("a master is not available on Windows")
}
