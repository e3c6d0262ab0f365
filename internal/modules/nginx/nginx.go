// Package nginx asks nginx about itself.
package nginx

import (
	"context"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// Register adds the nginx module.
func Register(r *call.Registry) {
	call.AddQuery[Version](r, "nginx.version")
	call.AddFunction[ConfigTest](r, "nginx.configtest")
}

// Version returns nginx's version.
type Version struct{}

// Run implements call.Function.
func (Version) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := env.Succeed(ctx, process.Command{Args: []string{"nginx", "-v"}})
	line, _, _ := strings.Cut(output.Stderr, "\n")
	return line[strings.LastIndex(line, "/")+1:], err
}

// ConfigTest checks nginx's configuration.
type ConfigTest struct{}

// Run implements call.Function.
func (ConfigTest) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	output, err := env.Command(ctx, process.Command{Args: []string{"nginx", "-t"}})
	said := strings.TrimSpace(output.Stderr)
	if output.Code != 0 {
		return value.DictOf("comment", "Syntax Error", "stderr", said, "result", false), err
	}
	return value.DictOf("comment", "Syntax OK", "stdout", said, "result", true), err
}
