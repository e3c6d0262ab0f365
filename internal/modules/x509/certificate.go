package x509

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Issuance describes a certificate that this machine signs.
type Issuance struct {
	// SigningKey is the key that signs, as a path or PEM text. With no other key, the certificate is for this one.
	SigningKey string `salt:"signing_private_key,keyword"`
	// SigningKeyPassphrase decrypts it.
	SigningKeyPassphrase string `salt:"signing_private_key_passphrase,keyword"`
	// SigningCertificate is the authority's certificate. With none, the certificate is self-signed.
	SigningCertificate string `salt:"signing_cert,keyword"`
	// Request is a signing request, which gives the key, and the subject and extensions that no argument does.
	Request string `salt:"csr,keyword"`
	// DaysValid is how long it lasts: 365 days, or 30 with the feature `x509_v2`.
	DaysValid int `salt:"days_valid,keyword"`
	// NotBefore is when it starts, in UTC, as `2027-01-31 12:00:00`.
	NotBefore string `salt:"not_before,keyword"`
	// NotAfter is when it ends, in place of `days_valid`.
	NotAfter string `salt:"not_after,keyword"`
	// SerialNumber is a number, or hexadecimal text. The default is random.
	SerialNumber value.Value `salt:"serial_number,keyword"`
	Identity

	_ bind.Ignored     `salt:"serial_bits"`
	_ bind.Unsupported `salt:"ca_server signing_policy copypath prepend_cn managed_private_key pkcs12_passphrase pkcs12_encryption_compat pkcs12_friendlyname"`
}

// template returns all of the certificate that does not depend on who signs it.
func (i Issuance) template(env *call.Env) (_ *x509.Certificate, err error) {
	days := 365
	if usesV2(env) {
		days = 30
	}
	now := time.Now().UTC()
	template := &x509.Certificate{Subject: i.name(), NotBefore: now, NotAfter: now.AddDate(0, 0, cmp.Or(i.DaysValid, days))}
	for field, given := range map[*time.Time]string{&template.NotBefore: i.NotBefore, &template.NotAfter: i.NotAfter} {
		if given != "" {
			if *field, err = time.Parse(time.DateTime, given); err != nil {
				return nil, fmt.Errorf("%q is not a time such as 2027-01-31 12:00:00", given)
			}
		}
	}
	if i.SerialNumber != nil {
		digits, base := value.Str(i.SerialNumber), 10
		if _, isText := i.SerialNumber.(string); isText {
			digits, base = strings.ReplaceAll(digits, ":", ""), 16
		}
		template.SerialNumber, _ = new(big.Int).SetString(digits, base)
		if template.SerialNumber == nil {
			return nil, errors.New("serial_number must be a number, or hexadecimal text")
		}
	}
	template.ExtraExtensions, err = i.encode()
	return template, err
}

// subjectPublicKey returns the key to certify, and completes the template from the request, if there is one.
func (i Issuance) subjectPublicKey(template *x509.Certificate, signer crypto.Signer) (crypto.PublicKey, error) {
	if source, passphrase := i.subjectKey(); source != "" {
		return readPublicKey(source, passphrase)
	}
	if i.Request == "" {
		return signer.Public(), nil
	}
	request, err := readRequest(i.Request)
	if err != nil {
		return nil, err
	}
	if i.Subject == (Subject{}) {
		template.RawSubject = request.RawSubject
	}
	for _, asked := range request.Extensions {
		// A request does not get to make itself an authority.
		refused := asked.Id.String() == "2.5.29.19"
		for _, given := range template.ExtraExtensions {
			refused = refused || given.Id.Equal(asked.Id)
		}
		if !refused {
			template.ExtraExtensions = append(template.ExtraExtensions, asked)
		}
	}
	return request.PublicKey, nil
}

// keyIdentifier follows the first method of RFC 5280, as OpenSSL does.
func keyIdentifier(key crypto.PublicKey) ([]byte, error) {
	var info struct {
		Algorithm asn1.RawValue
		Key       asn1.BitString
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err == nil {
		_, err = asn1.Unmarshal(der, &info)
	}
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:], err
}

// issue signs a certificate in memory, and returns it with the key that verifies it.
func (i Issuance) issue(env *call.Env) (*x509.Certificate, crypto.PublicKey, error) {
	template, err := i.template(env)
	if err != nil || i.SigningKey == "" {
		return nil, nil, cmp.Or(err, errors.New("a certificate needs signing_private_key"))
	}
	signer, err := readPrivateKey(i.SigningKey, i.SigningKeyPassphrase)
	if err != nil {
		return nil, nil, err
	}
	key, err := i.subjectPublicKey(template, signer)
	if err != nil {
		return nil, nil, err
	}
	authority := template
	if i.SigningCertificate != "" {
		authority, err = readCertificate(i.SigningCertificate)
	} else if !sameKey(key, signer.Public()) {
		err = errors.New("a certificate for another key than signing_private_key needs signing_cert")
	}
	var identifierErr, algorithmErr error
	template.SubjectKeyId, identifierErr = keyIdentifier(key)
	template.SignatureAlgorithm, algorithmErr = i.signatureAlgorithm(signer)
	if err = cmp.Or(err, identifierErr, algorithmErr); err != nil {
		return nil, nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority, key, signer)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, signer.Public(), err
}

func certificateBlock(certificate *x509.Certificate) *pem.Block {
	return &pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}
}

// CertificateManaged ensures that a file holds a certificate, and renews it in time.
type CertificateManaged struct {
	Target
	// DaysRemaining renews it when fewer days are left: 90, or 7 with the feature `x509_v2`, and at most half its life unless given. 0 never does.
	DaysRemaining *int `salt:"days_remaining"`
	// Append are certificates to put after it, as paths or PEM text.
	Append []string `salt:"append_certs"`
	Issuance
}

// fault says why the certificate that the file holds will not do, or is empty.
func (a CertificateManaged) fault(env *call.Env, held, wanted *x509.Certificate, signer crypto.PublicKey) string {
	var different []string
	for property, same := range map[string]bool{
		"Subject":           sameName(held.Subject, wanted.Subject),
		"Issuer":            sameName(held.Issuer, wanted.Issuer),
		"Public Key":        sameKey(held.PublicKey, wanted.PublicKey),
		"Issuer Public Key": (&x509.Certificate{PublicKey: signer}).CheckSignature(held.SignatureAlgorithm, held.RawTBSCertificate, held.Signature) == nil,
		"Algorithm":         held.SignatureAlgorithm == wanted.SignatureAlgorithm,
		"X509v3 Extensions": sameExtensions(held.Extensions, wanted.Extensions),
		"Serial Number":     a.SerialNumber == nil || held.SerialNumber.Cmp(wanted.SerialNumber) == 0,
		"Not Before":        a.NotBefore == "" || held.NotBefore.Equal(wanted.NotBefore),
		"Not After":         a.NotAfter == "" || held.NotAfter.Equal(wanted.NotAfter),
	} {
		if !same {
			different = append(different, property)
		}
	}
	slices.Sort(different)
	if different != nil {
		return "Certificate properties are different: " + strings.Join(different, ", ")
	}
	const day = 24 * time.Hour
	margin := 90 * day
	if usesV2(env) {
		margin = 7 * day
	}
	if life := time.Until(wanted.NotAfter); a.DaysRemaining != nil {
		margin = time.Duration(*a.DaysRemaining) * day
	} else {
		margin = min(margin, life/2)
	}
	if left := time.Until(held.NotAfter); margin > 0 && a.NotAfter == "" && left < margin {
		return fmt.Sprintf("Certificate needs renewal: %d days remaining but it needs to be at least %d", left/day, margin/day)
	}
	return ""
}

// Plan implements call.State.
func (a CertificateManaged) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	text, err := a.current()
	if err != nil {
		return call.Plan{}, err
	}
	wanted, signer, err := a.issue(env)
	if err != nil {
		return cannotRead(err)
	}
	var chain string
	for _, source := range a.Append {
		blocks, err := readBlocks(source)
		if err != nil {
			return cannotRead(err)
		}
		chain += encode(slices.DeleteFunc(blocks, func(block *pem.Block) bool { return block.Type != "CERTIFICATE" })...)
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		return call.Plan{}, fmt.Errorf("%s holds a private key, which would be lost: give the certificate a file of its own", a.Name)
	}
	fault, old := a.Name+" does not exist", &value.Dict{}
	if held, err := readCertificate(text); err == nil {
		fault, old = a.fault(env, held, wanted, signer), describe(held)
		if fault == "" {
			plan, err := a.manage(ctx, env, encode(certificateBlock(held))+chain)
			if plan.Apply == nil && err == nil {
				plan.Comment = "Certificate " + a.Name + " is valid and up to date"
			}
			return plan, err
		}
	} else if text != "" {
		fault = a.Name + " is not a valid certificate"
	}
	changes := value.DictOf("Status", value.DictOf("Old", fault, "New", "Certificate is valid and up to date"))
	if !env.Test {
		changes.Set("Certificate", value.DictOf("Old", old, "New", describe(wanted)))
	}
	return a.replace(env, "Certificate", changes, func() (string, error) { return encode(certificateBlock(wanted)) + chain, nil })
}
