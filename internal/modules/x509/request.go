package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Subject is who a certificate is for.
type Subject struct {
	// Country is two letters.
	Country string `salt:"C,keyword,quoted,alias=countryName"`
	// State is the state or province.
	State string `salt:"ST,keyword,quoted,alias=SP,alias=stateOrProvinceName"`
	// Locality is the town.
	Locality string `salt:"L,keyword,quoted,alias=localityName"`
	// Organization is the company.
	Organization string `salt:"O,keyword,quoted,alias=organizationName"`
	// Unit is its department.
	Unit string `salt:"OU,keyword,quoted,alias=organizationUnitName"`
	// CommonName is the name.
	CommonName string `salt:"CN,keyword,quoted,alias=commonName"`
	// GivenName is a person's first name.
	GivenName string `salt:"GN,keyword,quoted,alias=givenName"`
	// Surname is a person's last name.
	Surname string `salt:"SN,keyword,quoted,alias=surname"`
	// Email is an address.
	Email string `salt:"Email,keyword,quoted,alias=emailAddress,alias=MAIL"`
}

type attribute struct {
	name string
	id   asn1.ObjectIdentifier
	text string
}

func (s Subject) attributes() []attribute {
	directory := func(last int) asn1.ObjectIdentifier { return asn1.ObjectIdentifier{2, 5, 4, last} }
	return []attribute{
		{"C", directory(6), s.Country}, {"ST", directory(8), s.State}, {"L", directory(7), s.Locality},
		{"O", directory(10), s.Organization}, {"OU", directory(11), s.Unit}, {"CN", directory(3), s.CommonName},
		{"GN", directory(42), s.GivenName}, {"SN", directory(4), s.Surname},
		{"emailAddress", asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, s.Email},
	}
}

func (s Subject) name() (name pkix.Name) {
	for _, each := range s.attributes() {
		var text any = each.text
		if each.name == "emailAddress" {
			text = asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(each.text)}
		}
		if each.text != "" {
			name.ExtraNames = append(name.ExtraNames, pkix.AttributeTypeAndValue{Type: each.id, Value: text})
		}
	}
	return name
}

// sameName compares two parsed names, whatever their order and their kinds of string.
func sameName(first, second pkix.Name) bool {
	set := func(name pkix.Name) map[string]bool {
		parts := map[string]bool{}
		for _, part := range name.Names {
			parts[fmt.Sprint(part)] = true
		}
		return parts
	}
	return maps.Equal(set(first), set(second))
}

// Identity is what a certificate and a request for one have in common.
type Identity struct {
	// PrivateKey is the subject's key, as a path or PEM text.
	PrivateKey string `salt:"private_key,keyword"`
	// PrivateKeyPassphrase decrypts it.
	PrivateKeyPassphrase string `salt:"private_key_passphrase,keyword"`
	// PublicKey is the subject's public key, or a private key or certificate that holds it.
	PublicKey string `salt:"public_key,keyword"`
	// PublicKeyPassphrase decrypts it.
	PublicKeyPassphrase string `salt:"public_key_passphrase,keyword"`
	// Digest is `sha256`, `sha384` or `sha512`.
	Digest string `salt:"algorithm,keyword,alias=digest" default:"sha256"`
	Subject
	Extensions

	_ bind.Unsupported `salt:"subject"`
	_ bind.Ignored     `salt:"version"`
}

func (i Identity) subjectKey() (source, passphrase string) {
	return cmp.Or(i.PrivateKey, i.PublicKey), cmp.Or(i.PrivateKeyPassphrase, i.PublicKeyPassphrase)
}

func (i Identity) signatureAlgorithm(key crypto.Signer) (x509.SignatureAlgorithm, error) {
	choices, ok := map[string][2]x509.SignatureAlgorithm{
		"sha256": {x509.SHA256WithRSA, x509.ECDSAWithSHA256},
		"sha384": {x509.SHA384WithRSA, x509.ECDSAWithSHA384},
		"sha512": {x509.SHA512WithRSA, x509.ECDSAWithSHA512},
	}[strings.ToLower(i.Digest)]
	if !ok {
		return 0, fmt.Errorf("the digest %s %w", i.Digest, bind.ErrUnsupported)
	}
	switch key.(type) {
	case *rsa.PrivateKey:
		return choices[0], nil
	case *ecdsa.PrivateKey:
		return choices[1], nil
	}
	return x509.PureEd25519, nil
}

func (i Identity) request() (*x509.CertificateRequest, error) {
	source, passphrase := i.subjectKey()
	if source == "" {
		return nil, errors.New("a request needs private_key")
	}
	key, err := readPrivateKey(source, passphrase)
	if err != nil {
		return nil, err
	}
	extensions, extensionsErr := i.encode()
	algorithm, err := i.signatureAlgorithm(key)
	if err = cmp.Or(extensionsErr, err); err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificateRequest(
		rand.Reader,
		&x509.CertificateRequest{Subject: i.name(), ExtraExtensions: extensions, SignatureAlgorithm: algorithm},
		key,
	)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificateRequest(der)
}

func encodeRequest(request *x509.CertificateRequest) string {
	return encode(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request.Raw})
}

func readRequest(source string) (*x509.CertificateRequest, error) {
	block, err := readBlock(source, "CERTIFICATE REQUEST")
	if err != nil {
		return nil, err
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return request, request.CheckSignature()
}

// RequestManaged ensures that a file holds a certificate signing request.
type RequestManaged struct {
	Target
	Identity
}

// Plan implements call.State.
func (a RequestManaged) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	text, err := a.current()
	if err != nil {
		return call.Plan{}, err
	}
	wanted, err := a.request()
	if err != nil {
		return cannotRead(err)
	}
	changes := value.DictOf("Old", a.Name+" is not a valid csr.", "New", value.DictOf("Subject", describeName(wanted.Subject)))
	if held, err := readRequest(text); err == nil {
		if sameName(held.Subject, wanted.Subject) && sameKey(held.PublicKey, wanted.PublicKey) &&
			sameExtensions(held.Extensions, wanted.Extensions) &&
			held.SignatureAlgorithm == wanted.SignatureAlgorithm {
			return a.manage(ctx, env, "")
		}
		changes.Set("Old", value.DictOf("Subject", describeName(held.Subject)))
	}
	return a.replace(env, "Request", changes, func() (string, error) { return encodeRequest(wanted), nil })
}
