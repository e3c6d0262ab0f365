// Package http makes HTTP requests, and waits for a server to answer.
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/modules/fetch"
)

// Register adds the http module.
func Register(r *call.Registry) {
	call.AddState[Check](r, "http.query")
	call.AddState[Wait](r, "http.wait_for_successful_query")
	call.AddFunction[Query](r, "http.query")
}

// Request is what to send.
type Request struct {
	// Name is the address.
	Name string `salt:"name,required,alias=url"`
	// Method is the HTTP method.
	Method string `salt:"method" default:"GET"`
	// Params are added to the address's query.
	Params *value.Dict `salt:"params"`
	// Data is the body: a text, or a dict to send as a form.
	Data value.Value `salt:"data"`
	// DataFile is a file that holds the body.
	DataFile string `salt:"data_file"`
	// HeaderDict holds headers by name.
	HeaderDict *value.Dict `salt:"header_dict"`
	// HeaderList holds headers as `Name: value`.
	HeaderList []string `salt:"header_list"`
	// Username is for basic authentication.
	Username string `salt:"username"`
	// Password goes with it.
	Password string `salt:"password"`
	// VerifySSL checks the server's certificate.
	VerifySSL *bool `salt:"verify_ssl"`
	// CABundle is a file of the authorities to trust.
	CABundle string `salt:"ca_bundle"`
	// Cert is a file with a client's certificate and key, or a list of the two files.
	Cert []string `salt:"cert"`
	// Agent is the User-Agent header.
	Agent string `salt:"agent" default:"Brine"`
	// Timeout is the most seconds that one request may take.
	Timeout time.Duration `salt:"timeout"`

	_ bind.Ignored     `salt:"backend hide_fields raise_error,keyword"`
	_ bind.Unsupported `salt:"auth header_file header_render data_render template_dict cookies cookie_jar persist_session text_out headers_out decode_out stream streaming_callback formdata test_url opts,keyword"`
}

// answer is a server's response.
type answer struct {
	status int
	header http.Header
	body   string
}

func encode(fields *value.Dict) string {
	var pairs []string
	for name, setting := range fields.All() {
		for _, item := range value.OneOrMany(setting) {
			pairs = append(pairs, url.QueryEscape(value.Str(name))+"="+url.QueryEscape(value.Str(item)))
		}
	}
	return strings.Join(pairs, "&")
}

func (r Request) body(ctx context.Context, env *call.Env) (string, error) {
	if r.DataFile != "" {
		return fetch.Source{Address: r.DataFile}.Render(ctx, env, "", nil)
	} else if form, ok := r.Data.(*value.Dict); ok {
		return encode(form), nil
	} else if r.Data == nil {
		return "", nil
	}
	return bind.Text(r.Data)
}

func (r Request) build(ctx context.Context, env *call.Env) (*http.Request, error) {
	body, err := r.body(ctx, env)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(r.Method), r.Name, strings.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("cannot request %s: %w", fetch.Redact(r.Name), cmp.Or(errors.Unwrap(err), err))
	}
	if r.Params.Len() > 0 {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+encode(r.Params), "&")
	}
	request.Header.Set("User-Agent", r.Agent)
	if request.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if r.Username != "" {
		request.SetBasicAuth(r.Username, r.Password)
	}
	for name, setting := range r.HeaderDict.All() {
		request.Header.Set(value.Str(name), value.Str(setting))
	}
	for _, line := range r.HeaderList {
		name, setting, _ := strings.Cut(line, ":")
		request.Header.Set(strings.TrimSpace(name), strings.TrimSpace(setting))
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

func (r Request) client(env *call.Env) (*http.Client, error) {
	client, err := fetch.Client(env, r.VerifySSL != nil && !*r.VerifySSL)
	if err != nil {
		return nil, err
	}
	client.Timeout = cmp.Or(r.Timeout, client.Timeout)
	security := client.Transport.(*http.Transport).TLSClientConfig
	if r.CABundle != "" {
		bundle, err := os.ReadFile(r.CABundle)
		if security.RootCAs = x509.NewCertPool(); !security.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, cmp.Or(err, fmt.Errorf("ca_bundle %s holds no certificate", r.CABundle))
		}
	}
	if len(r.Cert) > 0 {
		pair, err := tls.LoadX509KeyPair(r.Cert[0], r.Cert[len(r.Cert)-1])
		if err != nil {
			return nil, fmt.Errorf("cert: %w", err)
		}
		security.Certificates = []tls.Certificate{pair}
	}
	return client, nil
}

// maxBody is the default of the setting http_max_body in Salt.
const maxBody = 100 << 20

// send returns a *url.Error if the server gave no answer.
func (r Request) send(ctx context.Context, env *call.Env) (answer, error) {
	request, requestErr := r.build(ctx, env)
	client, err := r.client(env)
	if err := errors.Join(requestErr, err); err != nil {
		return answer{}, err
	}
	response, err := fetch.Send(client, request, r.Name)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		err = fmt.Errorf("the answer of %s is larger than %d MiB", fetch.Redact(r.Name), maxBody>>20)
	}
	return answer{response.StatusCode, response.Header, string(body)}, err
}

// Query makes a request, and returns the body. A failed request returns an `error`, and does not fail the job.
type Query struct {
	Request
	// Status adds the status code.
	Status bool `salt:"status"`
	// Headers adds the answer's headers.
	Headers bool `salt:"headers"`
	// Text adds the body as `text`.
	Text bool `salt:"text"`
	// Decode adds the parsed body as `dict`.
	Decode bool `salt:"decode"`
	// DecodeType is json, yaml, plain, or auto to follow the Content-Type.
	DecodeType string `salt:"decode_type" default:"auto"`
	// DecodeBody, if false, returns the body as bytes.
	DecodeBody bool `salt:"decode_body" default:"true"`
	// Test sends nothing.
	Test bool `salt:"test"`
}

// Run implements call.Function.
func (a Query) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Test {
		return &value.Dict{}, nil
	}
	got, err := a.send(ctx, env)
	result := &value.Dict{}
	if a.Status || got.status >= http.StatusBadRequest {
		result.Set("status", got.status)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		result.Set("error", failed.Err.Error())
		return result, nil
	} else if err != nil {
		return nil, err
	}
	result.Set("body", strings.ToValidUTF8(got.body, "\ufffd"))
	if !a.DecodeBody {
		result.Set("body", value.Bytes(got.body))
	}
	if got.status >= http.StatusBadRequest {
		result.Set("error", fmt.Sprintf("HTTP %d: %s", got.status, http.StatusText(got.status)))
		return result, nil
	}
	if a.Text {
		result.Set("text", result.At("body"))
	}
	if a.Headers {
		headers := &value.Dict{}
		for _, name := range slices.Sorted(maps.Keys(got.header)) {
			headers.Set(name, strings.Join(got.header[name], ","))
		}
		result.Set("headers", headers)
	}
	if a.Decode {
		err = a.decode(got, result)
	}
	return result, err
}

func (a Query) decode(got answer, result *value.Dict) (err error) {
	kind := a.DecodeType
	if kind == "auto" {
		kind = cmp.Or(got.header.Get("Content-Type"), "json")
	}
	var parsed value.Value
	file := &source.File{Name: fetch.Redact(a.Name), Text: got.body}
	switch {
	case strings.Contains(kind, "json"):
		parsed, err = json.Load(got.body, file)
	case strings.Contains(kind, "yaml"):
		parsed, err = yaml.Load(got.body, file)
	case strings.Contains(kind, "xml"):
		return fmt.Errorf("decoding XML %w", bind.ErrUnsupported)
	default:
		result.Set("text", result.At("body"))
		return nil
	}
	result.Set("dict", parsed)
	return err
}
