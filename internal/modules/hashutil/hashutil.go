// Package hashutil has the functions for digests, HMACs and base64.
package hashutil

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"os"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/digest"
	"brine/internal/lang/jinja/filter"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Digest](r, "hashutil.digest")
	call.AddQuery[NamedDigest](r, "hashutil.md5_digest", "hashutil.sha256_digest", "hashutil.sha512_digest")
	call.AddQuery[DigestFile](r, "hashutil.digest_file")
	call.AddQuery[Encode](r, "hashutil.base64_b64encode")
	call.AddQuery[EncodeLines](r, "hashutil.base64_encodestring")
	call.AddQuery[EncodeFile](r, "hashutil.base64_encodefile")
	call.AddQuery[Decode](r, "hashutil.base64_b64decode", "hashutil.base64_decodestring")
	call.AddQuery[Compute](r, "hashutil.hmac_compute")
	call.AddQuery[Verify](r, "hashutil.hmac_signature")
	call.AddQuery[VerifyGitHub](r, "hashutil.github_signature")
}

type input struct {
	// Text is what to work on.
	Text string `salt:"instr,required"`
}

// Digest returns the digest of a text, in hexadecimal.
type Digest struct {
	input
	// Algorithm is md5, sha256, sha512 or another.
	Algorithm string `salt:"checksum" default:"md5"`
}

// Run implements call.Function.
func (a Digest) Run(context.Context, *call.Env) (value.Value, error) {
	return digest.Hex(a.Algorithm, a.Text)
}

// NamedDigest returns the digest that the function is named for.
type NamedDigest struct{ input }

// Run implements call.Function.
func (a NamedDigest) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return digest.Hex(strings.TrimSuffix(strings.TrimPrefix(env.Function, "hashutil."), "_digest"), a.Text)
}

// DigestFile returns the digest of a file.
type DigestFile struct {
	// Path is the file.
	Path string `salt:"infile,required"`
	// Algorithm is md5, sha256, sha512 or another.
	Algorithm string `salt:"checksum" default:"md5"`
}

// Run implements call.Function.
func (a DigestFile) Run(context.Context, *call.Env) (value.Value, error) {
	sum, err := fetch.SumFile(a.Path, a.Algorithm)
	return sum.Digest, err
}

// Encode returns a text in base64, on one line.
type Encode struct{ input }

// Run implements call.Function.
func (a Encode) Run(context.Context, *call.Env) (value.Value, error) {
	return base64.StdEncoding.EncodeToString([]byte(a.Text)), nil
}

// EncodeLines returns a text in base64, in lines of 76 characters.
type EncodeLines struct{ input }

// Run implements call.Function.
func (a EncodeLines) Run(context.Context, *call.Env) (value.Value, error) {
	const bytesPerLine = 57
	var lines []byte
	for piece := range slices.Chunk([]byte(a.Text), bytesPerLine) {
		lines = append(base64.StdEncoding.AppendEncode(lines, piece), '\n')
	}
	return string(lines), nil
}

// EncodeFile returns a file in base64, in lines of 76 characters.
type EncodeFile struct {
	// Path is the file.
	Path string `salt:"fname,required"`
}

// Run implements call.Function.
func (a EncodeFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	data, err := os.ReadFile(a.Path)
	if err != nil {
		return nil, err
	}
	return EncodeLines{input{string(data)}}.Run(ctx, env)
}

// Decode returns what a base64 text holds.
type Decode struct{ input }

// Run implements call.Function.
func (a Decode) Run(context.Context, *call.Env) (value.Value, error) {
	return filter.DecodeBase64(a.Text)
}

// Compute returns the HMAC-SHA256 of a text, in hexadecimal.
type Compute struct {
	// Text is what is signed.
	Text string `salt:"string,required"`
	// Secret is the key.
	Secret string `salt:"shared_secret,required"`
}

func (a Compute) sign(algorithm string) ([]byte, error) {
	if _, err := digest.New(algorithm); err != nil {
		return nil, err
	}
	signer := hmac.New(func() hash.Hash {
		made, _ := digest.New(algorithm)
		return made
	}, []byte(a.Secret))
	signer.Write([]byte(a.Text))
	return signer.Sum(nil), nil
}

// Run implements call.Function.
func (a Compute) Run(context.Context, *call.Env) (value.Value, error) {
	signature, err := a.sign("sha256")
	return hex.EncodeToString(signature), err
}

// Verify reports whether an HMAC-SHA256, in base64, is right.
type Verify struct {
	Compute
	// Challenge is the signature to test.
	Challenge string `salt:"challenge_hmac,required"`
}

// Run implements call.Function.
func (a Verify) Run(context.Context, *call.Env) (value.Value, error) {
	signature, err := a.sign("sha256")
	return hmac.Equal(base64.StdEncoding.AppendEncode(nil, signature), []byte(a.Challenge)), err
}

// VerifyGitHub reports whether a signature of the form ALGORITHM=HEX is right.
type VerifyGitHub struct{ Verify }

// Run implements call.Function.
func (a VerifyGitHub) Run(context.Context, *call.Env) (value.Value, error) {
	algorithm, challenge, _ := strings.Cut(a.Challenge, "=")
	signature, err := a.sign(algorithm)
	return err == nil && hmac.Equal(hex.AppendEncode(nil, signature), []byte(challenge)), err
}
