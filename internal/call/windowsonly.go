package call

import "errors"

// ErrWindowsOnly marks something that is declared everywhere, so that it can be checked, and that only Windows can do.
var ErrWindowsOnly = errors.New("works only on Windows")
