package functions

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io/fs"

	"brine/internal/call"
	"brine/internal/fleet/pki"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Finger gives the fingerprint of this minion's key, or "" if it has none yet.
type Finger struct {
	// HashType can only be sha256.
	HashType string `salt:"hash_type" default:"sha256"`
}

// Run implements call.Function.
func (a Finger) Run(_ context.Context, env *call.Env) (value.Value, error) {
	key, err := pki.ReadPrivate(pki.MinionKeyFile(env.Config, env.ID))
	if err != nil {
		return a.show(nil, err)
	}
	return a.show(key.Public(), nil)
}

func (a Finger) show(key crypto.PublicKey, err error) (value.Value, error) {
	switch {
	case a.HashType != "sha256":
		return nil, fmt.Errorf("the hash_type %q %w", a.HashType, bind.ErrUnsupported)
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return nil, err
	}
	return pki.Fingerprint(key), nil
}

// FingerMaster gives the fingerprint of the master's key that this minion has pinned, or "" if there is none yet.
type FingerMaster Finger

// Run implements call.Function.
func (a FingerMaster) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return Finger(a).show(pki.ReadPublic(pki.PinFile(env.Config)))
}
