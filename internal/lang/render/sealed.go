package render

import (
	"context"
	"errors"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Sealed is Data for a file that needs nothing from a Host, so that when it is rendered cannot be observed.
// It reports false, having done nothing outside itself, for any other file and for one with a fault.
func (r *Renderer) Sealed(ctx context.Context, input Input) (Document, bool) {
	var host sealedHost
	document, err := r.Data(ctx, &host, input)
	return document, err == nil && !host.asked
}

type sealedHost struct{ asked bool }

func (h *sealedHost) refuse() error {
	h.asked = true
	return errors.New("the file needs a host")
}

func (h *sealedHost) HasFunction(string) bool {
	h.asked = true
	return false
}

func (h *sealedHost) FunctionNames() []string {
	h.asked = true
	return nil
}

func (h *sealedHost) ReadFile(context.Context, string, string) (*source.File, error) {
	return nil, h.refuse()
}

func (h *sealedHost) CallFunction(context.Context, string, []value.Value, *value.Dict) (value.Value, error) {
	return nil, h.refuse()
}

func (h *sealedHost) Variable(context.Context, string) (*value.Dict, error) { return nil, h.refuse() }
func (h *sealedHost) Decrypt(context.Context, string) (string, error)       { return "", h.refuse() }
