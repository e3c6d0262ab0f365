package fetch

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/digest"
)

// Sum is a digest in lower-case hexadecimal, and its type.
type Sum struct {
	Type, Digest string
}

// NewHash returns the hash that Salt knows by a name such as "sha256".
func NewHash(name string) (hash.Hash, error) {
	return digest.New(strings.ToLower(name))
}

// SumFile returns the digest of a file.
func SumFile(path, hashType string) (Sum, error) {
	digest, err := NewHash(hashType)
	if err != nil {
		return Sum{}, err
	}
	file, err := safefile.Open(path)
	if err != nil {
		return Sum{}, err
	}
	defer file.Close()
	_, err = io.Copy(digest, file)
	return Sum{hashType, hex.EncodeToString(digest.Sum(nil))}, err
}

// bareSum tells a digest's type by its length.
func bareSum(digest string) (Sum, bool) {
	types := map[int]string{32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
	_, err := hex.DecodeString(digest)
	return Sum{types[len(digest)], strings.ToLower(digest)}, err == nil && types[len(digest)] != ""
}

// ParseSum reads DIGEST or TYPE=DIGEST.
func ParseSum(text string) (Sum, error) {
	named, digest, isTyped := strings.Cut(text, "=")
	if !isTyped {
		digest = text
	}
	sum, ok := bareSum(strings.TrimSpace(digest))
	if !ok {
		return Sum{}, fmt.Errorf("the hash %q is not DIGEST or TYPE=DIGEST for md5, sha1, sha224, sha256, sha384 or sha512", text)
	}
	if isTyped && !strings.EqualFold(strings.TrimSpace(named), sum.Type) {
		return Sum{}, fmt.Errorf("the hash %q has the length of a digest of type %s", text, sum.Type)
	}
	return sum, nil
}

// Expected returns the digest that Hash stands for, or none if Hash is empty.
func (s Source) Expected(ctx context.Context, env *call.Env) (Sum, error) {
	switch {
	case s.Hash == "":
		return Sum{}, nil
	case !strings.Contains(s.Hash, "://") && !filepath.IsAbs(s.Hash):
		return ParseSum(s.Hash)
	}
	type listKey struct{ Source }
	list := Source{Address: s.Hash, Saltenv: s.Saltenv, Insecure: s.Insecure}
	if _, inTree := list.InTree(env); inTree && list.Saltenv == "" {
		list.Saltenv = env.SourceEnv()
	}
	text, err := call.Observed(env, listKey{list}, func() (string, error) { return list.Render(ctx, env, "", nil) })
	if err != nil {
		return Sum{}, fmt.Errorf("cannot read source_hash: %w", err)
	}
	sum, found := FindSum(text, "", s.HashName, filepath.Base(s.Destination), Basename(s.Address))
	if !found {
		return Sum{}, fmt.Errorf("there is no digest in %s", Redact(s.Hash))
	}
	return sum, nil
}

// FindSum returns, from a list such as SHA256SUMS, the digest of the first of names that it has, or else its first digest.
// hashType, if not empty, passes over other types.
func FindSum(list, hashType string, names ...string) (Sum, bool) {
	var best Sum
	bestRank := len(names) + 1
	for line := range strings.Lines(strings.TrimPrefix(list, "\ufeff")) {
		line = strings.TrimSpace(line)
		rank := slices.IndexFunc(names, func(name string) bool { return mentions(line, name) })
		if rank < 0 {
			rank = len(names)
		}
		for word := range strings.FieldsFuncSeq(line, func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }) {
			if sum, ok := bareSum(word); ok && rank < bestRank && (hashType == "" || hashType == sum.Type) {
				best, bestRank = sum, rank
			}
		}
	}
	return best, best.Digest != ""
}

// mentions knows the forms "DIGEST  name", "DIGEST *dir/name", "name DIGEST" and "SHA256 (name) = DIGEST".
func mentions(line, name string) bool {
	if name == "" || name == "." {
		return false
	}
	if before, ok := strings.CutSuffix(line, name); ok && before != strings.TrimRight(before, " \t/\\*") {
		return true
	}
	return strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"\t") || strings.Contains(line, "("+name+")")
}

func (s Source) mismatch(want, have Sum) error {
	if want.Digest == "" || want == have {
		return nil
	}
	return fmt.Errorf("the %s digest of %s is %s, and source_hash says %s", want.Type, Redact(s.Address), have.Digest, want.Digest)
}

// Verify checks the source's file on this machine against a digest, if there is one.
func (s Source) Verify(local string, want Sum) error {
	if want.Digest == "" {
		return nil
	}
	have, err := SumFile(local, want.Type)
	if err != nil {
		return err
	}
	return s.mismatch(want, have)
}
