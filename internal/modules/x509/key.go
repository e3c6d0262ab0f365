package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

func isEncrypted(block *pem.Block) bool { return block.Headers["DEK-Info"] != "" }

func readPrivateKey(source, passphrase string) (crypto.Signer, error) {
	block, err := readBlock(source, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	der := block.Bytes
	if isEncrypted(block) {
		if der, err = x509.DecryptPEMBlock(block, []byte(passphrase)); err != nil { //nolint:staticcheck // Salt's keys have this form.
			return nil, errors.New("the passphrase cannot decrypt the private key")
		}
	}
	var key any
	switch block.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(der)
	case "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(der)
	default:
		return nil, fmt.Errorf("a key in the form %s %w", block.Type, bind.ErrUnsupported)
	}
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok {
		return nil, errors.New("the private key is damaged, or is of a kind that cannot sign")
	}
	return signer, nil
}

// KeyOptions describe a private key.
type KeyOptions struct {
	// Bits is its size: 2048 for RSA and 256 for an elliptic curve, unless given.
	Bits int `salt:"bits,alias=keysize"`
	// Passphrase encrypts it.
	Passphrase string `salt:"passphrase"`
	// Cipher is `aes_128_cbc`, `aes_192_cbc`, `aes_256_cbc` or `des_ede3_cbc`.
	Cipher string `salt:"cipher" default:"aes_128_cbc"`
	// Algorithm is `rsa`, `ec` or `ed25519`.
	Algorithm string `salt:"algo" default:"rsa"`

	_ bind.Ignored `salt:"verbose"`
}

func (o KeyOptions) curve() elliptic.Curve {
	return map[int]elliptic.Curve{0: elliptic.P256(), 256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}[o.Bits]
}

func (o KeyOptions) cipher() x509.PEMCipher {
	return map[string]x509.PEMCipher{
		"aes_128_cbc": x509.PEMCipherAES128, "aes_192_cbc": x509.PEMCipherAES192, "aes_256_cbc": x509.PEMCipherAES256, "des_ede3_cbc": x509.PEMCipher3DES,
	}[o.Cipher]
}

func (o KeyOptions) check() error {
	switch {
	case o.cipher() == 0:
		return fmt.Errorf("the cipher %s %w", o.Cipher, bind.ErrUnsupported)
	case o.Algorithm != "rsa" && o.Algorithm != "ec" && o.Algorithm != "ed25519":
		return fmt.Errorf("the algo %s %w", o.Algorithm, bind.ErrUnsupported)
	case o.Algorithm == "ec" && o.curve() == nil:
		return errors.New("an elliptic curve has 256, 384 or 521 bits")
	case o.Algorithm == "rsa" && o.Bits != 0 && (o.Bits < 1024 || o.Bits > 16384):
		return errors.New("an RSA key has from 1024 to 16384 bits")
	}
	return nil
}

func (o KeyOptions) describes(key crypto.Signer) bool {
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return o.Algorithm == "rsa" && key.N.BitLen() == cmp.Or(o.Bits, 2048)
	case *ecdsa.PrivateKey:
		return o.Algorithm == "ec" && key.Curve == o.curve()
	}
	return o.Algorithm == "ed25519"
}

func (o KeyOptions) generate() (_ string, err error) {
	var key crypto.Signer
	switch o.Algorithm {
	case "rsa":
		key, err = rsa.GenerateKey(rand.Reader, cmp.Or(o.Bits, 2048))
	case "ec":
		key, err = ecdsa.GenerateKey(o.curve(), rand.Reader)
	default:
		_, key, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return "", err
	}
	return o.encodeKey(key)
}

func (o KeyOptions) encodeKey(key crypto.Signer) (_ string, err error) {
	block := &pem.Block{Type: "PRIVATE KEY"}
	switch key := key.(type) {
	case *rsa.PrivateKey:
		block.Type, block.Bytes = "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)
	case *ecdsa.PrivateKey:
		block.Type = "EC PRIVATE KEY"
		block.Bytes, err = x509.MarshalECPrivateKey(key)
	default:
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(key)
	}
	if err == nil && o.Passphrase != "" {
		block, err = x509.EncryptPEMBlock(rand.Reader, block.Type, block.Bytes, []byte(o.Passphrase), o.cipher()) //nolint:staticcheck // Salt's keys have this form.
	}
	if err != nil {
		return "", err
	}
	return encode(block), nil
}

// PrivateKeyManaged ensures that a file holds a private key of some kind and size.
type PrivateKeyManaged struct {
	Target
	KeyOptions
	// New makes a new key on every run. It is for use with `prereq`.
	New bool `salt:"new"`
	// Overwrite replaces a file that cannot be read as a key, which is otherwise an error.
	Overwrite bool `salt:"overwrite"`
}

// Plan implements call.State.
func (a PrivateKeyManaged) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	text, err := a.current()
	if err = cmp.Or(err, a.check()); err != nil {
		return call.Plan{}, err
	}
	a.keepPrivate()
	if text != "" {
		key, err := readPrivateKey(a.Name, a.Passphrase)
		if err != nil && !a.Overwrite {
			return call.Plan{}, fmt.Errorf("%s: %w; `overwrite: True` would replace it", a.Name, err)
		}
		if err == nil && !a.New && a.describes(key) {
			if block, _ := readBlock(text, "PRIVATE KEY"); a.Passphrase != "" && !isEncrypted(block) {
				return a.replace(env, "Private key", value.DictOf("passphrase", true), func() (string, error) { return a.encodeKey(key) })
			}
			return a.manage(ctx, env, "")
		}
	}
	return a.replace(env, "Private key", value.DictOf("new", "New private key generated"), a.generate)
}
