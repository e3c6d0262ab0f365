package pip

import (
	"os/exec"
	"testing"

	"brine/internal/call"
	"brine/internal/modules/statetest"
)

func TestAPackageThatPipLeavesIsNotRemoved(t *testing.T) {
	_, err := exec.LookPath("virtualenv")
	statetest.Need(t, err == nil, "virtualenv")
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell(`virtualenv --no-periodic-update env; mkdir -p outside/tiny-1.0.dist-info
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >outside/tiny-1.0.dist-info/METADATA`)
	machine.Refuses("pip.removed", "{name: tiny, bin_env: $T/env, env_vars: {PYTHONPATH: $T/outside}}", "still installed")
}
