package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"brine/internal/lang/bind"
)

// TLS holds the settings for TLS, under the names that redis-py gives them.
type TLS struct {
	Enabled       bool   `salt:"ssl"`
	CAFile        string `salt:"ssl_ca_certs"`
	CAData        string `salt:"ssl_ca_data"`
	CertFile      string `salt:"ssl_certfile"`
	KeyFile       string `salt:"ssl_keyfile"`
	Verification  string `salt:"ssl_cert_reqs,literal"`
	CheckHostname *bool  `salt:"ssl_check_hostname"`

	_ bind.Unsupported `salt:"ssl_ca_path ssl_password ssl_ciphers ssl_min_version ssl_validate_ocsp ssl_validate_ocsp_stapled"`
}

// Check refuses settings that would be without effect.
func (t TLS) Check() error {
	switch {
	case !t.Enabled && t != TLS{}:
		return errors.New("the redis.ssl_* settings need `redis.ssl: true`")
	case t.KeyFile != "" && t.CertFile == "":
		return errors.New("redis.ssl_keyfile needs redis.ssl_certfile")
	case t.Verification != "" && t.Verification != "required" && t.Verification != "optional" && t.Verification != "none":
		return errors.New("redis.ssl_cert_reqs must be required, optional or none")
	}
	return nil
}

// authorities returns those that were given, or nil for the system's.
func (t TLS) authorities() (*x509.CertPool, error) {
	if t.CAFile == "" && t.CAData == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if t.CAData != "" && !pool.AppendCertsFromPEM([]byte(t.CAData)) {
		return nil, errors.New("redis.ssl_ca_data holds no PEM certificate")
	}
	if t.CAFile != "" {
		if text, err := os.ReadFile(t.CAFile); err != nil {
			return nil, fmt.Errorf("redis.ssl_ca_certs: %w", err)
		} else if !pool.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("redis.ssl_ca_certs: %s holds no PEM certificate", t.CAFile)
		}
	}
	return pool, nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialer returns nil without TLS. Unlike the library's own, its handshake ends with the context.
func (t TLS) dialer() (dialFunc, error) {
	if !t.Enabled {
		return nil, nil
	}
	roots, err := t.authorities()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, cmp.Or(t.KeyFile, t.CertFile))
		if err != nil {
			return nil, fmt.Errorf("redis.ssl_certfile and redis.ssl_keyfile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if t.Verification == "none" {
		config.InsecureSkipVerify = true
	} else if t.CheckHostname != nil && !*t.CheckHostname {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: 5 * time.Second}, Config: config}).DialContext, nil
}
