package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"brine/internal/config"
	"brine/internal/lang/msgpack"
)

// SaltDir is the folder of Salt's keys for the same role. Brine only reads it.
func SaltDir(settings *config.Config) string {
	if inSaltCluster(settings) {
		return settings.Text("cluster_pki_dir")
	}
	return settings.UnderRoot("pki_dir")
}

func inSaltCluster(settings *config.Config) bool {
	return settings.Role == config.Master && settings.Text("cluster_id") != "" && settings.Text("cluster_pki_dir") != ""
}

// SaltKey returns the private key that Salt has for the same role, or nil if it has none.
func SaltKey(settings *config.Config) (crypto.Signer, error) {
	// The minions of a Salt cluster know its masters by the cluster's key.
	name := string(settings.Role)
	if inSaltCluster(settings) {
		name = "cluster"
	}
	key, err := ReadPrivate(filepath.Join(SaltDir(settings), name+".pem"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return key, err
}

// Statement is something that one of Salt's keys vouches for. Salt itself signs nothing of this form.
type Statement [sha256.Size]byte

// Succession says that a minion's new key takes over its id, at one master only.
func Succession(id string, minion, master ed25519.PublicKey) Statement {
	return sha256.Sum256([]byte("brine minion succession\x00" + string(minion) + string(master) + id))
}

func endorsement(master ed25519.PublicKey) Statement {
	return sha256.Sum256([]byte("brine master endorsement\x00" + string(master)))
}

// Sign signs with an RSA key.
func (s Statement) Sign(key crypto.Signer) ([]byte, error) {
	return key.Sign(rand.Reader, s[:], &rsa.PSSOptions{Hash: crypto.SHA256})
}

// SignedBy reports whether signature is key's.
func (s Statement) SignedBy(key crypto.PublicKey, signature []byte) bool {
	public, ok := key.(*rsa.PublicKey)
	return ok && rsa.VerifyPSS(public, crypto.SHA256, s[:], signature, nil) == nil
}

// vouched is the content of the certificate extension in which Salt's master key vouches for Brine's.
type vouched struct {
	Key       []byte `msg:"key"`
	Signature []byte `msg:"signature"`
}

// The arc is the one kept for examples and private use between two ends: nothing else reads these certificates.
func endorsementID() asn1.ObjectIdentifier {
	return asn1.ObjectIdentifier{2, 999, 4505, 1}
}

// Endorse returns an extension for a master's certificate, which lets a minion that trusts saltKey trust that master.
func Endorse(master ed25519.PublicKey, saltKey crypto.Signer) (pkix.Extension, error) {
	signature, signErr := endorsement(master).Sign(saltKey)
	public, keyErr := x509.MarshalPKIXPublicKey(saltKey.Public())
	content, err := msgpack.Marshal(vouched{Key: public, Signature: signature})
	return pkix.Extension{Id: endorsementID(), Value: content}, errors.Join(signErr, keyErr, err)
}

// Endorser returns the key of Salt's that vouches for a master's certificate, or nil.
func Endorser(certificate *x509.Certificate) crypto.PublicKey {
	master, ok := certificate.PublicKey.(ed25519.PublicKey)
	for _, extension := range certificate.Extensions {
		if !ok || !extension.Id.Equal(endorsementID()) {
			continue
		}
		content, _ := msgpack.Unmarshal[vouched](extension.Value) // Malformed content verifies nothing.
		if key, err := x509.ParsePKIXPublicKey(content.Key); err == nil && endorsement(master).SignedBy(key, content.Signature) {
			return key
		}
	}
	return nil
}

// GeneratePair writes NAME.pem and NAME.pub, a key for seeding a minion with before it starts.
func GeneratePair(folder, name string, bits int) error {
	if bits < 2048 || bits > 16384 {
		return fmt.Errorf("a key has 2048 to 16384 bits, not %d", bits)
	}
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	private, err := os.OpenFile(filepath.Join(folder, name+".pem"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	_, err = private.Write(PrivatePEM(key))
	return errors.Join(err, private.Close(), os.WriteFile(filepath.Join(folder, name+".pub"), []byte(PublicPEM(key.Public())), 0o644))
}
