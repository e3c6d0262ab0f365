package x509

import (
	"context"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Output says where something new goes.
type Output struct {
	// Path is a file to write it to.
	Path string `salt:"path"`
	// Text returns it instead.
	Text bool `salt:"text"`
}

func (o Output) deliver(text string, meta safefile.Meta) (value.Value, error) {
	switch {
	case o.Path == "":
		return text, nil
	case o.Text:
		return nil, errors.New("give path or text, and not both")
	}
	return "PEM written to " + o.Path, safefile.Replace(o.Path, strings.NewReader(text), meta)
}

// CreatePrivateKey makes a private key.
type CreatePrivateKey struct {
	Output
	KeyOptions
}

// Run implements call.Function.
func (a CreatePrivateKey) Run(context.Context, *call.Env) (value.Value, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	text, err := a.generate()
	if err != nil {
		return nil, err
	}
	return a.deliver(text, safefile.Meta{Mode: new(safefile.Mode(0o600))})
}

// CreateCertificate makes a certificate.
type CreateCertificate struct {
	Output
	// Overwrite, if False, leaves a file that exists.
	Overwrite bool `salt:"overwrite" default:"true"`
	Issuance
}

// Run implements call.Function.
func (a CreateCertificate) Run(_ context.Context, env *call.Env) (value.Value, error) {
	if !a.Overwrite && safefile.Stat(a.Path).Exists() {
		return a.Path + " exists, and was left as it is", nil
	}
	certificate, _, err := a.issue(env)
	if err != nil {
		return nil, err
	}
	return a.deliver(encode(certificateBlock(certificate)), safefile.Meta{})
}

// CreateRequest makes a certificate signing request.
type CreateRequest struct {
	Output
	Identity
}

// Run implements call.Function.
func (a CreateRequest) Run(context.Context, *call.Env) (value.Value, error) {
	request, err := a.request()
	if err != nil {
		return nil, err
	}
	return a.deliver(encodeRequest(request), safefile.Meta{})
}

func describeName(name pkix.Name) *value.Dict {
	parts := &value.Dict{}
	for _, known := range (Subject{}).attributes() {
		for _, part := range name.Names {
			if part.Type.Equal(known.id) {
				parts.Set(known.name, fmt.Sprint(part.Value))
			}
		}
	}
	return parts
}

func describe(certificate *x509.Certificate) *value.Dict {
	colons := func(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }
	fingerprint, size := sha256.Sum256(certificate.Raw), 256
	switch key := certificate.PublicKey.(type) {
	case *rsa.PublicKey:
		size = key.N.BitLen()
	case *ecdsa.PublicKey:
		size = key.Params().BitSize
	}
	return value.DictOf("Version", certificate.Version, "Key Size", size, "Serial Number", colons(certificate.SerialNumber.Bytes()),
		"SHA-256 Finger Print", colons(fingerprint[:]), "Subject", describeName(certificate.Subject), "Issuer", describeName(certificate.Issuer),
		"Not Before", certificate.NotBefore.Format(time.DateTime), "Not After", certificate.NotAfter.Format(time.DateTime))
}

// ReadCertificate returns a certificate's subject, issuer, dates, serial number, key size and fingerprint.
type ReadCertificate struct {
	// Certificate is a path or PEM text.
	Certificate string `salt:"certificate,required"`
}

// Run implements call.Function.
func (a ReadCertificate) Run(context.Context, *call.Env) (value.Value, error) {
	certificate, err := readCertificate(a.Certificate)
	if err != nil {
		return nil, err
	}
	return describe(certificate), nil
}

// GetPEMEntry returns the first PEM entry of a text or a file, with its line breaks put right.
type GetPEMEntry struct {
	// Text is a path or PEM text.
	Text string `salt:"text,required"`
	// Type is the kind of entry, such as `CERTIFICATE`.
	Type string `salt:"pem_type"`
}

// Run implements call.Function.
func (a GetPEMEntry) Run(context.Context, *call.Env) (value.Value, error) {
	block, err := readBlock(a.Text, a.Type)
	if err != nil {
		return nil, err
	}
	return encode(block), nil
}

// GetPEMEntries returns the first PEM entry of each file that matches a glob and has one.
type GetPEMEntries struct {
	// Glob matches the files.
	Glob string `salt:"glob_path,required"`
}

// Run implements call.Function.
func (a GetPEMEntries) Run(context.Context, *call.Env) (value.Value, error) {
	paths, err := filepath.Glob(a.Glob)
	found := &value.Dict{}
	for _, path := range paths {
		if block, err := readBlock(path, ""); err == nil {
			found.Set(path, encode(block))
		}
	}
	return found, err
}
