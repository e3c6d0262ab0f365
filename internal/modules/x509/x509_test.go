package x509_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
	"brine/internal/modules/x509"
)

const certificate, key = "x509.certificate_managed", "x509.private_key_managed"

func machine(t *testing.T) *statetest.Machine {
	m := statetest.New(t, call.NewRegistry(x509.Register))
	m.SetupOf(certificate)
	return m
}

func TestACertificateFromOpenSSLIsKeptUntilSomethingDiffers(t *testing.T) {
	m := machine(t)
	m.Shell(
		`openssl req -config /dev/null -x509 -key ca.key -subj /CN=Root/C=NZ -days 100 -out root.crt -addext basicConstraints=critical,CA:true,pathlen:0 \
		-addext keyUsage=critical,cRLSign,keyCertSign -addext subjectAltName=IP:::1,DNS:a.test -addext crlDistributionPoints=URI:http://a.test/crl -addext nsComment=hello`,
	)
	const root = `name: $T/root.crt, CN: Root, C: NZ, basicConstraints: {critical: true, ca: true, pathlen: 0}, nsComment: hello,
		keyUsage: "critical cRLSign, keyCertSign", subjectAltName: ["IP:::1", {dns: a.test}], crlDistributionPoints: "URI:http://a.test/crl"`
	args := func(more string) string { return "{" + strings.Join(strings.Fields(root), " ") + ", " + more + "}" }
	m.Settled(certificate, args("signing_private_key: $T/ca.key"))
	for _, step := range [][2]string{
		{"signing_private_key: $T/ca.key, days_remaining: 200", "needs renewal"},
		{"signing_private_key: $T/www.key", "Public Key"},
		{"signing_private_key: $T/www.key, extendedKeyUsage: clientAuth", "Extensions"},
		{"signing_private_key: $T/www.key, extendedKeyUsage: clientAuth, mode: 640", "0640"},
	} {
		if changes := value.Repr(m.Settle(certificate, args(step[0]))); !strings.Contains(changes, step[1]) {
			t.Errorf("%s gave %s", step[0], changes)
		}
	}
	m.Shell("openssl verify -CAfile root.crt root.crt")
}

func TestARequestCannotMakeItselfAnAuthority(t *testing.T) {
	m := machine(t)
	m.Settle("x509.csr_managed", "{name: $T/a.csr, private_key: $T/www.key, CN: a, basicConstraints: 'CA:true', subjectAltName: 'DNS:a.test'}")
	m.Settle(certificate, "{name: $T/a.crt, csr: $T/a.csr, signing_private_key: $T/ca.key, signing_cert: $T/ca.crt, days_valid: 10}")
	m.Shell("openssl verify -CAfile ca.crt -verify_hostname a.test a.crt; ! openssl x509 -in a.crt -text | grep CA:TRUE")
	m.Returns("x509.read_certificate", "{certificate: $T/a.crt}", "'Subject': {'CN': 'a'}, 'Issuer': {'CN': 'Authority'}")
}

func TestAKeyIsNeitherLostNorShown(t *testing.T) {
	m := machine(t)
	before := m.Shell("openssl pkey -in www.key -pubout")
	m.Settle(key, "{name: $T/www.key, algo: ec, passphrase: right}")
	m.Refuses(key, "{name: $T/www.key, algo: ec, passphrase: wrong}", "overwrite")
	m.Refuses(certificate, "{name: $T/www.key, signing_private_key: $T/ca.key}", "would be lost")
	m.Refuses(certificate, "{name: $T/b.crt, signing_private_key: $T/ca.key, ca_server: ca}", "ca_server")
	if m.Shell("openssl pkey -in www.key -passin pass:right -pubout") != before {
		t.Error("the key changed")
	}
	flat := m.Shell("openssl pkey -in ca.key | tr '\n' ' '")
	if changes := value.Repr(m.Settle("x509.pem_managed", "{name: $T/www.key, text: '"+flat+"'}")); strings.Contains(changes, "PRIVATE") {
		t.Errorf("the changes show the key: %s", changes)
	}
	m.Shell("openssl pkey -in www.key -check")
}
