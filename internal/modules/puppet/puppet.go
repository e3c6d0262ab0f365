// Package puppet runs Puppet.
package puppet

import (
	"cmp"
	"context"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Register adds the puppet module.
func Register(r *call.Registry) { call.AddFunction[Run](r, "puppet.run", "puppet.noop") }

// Run runs `puppet agent --test` or `puppet apply`, and returns its exit code and output. A run that made changes succeeds.
type Run struct {
	// Args are `agent`, or `apply` and a manifest, and then flags without their dashes.
	Args []value.Value `salt:"args,rest"`
	// Settings are flags that have values, such as `tags=web`.
	Settings *value.Dict `salt:"kwargs,extra"`
}

// Run implements call.Function.
func (a Run) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	verb, flags, hasManifest := "agent", []string{"--color=false"}, false
	for _, arg := range a.Args {
		switch word := value.Str(arg); {
		case word == "agent" || word == "apply":
			verb = word
		case verb == "apply" && !hasManifest:
			flags = append(flags, word)
			hasManifest = true
		default:
			flags = append(flags, "--"+word)
		}
	}
	if verb == "agent" {
		flags = append(flags, "--test")
	}
	if env.Function == "puppet.noop" {
		flags = append(flags, "--noop")
	}
	for name, setting := range a.Settings.All() {
		flags = append(flags, "--"+value.Str(name), value.Str(setting))
	}
	program := cmp.Or(env.Which("puppet"), env.Which("/opt/puppetlabs/bin/puppet"), "puppet")
	// Puppet reads manifests in the machine's own locale.
	output, err := env.Exec(ctx, process.Command{Args: append([]string{program, verb}, flags...), Env: env.Environ.List()})
	if output.Code == 2 {
		output.Code = 0
	} else if output.Code != 0 {
		output.Code = 1
	}
	return job.Result{Value: output.Describe(), Retcode: output.Code}, err
}
