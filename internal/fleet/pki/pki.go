// Package pki makes and reads the keys that masters and minions are known by.
package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/host/safefile"
)

// MasterKeyFile is where a master keeps its key.
func MasterKeyFile(settings *config.Config) string {
	return filepath.Join(settings.StateDir(), "pki", "master.pem")
}

// MinionKeyFile is where a minion keeps its key. Each id has its own, so machines that were made from one image do not share one.
func MinionKeyFile(settings *config.Config, id string) string {
	sum := sha256.Sum256([]byte(id))
	return filepath.Join(settings.StateDir(), "pki", fmt.Sprintf("minion-%x.pem", sum[:6]))
}

// PinFile is where a minion keeps the key of the master that it first met.
func PinFile(settings *config.Config) string {
	return filepath.Join(settings.StateDir(), "pki", "minion_master.pub")
}

// OwnKey reads the key at path, or makes it. Processes that race get the same key.
func OwnKey(path string) (ed25519.PrivateKey, error) {
	signer, err := ReadPrivate(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(path); err == nil {
			signer, err = ReadPrivate(path)
		}
	}
	if err != nil {
		return nil, err
	}
	key, ok := signer.(ed25519.PrivateKey)
	if !ok {
		return nil, fmt.Errorf("%s is not an Ed25519 key", path)
	}
	return key, nil
}

func create(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	if err := safefile.Write(draft, PrivatePEM(key), 0o400); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return safefile.SyncDir(filepath.Dir(path))
}

func readPEM[T any](path string, parse func(*pem.Block) (T, error)) (key T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return key, fmt.Errorf("%s does not hold a key in PEM form", path)
	}
	if key, err = parse(block); err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ReadPrivate reads one of Brine's private keys, or one of Salt's.
func ReadPrivate(path string) (crypto.Signer, error) {
	return readPEM(path, func(block *pem.Block) (crypto.Signer, error) {
		if block.Type == "RSA PRIVATE KEY" {
			return x509.ParsePKCS1PrivateKey(block.Bytes)
		}
		key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
		signer, ok := key.(crypto.Signer)
		if err == nil && !ok {
			err = errors.New("the key cannot sign")
		}
		return signer, err
	})
}

// ReadPublic reads a public key.
func ReadPublic(path string) (crypto.PublicKey, error) {
	return readPEM(path, func(block *pem.Block) (crypto.PublicKey, error) {
		if block.Type == "RSA PUBLIC KEY" {
			return x509.ParsePKCS1PublicKey(block.Bytes)
		}
		return x509.ParsePKIXPublicKey(block.Bytes)
	})
}

// PrivatePEM returns the text of an Ed25519 or RSA key.
func PrivatePEM(key crypto.Signer) []byte {
	encoded, _ := x509.MarshalPKCS8PrivateKey(key) // Both kinds always encode.
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
}

// PublicPEM returns the text of a public key.
func PublicPEM(key crypto.PublicKey) string {
	encoded, _ := x509.MarshalPKIXPublicKey(key) // What was parsed or generated always encodes.
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: encoded}))
}

// Fingerprint is the SHA-256 of the lines between a key's PEM markers, which is what Salt shows for its own keys.
func Fingerprint(key crypto.PublicKey) string {
	_, body, _ := strings.Cut(PublicPEM(key), "\n")
	body, _, _ = strings.Cut(body, "-----END")
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256([]byte(body))), " ", ":")
}

// Certificate wraps a key for TLS. Only the key and the extensions mean anything: no clock or name is checked.
func Certificate(key ed25519.PrivateKey, extensions ...pkix.Extension) (tls.Certificate, error) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC), ExtraExtensions: extensions}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}, err
}
