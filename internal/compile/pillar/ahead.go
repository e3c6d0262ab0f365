package pillar

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"brine/internal/compile/top"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
)

// early is a file that was rendered before its turn.
type early struct {
	file     *source.File
	document render.Document
}

// renderAhead renders, on every processor, the picked files that use nothing outside themselves.
// Most of a large pillar is such data. Every other file, and every fault, is left for its turn.
func (r *run) renderAhead(ctx context.Context, picks []top.Pick) {
	if len(picks) < 2 {
		return
	}
	var rendering errgroup.Group
	rendering.SetLimit(runtime.GOMAXPROCS(0))
	r.ahead = make(map[renderKey]*early, len(picks))
	for _, pick := range picks {
		key, slot := renderKey{saltenv: pick.Saltenv, sls: pick.SLS}, &early{}
		if r.ahead[key] != nil {
			continue
		}
		r.ahead[key] = slot
		rendering.Go(func() error {
			return r.env.Protect(func() error {
				file, path, err := r.tree.ReadSLS(ctx, pick.Saltenv, pick.SLS)
				if err != nil {
					return err
				}
				if document, ok := r.env.Renderer.Sealed(ctx, render.Input{File: file, Path: path, Saltenv: pick.Saltenv, SLS: pick.SLS}); ok {
					*slot = early{file, document}
				}
				return nil
			})
		})
	}
	_ = rendering.Wait() // The file's turn finds its fault again.
}

// render uses what was rendered ahead once, and only if no template has changed the machine since.
func (r *run) render(ctx context.Context, input render.Input) (render.Document, error) {
	key := renderKey{saltenv: input.Saltenv, sls: input.SLS}
	if held := r.ahead[key]; held != nil && held.file == input.File && input.Variables.Len() == 0 {
		delete(r.ahead, key)
		return held.document, nil
	}
	return r.env.Renderer.Data(ctx, r.env.TemplateHost(ctx, r.tree), input)
}
