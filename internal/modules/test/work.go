package test

import (
	"context"
	"crypto/rand"
	"errors"
	"math/big"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Fibonacci returns a Fibonacci number, and the seconds that it took to find.
type Fibonacci struct {
	// Place is which one, up to a million.
	Place int `salt:"num,required"`
}

// Run implements call.Function.
func (a Fibonacci) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	if a.Place < 0 || a.Place > 1_000_000 {
		return nil, errors.New("the number must be from 0 to a million")
	}
	began := time.Now()
	this := big.NewInt(0)
	next := big.NewInt(1)
	for i := 0; i < a.Place && ctx.Err() == nil; i++ {
		this, next = next, this.Add(this, next)
	}
	var found value.Value = this
	if this.IsInt64() {
		found = int(this.Int64())
	}
	return value.NewList(found, time.Since(began).Seconds()), context.Cause(ctx)
}

// RandomHash returns the hash of a random text.
type RandomHash struct {
	_ bind.Ignored `salt:"size"`
	// HashType names the algorithm.
	HashType string `salt:"hash_type" default:"sha256"`
}

// Run implements call.Function.
func (a RandomHash) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return env.Call(ctx, "random.hash", []value.Value{rand.Text(), a.HashType}, nil)
}
