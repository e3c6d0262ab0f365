package x509

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Extensions are in OpenSSL's notation, as a text with commas or as a list. Each may start with `critical`.
type Extensions struct {
	// BasicConstraints is such as `critical, CA:true, pathlen:0`.
	BasicConstraints value.Value `salt:"basicConstraints,keyword"`
	// KeyUsage is such as `critical, cRLSign, keyCertSign`.
	KeyUsage value.Value `salt:"keyUsage,keyword"`
	// ExtendedKeyUsage is such as `serverAuth, clientAuth`.
	ExtendedKeyUsage value.Value `salt:"extendedKeyUsage,keyword"`
	// SubjectAltName has entries for `DNS`, `IP`, `email` and `URI`, such as `DNS:example.com`.
	SubjectAltName value.Value `salt:"subjectAltName,keyword"`
	// CRLDistributionPoints has entries such as `URI:http://example.com/ca.crl`.
	CRLDistributionPoints value.Value `salt:"crlDistributionPoints,keyword"`
	// Comment is a note for people.
	Comment string `salt:"nsComment,keyword"`
	// SubjectKeyIdentifier may be `hash`. A certificate always has one.
	SubjectKeyIdentifier string `salt:"subjectKeyIdentifier,keyword"`
	// AuthorityKeyIdentifier has no effect: a certificate always names its authority's key, if that has an identifier.
	AuthorityKeyIdentifier value.Value `salt:"authorityKeyIdentifier,keyword"`

	_ bind.Unsupported `salt:"issuerAltName authorityInfoAccess issuingDistributionPoint certificatePolicies policyConstraints inhibitAnyPolicy nameConstraints noCheck nsCertType tlsfeature"`
}

// entries splits an extension into its entries. A dict's pairs become KEY:VALUE.
func entries(given value.Value) (list []string, critical bool) {
	for _, item := range value.OneOrMany(given) {
		if pairs, ok := item.(*value.Dict); ok {
			for key, operand := range pairs.All() {
				if key == "critical" {
					critical = value.Truthy(operand)
				} else {
					list = append(list, value.Str(key)+":"+value.Str(operand))
				}
			}
			continue
		}
		text, marked := strings.CutPrefix(strings.TrimSpace(value.Str(item)), "critical")
		critical = critical || marked
		for entry := range strings.SplitSeq(text, ",") {
			if entry = strings.TrimSpace(entry); entry != "" {
				list = append(list, entry)
			}
		}
	}
	return list, critical
}

func (e Extensions) encode() ([]pkix.Extension, error) {
	if e.SubjectKeyIdentifier != "" && e.SubjectKeyIdentifier != "hash" {
		return nil, fmt.Errorf("a subjectKeyIdentifier other than hash %w", bind.ErrUnsupported)
	}
	var extensions []pkix.Extension
	for _, kind := range []struct {
		name  string
		id    int
		given value.Value
		build func([]string) (any, error)
	}{
		{"basicConstraints", 19, e.BasicConstraints, basicConstraints},
		{"keyUsage", 15, e.KeyUsage, keyUsage},
		{"extendedKeyUsage", 37, e.ExtendedKeyUsage, extendedKeyUsage},
		{"subjectAltName", 17, e.SubjectAltName, func(list []string) (any, error) { return generalNames(list) }},
		{"crlDistributionPoints", 31, e.CRLDistributionPoints, distributionPoints},
	} {
		list, critical := entries(kind.given)
		if list == nil {
			continue
		}
		extension := pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, kind.id}, Critical: critical}
		content, err := kind.build(list)
		if err == nil {
			extension.Value, err = asn1.Marshal(content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.name, err)
		}
		extensions = append(extensions, extension)
	}
	if e.Comment == "" {
		return extensions, nil
	}
	comment, err := asn1.MarshalWithParams(e.Comment, "ia5")
	return append(extensions, pkix.Extension{Id: asn1.ObjectIdentifier{2, 16, 840, 1, 113730, 1, 13}, Value: comment}), err
}

func unknownEntry(entry string) error { return fmt.Errorf("cannot read %q", entry) }

func basicConstraints(list []string) (any, error) {
	constraints := struct {
		IsCA       bool `asn1:"optional"`
		PathLength int  `asn1:"optional,default:-1"`
	}{PathLength: -1}
	for _, entry := range list {
		key, operand, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(entry, " ", "")), ":")
		switch length, err := strconv.Atoi(operand); {
		case key == "ca" && (operand == "true" || operand == "false"):
			constraints.IsCA = operand == "true"
		case key == "pathlen" && err == nil && length >= 0:
			constraints.PathLength = length
		default:
			return nil, unknownEntry(entry)
		}
	}
	return constraints, nil
}

func keyUsage(list []string) (any, error) {
	names := strings.Fields(
		"digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly",
	)
	var set uint16
	for _, entry := range list {
		bit := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, entry) })
		if bit < 0 {
			return nil, unknownEntry(entry)
		}
		set |= 0x8000 >> bit
	}
	length := 16 - bits.TrailingZeros16(set)
	return asn1.BitString{Bytes: []byte{byte(set >> 8), byte(set)}[:(length+7)/8], BitLength: length}, nil
}

func extendedKeyUsage(list []string) (any, error) {
	known := map[string]int{
		"serverAuth":      1,
		"clientAuth":      2,
		"codeSigning":     3,
		"emailProtection": 4,
		"timeStamping":    8,
		"OCSPSigning":     9,
		"ipsecIKE":        17,
	}
	var purposes []asn1.ObjectIdentifier
	for _, entry := range list {
		if last := known[entry]; last != 0 {
			entry = "1.3.6.1.5.5.7.3." + strconv.Itoa(last)
		}
		var purpose asn1.ObjectIdentifier
		for part := range strings.SplitSeq(entry, ".") {
			number, err := strconv.Atoi(part)
			if err != nil {
				return nil, unknownEntry(entry)
			}
			purpose = append(purpose, number)
		}
		purposes = append(purposes, purpose)
	}
	return purposes, nil
}

func generalNames(list []string) ([]asn1.RawValue, error) {
	const addressTag = 7
	tags := map[string]int{"email": 1, "dns": 2, "uri": 6, "ip": addressTag, "ip address": addressTag}
	var names []asn1.RawValue
	for _, entry := range list {
		kind, text, _ := strings.Cut(entry, ":")
		text = strings.TrimSpace(text)
		name := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tags[strings.ToLower(strings.TrimSpace(kind))], Bytes: []byte(text)}
		if name.Tag == addressTag {
			address, _ := netip.ParseAddr(text)
			name.Bytes = address.AsSlice()
		}
		if name.Tag == 0 || len(name.Bytes) == 0 || strings.ContainsFunc(text, func(char rune) bool { return char > '~' }) {
			return nil, unknownEntry(entry)
		}
		names = append(names, name)
	}
	return names, nil
}

func distributionPoints(list []string) (any, error) {
	type pointName struct {
		Full []asn1.RawValue `asn1:"tag:0"`
	}
	type point struct {
		Name pointName `asn1:"tag:0"`
	}
	names, err := generalNames(list)
	var points []point
	for _, name := range names {
		points = append(points, point{pointName{[]asn1.RawValue{name}}})
	}
	return points, err
}

// sameExtensions compares all but the key identifiers, which tools derive in different ways.
func sameExtensions(first, second []pkix.Extension) bool {
	spell := func(extensions []pkix.Extension) (spelled []string) {
		for _, extension := range extensions {
			if id := extension.Id.String(); id != "2.5.29.14" && id != "2.5.29.35" {
				spelled = append(spelled, fmt.Sprint(extension))
			}
		}
		slices.Sort(spelled)
		return spelled
	}
	return slices.Equal(spell(first), spell(second))
}
