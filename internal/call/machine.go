package call

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/host/process"
	"brine/internal/lang/render"
	"brine/internal/lang/value"
)

// Machine is what the jobs of one master or minion share. Nothing about any one job is kept here.
type Machine struct {
	Config   *config.Config
	Registry *Registry
	Renderer *render.Renderer
	Log      *slog.Logger
	// Environ is the environment that each job starts from.
	Environ *process.Environ

	modules moduleSettings
}

type moduleSettings struct {
	Disabled []string `salt:"disable_modules"`
	Allowed  []string `salt:"whitelist_modules"`
}

// NewMachine returns a Machine for the given settings.
func NewMachine(settings *config.Config, registry *Registry, log *slog.Logger) (*Machine, error) {
	renderSettings, renderErr := config.Section[render.Settings](settings)
	modules, modulesErr := config.Section[moduleSettings](settings)
	if err := errors.Join(renderErr, modulesErr); err != nil {
		return nil, err
	}
	renderer, err := render.New(renderSettings)
	if err != nil {
		return nil, fmt.Errorf("the renderer settings in %s: %w", settings.Dir, err)
	}
	environ := process.NewEnviron(os.Environ())
	if runtime.GOOS != "windows" {
		environ.Set("PATH", withSystemFolders(os.Getenv("PATH")))
	}
	return &Machine{Config: settings, Registry: registry, Renderer: renderer, Log: log, Environ: environ, modules: modules}, nil
}

// withSystemFolders completes the short PATH that cron and some service managers give.
func withSystemFolders(path string) string {
	folders := strings.FieldsFunc(path, func(char rune) bool { return char == os.PathListSeparator })
	for _, folder := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"} {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, string(os.PathListSeparator))
}

// permit refuses a function whose module the settings turn off.
func (m *Machine) permit(function string) error {
	module, _, _ := strings.Cut(function, ".")
	// Salt's settings name the cmd module by its file.
	listed := func(names []string) bool {
		return slices.Contains(names, module) || module == "cmd" && slices.Contains(names, "cmdmod")
	}
	if listed(m.modules.Disabled) || len(m.modules.Allowed) > 0 && !listed(m.modules.Allowed) {
		return fmt.Errorf("'%s' %w: the settings turn its module off", function, ErrUnknown)
	}
	return nil
}

// Grains supplies a machine's grains. It is safe for concurrent use.
type Grains interface {
	value.Source
	// Refresh forgets what was gathered, and reads the grains file again.
	Refresh(ctx context.Context) error
}

// Pillar is a compiled pillar.
type Pillar struct {
	// Data lists the faults under "_errors" if some file did not render.
	Data *value.Dict
	// Secrets are the values that were decrypted for it.
	Secrets []string
}

// PillarRequest says which pillar to compile.
type PillarRequest struct {
	Saltenv, Pillarenv string
	// Override, which may be nil, is laid over the result.
	Override *value.Dict
}

// Pillars supplies a machine's pillar, from its own disk or from a master. The caller owns each result.
type Pillars interface {
	// Current returns the pillar that the machine holds.
	Current(ctx context.Context, env *Env) (Pillar, error)
	// Compile renders the pillar afresh.
	Compile(ctx context.Context, env *Env, request PillarRequest) (Pillar, error)
	// Refresh renders afresh the pillar that the machine holds.
	Refresh(ctx context.Context, env *Env) error
}
