package process

import (
	"strings"

	"brine/internal/lang/value"
)

// Describe returns the output in the shape of cmd.run_all.
func (o Output) Describe() *value.Dict {
	const space = " \t\r\n"
	return value.DictOf("pid", o.PID, "retcode", o.Code, "stdout", strings.TrimRight(o.Stdout, space), "stderr", strings.TrimRight(o.Stderr, space))
}
