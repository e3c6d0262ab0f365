package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/roots"
	"brine/internal/compile/sls"
	"brine/internal/host/grains"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Package runs a packed state run: a tar.gz with lowstate.json, a folder of files for each
// environment and, if wanted, pillar.json and roster_grains.json.
type Package struct {
	// Path is the archive, on this machine.
	Path string `salt:"pkg_path,required"`
	// Sum is the digest that the archive must have.
	Sum string `salt:"pkg_sum,required"`
	// HashType is that digest's algorithm.
	HashType string `salt:"hash_type,required"`
	lenient
}

// Run implements call.Function.
func (a Package) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	folder, err := os.MkdirTemp("", "brine-state-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := a.unpack(ctx, env, folder); err != nil {
		return nil, err
	}
	low, lowErr := readJSON(folder, "lowstate.json")
	pillar, pillarErr := readJSON(folder, "pillar.json")
	facts, grainsErr := readJSON(folder, "roster_grains.json")
	steps, stepsErr := packedSteps(low)
	if err := errors.Join(lowErr, pillarErr, grainsErr, stepsErr); err != nil {
		return nil, err
	}
	packed := env.Job
	packed.Files = roots.FromFolders(value.DictOf("__env__", filepath.Join(folder, "__env__")))
	if facts, ok := facts.(*value.Dict); ok {
		packed.GrainSource = grains.Fixed{Dict: facts}
	}
	options := a.options(env)
	options.Override = pillar
	return options.execute(ctx, env.NewEnv(packed), "base", func(s *session) (job.Result, error) {
		sls.Link(steps, s.settings.Disabled)
		return s.run(ctx, steps, steps), nil
	})
}

func (a Package) unpack(ctx context.Context, env *call.Env, folder string) error {
	sum, err := env.Call(ctx, "file.get_hash", []value.Value{a.Path, a.HashType}, nil)
	if err != nil {
		return err
	}
	if !strings.EqualFold(value.Str(sum.Value), a.Sum) {
		return fmt.Errorf("%s has the %s digest %s, not %s", a.Path, a.HashType, sum.Value, a.Sum)
	}
	// tar refuses members that would land outside the folder.
	_, err = env.Tool(ctx, "tar", "-xz", "--no-same-owner", "-f", a.Path, "-C", folder)
	return err
}

// readJSON returns nil for a file that the archive lacks.
func readJSON(folder, name string) (value.Value, error) {
	text, err := os.ReadFile(filepath.Join(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file := &source.File{Name: name, Text: string(text)}
	return json.Load(file.Text, file)
}

func packedSteps(low value.Value) ([]*sls.Step, error) {
	items, ok := value.Items(low)
	if !ok {
		return nil, fmt.Errorf("lowstate.json %w", bind.Mismatch("a list of states", low))
	}
	steps := make([]*sls.Step, len(items))
	for i, item := range items {
		dict, _ := item.(*value.Dict)
		var err error
		steps[i], err = sls.FromLow(dict)
		if err != nil {
			return nil, fmt.Errorf("state %d of lowstate.json: %w", i+1, err)
		}
	}
	return steps, nil
}
