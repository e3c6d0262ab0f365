// Package log has the functions with which templates write to the log.
package log

import (
	"context"
	"log/slog"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Debug](r, "log.debug")
	call.AddQuery[Info](r, "log.info")
	call.AddQuery[Warning](r, "log.warning")
	call.AddQuery[Error](r, "log.error", "log.critical", "log.exception")
}

type entry struct {
	// Message is what to log. Decrypted pillar values in it are masked.
	Message value.Value `salt:"message,required"`
}

func (e entry) write(ctx context.Context, env *call.Env, level slog.Level) (value.Value, error) {
	if env.Log.Enabled(ctx, level) {
		env.Log.Log(ctx, level, env.Mask(value.Str(e.Message)), "jid", env.JID)
	}
	return true, nil
}

// Debug logs a message at the level debug.
type Debug struct{ entry }

// Run implements call.Function.
func (a Debug) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.write(ctx, env, slog.LevelDebug)
}

// Info logs a message at the level info.
type Info struct{ entry }

// Run implements call.Function.
func (a Info) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.write(ctx, env, slog.LevelInfo)
}

// Warning logs a message at the level warning.
type Warning struct{ entry }

// Run implements call.Function.
func (a Warning) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.write(ctx, env, slog.LevelWarn)
}

// Error logs a message at the level error.
type Error struct{ entry }

// Run implements call.Function.
func (a Error) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.write(ctx, env, slog.LevelError)
}
