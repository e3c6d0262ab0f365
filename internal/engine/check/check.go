// Package check finds what is wrong with a state tree, without running a command or changing anything.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/compile/top"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// checker checks one tree for one machine.
type checker struct {
	*Report
	env *call.Env
	// doubtful is set when the pillar is incomplete, so that a template's failure may not be its own.
	doubtful bool
	// compiled holds the SLS files seen so far, and declared the IDs and names in them.
	compiled map[call.Address]bool
	declared map[string]bool
	// elsewhere holds the requisites that unassigned files left open, which another file may meet.
	elsewhere []openRequisite
	templates map[call.Address]bool
}

type openRequisite struct {
	name  string
	fault error
}

// Tree checks the highstate of env's machine, and then each SLS file that the highstate does not reach.
// env must be Inert. pillarFaults are those met while compiling its pillar.
func Tree(ctx context.Context, env *call.Env, pillarFaults []error, report *Report) {
	checker := &checker{Report: report, env: env, doubtful: len(pillarFaults) > 0,
		compiled: map[call.Address]bool{}, declared: map[string]bool{}, templates: map[call.Address]bool{}}
	report.Add(Error, pillarFaults...)
	picks, err := top.Reader{Env: env, Tree: env.Tree, File: env.Config.Text("state_top")}.States(ctx, env.Saltenv)
	checker.Add(Error, err)
	checker.compile(ctx, picks, true)
	envs, err := env.Tree.Environments(ctx)
	checker.Add(Error, err)
	for _, saltenv := range envs {
		checker.checkRest(ctx, saltenv, len(picks) > 0)
	}
	for _, open := range checker.elsewhere {
		if checker.declared[open.name] {
			checker.Add(Undecided, qualify(open.fault, "another SLS has it, so this one works only when applied with that one"))
		} else {
			checker.Add(Error, open.fault)
		}
	}
	report.Files = len(checker.compiled)
	if report.Files == 0 && len(report.Findings) == 0 {
		checker.Add(Error, errors.New("the tree has no SLS files"))
	}
	report.sort()
}

func (c *checker) checkRest(ctx context.Context, saltenv string, hasHighstate bool) {
	names, err := c.env.Tree.SLSNames(ctx, saltenv)
	c.Add(Error, err)
	topFile := strings.TrimSuffix(strings.TrimPrefix(c.env.Config.Text("state_top"), "salt://"), ".sls")
	for _, name := range names {
		if name != topFile && !strings.HasPrefix(name, ".") && !c.compiled[call.Address{Saltenv: saltenv, Path: name}] {
			doubtful := c.doubtful
			c.doubtful = doubtful || hasHighstate
			c.compile(ctx, []top.Pick{{Saltenv: saltenv, SLS: name}}, false)
			c.doubtful = doubtful
		}
	}
	entries, err := c.env.Tree.List(ctx, saltenv, "_")
	c.Add(Error, err)
	for _, entry := range entries {
		if custom := c.env.Registry.Extensions; custom != nil && path.Ext(entry.Path) == ".py" {
			file, err := c.env.Tree.Read(ctx, saltenv, entry.Path)
			if err == nil {
				err = file.Locate(0).Wrap(custom.Unsupported(entry.Path))
			}
			c.Add(Error, err)
		}
	}
}

// compile checks some SLS files together. whole says that they are all that a run would have.
func (c *checker) compile(ctx context.Context, picks []top.Pick, whole bool) {
	high := sls.Load(ctx, c.env, picks)
	for _, file := range high.Files() {
		c.compiled[file] = true
		c.declared[file.Path] = true
	}
	for _, fault := range high.Errors {
		c.addRenderFault(ctx, fault)
	}
	complete := len(high.Unrendered) == 0
	high.Errors = nil
	disabled, _ := bind.Known[struct {
		Names []string `salt:"disabled_requisites"`
	}](c.env.Config.Values)
	steps := high.Compile(disabled.Names)
	c.Add(Warning, high.Warnings...)
	open := func(name string, fault error) {
		switch {
		case !complete:
			c.Add(Undecided, qualify(fault, "a file that did not render may have it"))
		case whole:
			c.Add(Error, fault)
		default:
			c.elsewhere = append(c.elsewhere, openRequisite{name, fault})
		}
	}
	for _, fault := range high.Errors {
		if missing, ok := errors.AsType[*sls.MissingError](fault); ok {
			open(missing.Name, fault)
		} else {
			c.Add(Error, fault)
		}
	}
	// A reactor's files are kept in the tree too, and what they declare are not states.
	if !whole && slices.ContainsFunc(steps, isReaction) {
		return
	}
	for _, step := range steps {
		c.declared[step.ID], c.declared[step.Name] = true, true
		c.checkStep(ctx, step)
		for _, requisite := range step.Requisites {
			if _, name := requisite.Reference(); len(requisite.Targets) == 0 {
				open(name, requisite.Missing(step))
			}
		}
	}
	c.Add(Error, cycles(steps)...)
	c.States += len(steps)
}

func isReaction(step *sls.Step) bool {
	return step.Module == "local" || step.Module == "runner" || step.Module == "wheel"
}

// addRenderFault doubts a failure that another machine's grains or pillar could mend. A syntax error is one for every machine.
func (c *checker) addRenderFault(ctx context.Context, fault error) {
	mendable := render.DependsOnData(fault) && !errors.Is(fault, call.ErrUnknown) && !errors.Is(fault, call.ErrInert)
	switch {
	case mendable && c.doubtful:
		c.Add(Undecided, qualify(fault, "other grains or pillar may mend this"))
	case mendable && c.hasCustomGrains(ctx):
		c.Add(Error, qualify(fault, "a check does not run the tree's _grains; --grains or --minion gives their values"))
	default:
		c.Add(Error, fault)
	}
}

func (c *checker) hasCustomGrains(ctx context.Context) bool {
	entries, _ := c.env.Tree.List(ctx, cmp.Or(c.env.Saltenv, "base"), "_grains/") // checkRest reports a tree that cannot be listed.
	return len(entries) > 0
}

func qualify(fault error, doubt string) error {
	if placed, ok := errors.AsType[*source.Error](fault); ok {
		return placed.Position.Errorf("%w (%s)", placed.Err, doubt)
	}
	return fmt.Errorf("%w (%s)", fault, doubt)
}

// cycles finds the requisite cycles, each once.
func cycles(steps []*sls.Step) []error {
	var found []error
	var path []*sls.Step
	onPath, visited := make([]bool, len(steps)), make([]bool, len(steps))
	var visit func(*sls.Step)
	visit = func(step *sls.Step) {
		if onPath[step.Index] {
			found = append(found, sls.Cycle(path[slices.Index(path, step):]))
		}
		if visited[step.Index] {
			return
		}
		visited[step.Index], onPath[step.Index], path = true, true, append(path, step)
		for _, requisite := range step.Requisites {
			// A prereq waits for a prediction, and it is its target that waits for the state.
			if requisite.Kind != sls.Listen && requisite.Kind != sls.Prereq {
				for _, target := range requisite.Targets {
					visit(target)
				}
			}
		}
		onPath[step.Index], path = false, path[:len(path)-1]
	}
	for _, step := range steps {
		visit(step)
	}
	return found
}

func texts(items value.Value) []string {
	var all []string
	for _, item := range value.OneOrMany(items) {
		// A source may be a dict from its address to its hash.
		if dict, ok := item.(*value.Dict); ok {
			all = append(all, dict.Names()...)
		} else {
			all = append(all, value.Str(item))
		}
	}
	return all
}
