// Package digest finds hash functions by the names that Salt's users know them by.
package digest

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
)

// New returns the hash function with a name of Python's hashlib, such as "sha256".
func New(name string) (hash.Hash, error) {
	switch name {
	case "md5":
		return md5.New(), nil
	case "sha1":
		return sha1.New(), nil
	case "sha224":
		return sha256.New224(), nil
	case "sha256":
		return sha256.New(), nil
	case "sha384":
		return sha512.New384(), nil
	case "sha512":
		return sha512.New(), nil
	case "sha3_224":
		return sha3.New224(), nil
	case "sha3_256":
		return sha3.New256(), nil
	case "sha3_384":
		return sha3.New384(), nil
	case "sha3_512":
		return sha3.New512(), nil
	}
	return nil, fmt.Errorf("the hash type %q is not supported; use md5, sha1, sha224, sha256, sha384, sha512 or a sha3_ one", name)
}

// Hex returns the named digest of data, in hexadecimal.
func Hex(name, data string) (string, error) {
	hasher, err := New(name)
	if err != nil {
		return "", err
	}
	hasher.Write([]byte(data))
	return hex.EncodeToString(hasher.Sum(nil)), nil
}
