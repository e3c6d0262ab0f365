// Package random has the functions for random texts and numbers. With a seed they give Salt's own numbers.
package random

import (
	"context"
	secure "crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/digest"
	"brine/internal/lang/pyrandom"
	"brine/internal/lang/value"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Text](r, "random.get_str")
	call.AddQuery[Integer](r, "random.rand_int")
	call.AddQuery[Seeded](r, "random.seed")
	call.AddQuery[Hash](r, "random.hash")
	call.AddQuery[Encode](r, "random.str_encode")
}

// Text returns a random text that is fit for a password.
type Text struct {
	// Length is the number of characters.
	Length int `salt:"length" default:"20"`
	// Chars, if given, are the only characters to draw from.
	Chars string `salt:"chars"`
	// Lowercase draws from a to z.
	Lowercase bool `salt:"lowercase" default:"true"`
	// Uppercase draws from A to Z.
	Uppercase bool `salt:"uppercase" default:"true"`
	// Digits draws from 0 to 9.
	Digits bool `salt:"digits" default:"true"`
	// Punctuation draws from ASCII's signs.
	Punctuation bool             `salt:"punctuation" default:"true"`
	_           bind.Unsupported `salt:"whitespace printable"`
}

// Run implements call.Function.
func (a Text) Run(context.Context, *call.Env) (value.Value, error) {
	const maxLength = 1 << 20
	alphabet := []rune(a.Chars)
	for char := '!'; char <= '~' && a.Chars == ""; char++ {
		wanted := a.Punctuation
		switch {
		case 'a' <= char && char <= 'z':
			wanted = a.Lowercase
		case 'A' <= char && char <= 'Z':
			wanted = a.Uppercase
		case '0' <= char && char <= '9':
			wanted = a.Digits
		}
		if wanted {
			alphabet = append(alphabet, char)
		}
	}
	if len(alphabet) == 0 || a.Length < 0 || a.Length > maxLength {
		return nil, errors.New("there must be characters to draw from, and a length of at most a million")
	}
	text := make([]rune, a.Length)
	for i := range text {
		index, _ := secure.Int(secure.Reader, big.NewInt(int64(len(alphabet)))) // The system's source cannot fail.
		text[i] = alphabet[index.Int64()]
	}
	return string(text), nil
}

// Integer returns a whole number from start to end, both included.
type Integer struct {
	// Start is the lowest.
	Start int `salt:"start" default:"1"`
	// End is the highest.
	End int `salt:"end" default:"10"`
	// Seed, a whole number or a text, makes the choice repeatable.
	Seed value.Value `salt:"seed"`
}

// Run implements call.Function.
func (a Integer) Run(context.Context, *call.Env) (value.Value, error) {
	count := a.End - a.Start + 1
	if count <= 0 {
		return nil, errors.New("the range is empty")
	}
	var generator *pyrandom.Random
	switch seed := a.Seed.(type) {
	case nil:
		return a.Start + rand.IntN(count), nil
	case int:
		generator = pyrandom.New(big.NewInt(int64(seed)))
	case *big.Int:
		generator = pyrandom.New(seed)
	case string:
		generator = pyrandom.FromText(seed)
	case value.Bytes:
		generator = pyrandom.FromText(string(seed))
	default:
		return nil, fmt.Errorf("the seed %w", bind.Mismatch("a whole number or text", seed))
	}
	return a.Start + generator.Below(count), nil
}

// Seeded returns a number below a limit that is always the same for this machine.
type Seeded struct {
	// Limit is one more than the highest.
	Limit int `salt:"range" default:"10"`
	// Seed takes the place of the machine's id.
	Seed value.Value `salt:"hash"`
}

// Run implements call.Function.
func (a Seeded) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Seed == nil {
		a.Seed = env.ID
	}
	return Integer{End: a.Limit - 1, Seed: a.Seed}.Run(ctx, env)
}

// Hash returns the digest of a text, in hexadecimal.
type Hash struct {
	// Text is what to digest.
	Text string `salt:"value,required"`
	// Algorithm is the digest's name.
	Algorithm string `salt:"algorithm" default:"sha512"`
}

// Run implements call.Function.
func (a Hash) Run(context.Context, *call.Env) (value.Value, error) {
	return digest.Hex(a.Algorithm, a.Text)
}

// Encode returns a text in base64.
type Encode struct {
	// Text is what to encode.
	Text string `salt:"value,required"`
	// Encoder must be base64.
	Encoder string `salt:"encoder" default:"base64"`
}

// Run implements call.Function.
func (a Encode) Run(context.Context, *call.Env) (value.Value, error) {
	if a.Encoder != "base64" {
		return nil, errors.New("the only encoder is base64")
	}
	return base64.StdEncoding.EncodeToString([]byte(a.Text)), nil
}
