package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
)

type httpSettings struct {
	ConnectTimeout time.Duration `salt:"http_connect_timeout" default:"20"`
	RequestTimeout time.Duration `salt:"http_request_timeout" default:"3600"`
	MaxBody        int           `salt:"http_max_body" default:"107374182400"`
	CABundle       string        `salt:"ca_bundle"`
	ProxyHost      string        `salt:"proxy_host"`
	ProxyPort      string        `salt:"proxy_port"`
	ProxyUser      string        `salt:"proxy_username"`
	ProxyPassword  string        `salt:"proxy_password"`
	NoProxy        []string      `salt:"no_proxy"`
}

// Client returns an HTTP client with the machine's proxy, certificates and time limits. It keeps no connections.
func Client(env *call.Env, insecure bool) (*http.Client, error) {
	settings, err := config.Section[httpSettings](env.Config)
	if err != nil {
		return nil, err
	}
	security := &tls.Config{InsecureSkipVerify: insecure}
	// The system's certificates are read once for a process, so one that a state has just installed is added here.
	bundle, err := os.ReadFile(cmp.Or(settings.CABundle, "/etc/ssl/certs/ca-certificates.crt"))
	if err != nil && settings.CABundle != "" {
		return nil, fmt.Errorf("cannot read ca_bundle: %w", err)
	}
	transport := &http.Transport{
		Proxy:               settings.proxy,
		DialContext:         (&net.Dialer{Timeout: settings.ConnectTimeout}).DialContext,
		TLSClientConfig:     security,
		TLSHandshakeTimeout: settings.ConnectTimeout,
		DisableKeepAlives:   true,
		// A server may label a .tar.gz as gzip-encoded, and its digest is that of the bytes as sent.
		DisableCompression: true,
	}
	if err == nil && !insecure && (settings.CABundle != "" || os.Getenv("SSL_CERT_FILE")+os.Getenv("SSL_CERT_DIR") == "") {
		security.RootCAs = x509.NewCertPool()
		security.RootCAs.AppendCertsFromPEM(bundle)
	}
	return &http.Client{Transport: transport, Timeout: settings.RequestTimeout}, nil
}

func (h httpSettings) proxy(request *http.Request) (*url.URL, error) {
	switch {
	case slices.Contains(h.NoProxy, request.URL.Hostname()):
		return nil, nil
	case h.ProxyHost == "":
		return http.ProxyFromEnvironment(request)
	}
	proxy := &url.URL{Scheme: "http", Host: net.JoinHostPort(h.ProxyHost, h.ProxyPort)}
	if h.ProxyUser != "" {
		proxy.User = url.UserPassword(h.ProxyUser, h.ProxyPassword)
	}
	return proxy, nil
}

// CachePath is where a download of the source is kept. It ends with the source's own name.
func (s Source) CachePath(env *call.Env) string {
	key := sha256.Sum256([]byte(s.Address))
	name := Basename(s.Address)
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") || len(name) > 200 {
		name = "download"
	}
	return filepath.Join(env.Config.CacheDir(), "downloads", hex.EncodeToString(key[:16]), name)
}

// Forget removes the source's download from the cache.
func (s Source) Forget(env *call.Env) error {
	return os.RemoveAll(filepath.Dir(s.CachePath(env)))
}

func (s Source) request(ctx context.Context, env *call.Env, method, etag string) (*http.Response, error) {
	if scheme, _, _ := strings.Cut(s.Address, "://"); scheme != "http" && scheme != "https" {
		return nil, fmt.Errorf("a source at %s:// %w", scheme, bind.ErrUnsupported)
	}
	if env.Inert {
		return nil, fmt.Errorf("a download %w", call.ErrInert)
	}
	client, err := Client(env, s.Insecure)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, s.Address, nil)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error repeats the address, with its password.
	}
	request.Header.Set("User-Agent", "Brine")
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	return Send(client, request, s.Address)
}

// Send makes a request. Its error names address in place of the request's own, whose user or query may be a token.
func Send(client *http.Client, request *http.Request, address string) (*http.Response, error) {
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL = Redact(address)
	}
	return response, err
}

func (s Source) isServed(ctx context.Context, env *call.Env) bool {
	response, err := s.request(ctx, env, http.MethodHead, "")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// download returns the path of the source in the cache. Only a whole file with the right digest enters the cache.
func (s Source) download(ctx context.Context, env *call.Env, want Sum) (string, error) {
	if s.NeedHash && want.Digest == "" && !s.UseEtag {
		return "", fmt.Errorf("cannot verify %s: set source_hash, or set skip_verify to True", Redact(s.Address))
	}
	path := s.CachePath(env)
	etagPath := filepath.Join(filepath.Dir(path), ".etag")
	var etag []byte
	switch {
	case !safefile.Stat(path).IsRegular():
	case want.Digest != "":
		if have, err := SumFile(path, want.Type); err == nil && have == want {
			return path, nil
		}
	case s.UseEtag:
		etag, _ = os.ReadFile(etagPath)
	case s.Reuse:
		return path, nil
	}
	response, err := s.request(ctx, env, http.MethodGet, string(etag))
	if err != nil {
		return "", fmt.Errorf("cannot download %s: %w", Redact(s.Address), err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && len(etag) > 0:
		return path, nil
	case code == http.StatusNotFound:
		return "", fmt.Errorf("cannot download %s: %s: %w", Redact(s.Address), response.Status, fs.ErrNotExist)
	case code != http.StatusOK:
		return "", fmt.Errorf("cannot download %s: %s", Redact(s.Address), response.Status)
	}
	if err := s.store(env, response.Body, want); err != nil {
		_ = os.Remove(filepath.Dir(path))
		return "", fmt.Errorf("cannot download %s: %w", Redact(s.Address), err)
	}
	if tag := response.Header.Get("Etag"); tag != "" {
		return path, safefile.Write(etagPath, []byte(tag), 0o600)
	}
	return path, os.RemoveAll(etagPath)
}

func (s Source) store(env *call.Env, body io.ReadCloser, want Sum) error {
	settings, settingsErr := config.Section[httpSettings](env.Config)
	digest, hashErr := NewHash(cmp.Or(want.Type, "sha256"))
	path := s.CachePath(env)
	if err := errors.Join(settingsErr, hashErr, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	content := &checkedReader{http.MaxBytesReader(nil, body, int64(settings.MaxBody)), digest, s, want}
	return safefile.Replace(path, content, safefile.Meta{Mode: new(safefile.Mode(0o600))})
}

// checkedReader fails at the end of a stream that has the wrong digest.
type checkedReader struct {
	from   io.Reader
	digest hash.Hash
	source Source
	want   Sum
}

func (c *checkedReader) Read(buffer []byte) (int, error) {
	size, err := c.from.Read(buffer)
	c.digest.Write(buffer[:size])
	if err == io.EOF { //nolint:errorlint // Readers return it bare.
		err = cmp.Or(c.source.mismatch(c.want, Sum{c.want.Type, hex.EncodeToString(c.digest.Sum(nil))}), err)
	}
	return size, err
}
