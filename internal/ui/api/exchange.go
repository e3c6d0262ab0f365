package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/ui/eauth"
)

// exchange is one request and its response.
type exchange struct {
	*http.Request
	response http.ResponseWriter
	status   int
	// session is nil unless the request has a good token.
	session *session
	// user is who the request is logged for.
	user    string
	maxBody int
}

// endpoint returns the response's data, or nil if it has written the response itself.
type endpoint func(ctx context.Context, x *exchange) (value.Value, error)

// statusError is a failure with its HTTP status.
type statusError struct {
	error
	status int
}

func failf(status int, format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), status}
}

var errNoLogin = statusError{errors.New("log in, and send the token in the header X-Auth-Token"), http.StatusUnauthorized}

func statusOf(err error) int {
	if known, ok := errors.AsType[statusError](err); ok {
		return known.status
	}
	switch {
	case errors.Is(err, acl.ErrDenied), errors.Is(err, eauth.ErrRefused):
		return http.StatusUnauthorized // As in Salt, whose clients know no 403.
	case errors.Is(err, job.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, operator.ErrNoMaster):
		return http.StatusServiceUnavailable
	case errors.Is(err, operator.ErrLost):
		return http.StatusInternalServerError // Not 502 or 503, which clients try again: the master may have acted.
	}
	return http.StatusBadRequest
}

func private(answer endpoint) endpoint {
	return privateUnless(false, answer)
}

func privateUnless(open bool, answer endpoint) endpoint {
	return func(ctx context.Context, x *exchange) (value.Value, error) {
		if x.session == nil && !open {
			return nil, errNoLogin
		}
		return answer(ctx, x)
	}
}

func (s *Server) serve(answer endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{Request: r, response: w, status: http.StatusOK, session: s.tokens.find(tokenOf(r)), maxBody: s.MaxBody}
		w.Header().Set("Cache-Control", "no-store")
		began := time.Now()
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(began.Add(requestTime))
		}
		data, err := answer(r.Context(), x)
		if err != nil {
			x.status = statusOf(err)
			data = value.DictOf("status", x.status, "return", err.Error())
		}
		if data != nil {
			x.send(data)
		}
		if x.session != nil {
			x.user = cmp.Or(x.user, x.session.user.Name)
		}
		s.counters.count(x.status)
		s.log.Info("request", "method", r.Method, "path", r.URL.Path, "status", x.status,
			"user", x.user, "address", r.RemoteAddr, "took", time.Since(began))
	})
}

func tokenOf(r *http.Request) string {
	token := cmp.Or(r.Header.Get("X-Auth-Token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if r.URL.Path == "/events" { // A browser's EventSource cannot set a header.
		token = cmp.Or(r.URL.Query().Get("token"), r.URL.Query().Get("salt_token"), token)
	}
	if cookie, err := r.Cookie(cookieName); err == nil && r.Header.Get("X-Auth-Token") == "" && (token == "" || strings.HasPrefix(token, "Basic ")) {
		return cookie.Value
	}
	return token
}

// send writes data as the caller accepts it. It fails before it has sent anything, unless the caller leaves.
func (x *exchange) send(data value.Value) {
	to := response{x, "application/json"}
	if accept := x.Header.Get("Accept"); strings.Contains(accept, "yaml") && !strings.Contains(accept, "json") {
		to.kind = yamlType
	}
	rest, err := to.stream(data)
	if err != nil {
		x.status, to.kind, rest = http.StatusInternalServerError, "text/plain", []byte("the result cannot be sent: "+err.Error())
	}
	_, _ = to.Write(rest)
}

const yamlType = "application/x-yaml"

func jsonOptions() json.DumpOptions {
	return json.DumpOptions{ReprObjects: true, EnsureASCII: true}
}

// response is a body of one media type.
type response struct {
	exchange *exchange
	kind     string
}

// stream sends the start of a long body itself, and returns the rest.
func (r response) stream(data value.Value) (rest []byte, err error) {
	defer value.Recover(&err)
	value.CheckLimits(data, new(value.Walk))
	if r.kind != yamlType {
		return json.Stream(r, data, jsonOptions())
	}
	rest, err = yaml.Stream(r, data, yaml.DumpOptions{Layout: yaml.Block, Keys: yaml.SortAll, EscapeUnicode: true})
	if body, ended := bytes.CutSuffix(rest, []byte("\n...\n")); ended { // As Salt's serializer does.
		return append(body, '\n'), err
	}
	return rest, err
}

func (r response) Write(part []byte) (int, error) {
	if header := r.exchange.response.Header(); header.Get("Content-Type") == "" {
		header.Set("Content-Type", r.kind)
		r.exchange.response.WriteHeader(r.exchange.status)
	}
	return r.exchange.response.Write(part)
}

// write sends a response, or more of one. A caller who has left shows in the request's context.
func (x *exchange) write(kind, text string) {
	_, _ = io.WriteString(response{x, kind}, text)
}

// body returns the request's text, and the data in it.
func (x *exchange) body() (text string, data value.Value, err error) {
	content, err := io.ReadAll(http.MaxBytesReader(x.response, x.Body, int64(x.maxBody)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", nil, failf(http.StatusRequestEntityTooLarge, "the body is past max_request_body_size, %d bytes", x.maxBody)
	} else if err != nil {
		return "", nil, err
	}
	_ = http.NewResponseController(x.response).SetReadDeadline(time.Time{}) // A job may take any time.
	if text = string(content); text == "" {
		return "", &value.Dict{}, nil
	}
	switch kind, _, _ := mime.ParseMediaType(x.Header.Get("Content-Type")); kind {
	case "application/json", "text/plain":
		if data, err = json.Load(text, nil); err != nil && kind == "text/plain" {
			return text, text, nil
		}
	case yamlType, "application/yaml", "text/yaml":
		data, err = yaml.Load(text, nil)
	case "application/x-www-form-urlencoded", "":
		data, err = formData(text)
	default:
		err = failf(http.StatusNotAcceptable, "the body must be JSON, YAML or a form, not %q", kind)
	}
	return text, data, err
}

// formData reads the fields arg and kwarg as a command line would, and leaves the rest as text.
func formData(text string) (*value.Dict, error) {
	fields, err := url.ParseQuery(text)
	data := &value.Dict{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		given := value.ListOf(fields[name])
		if name == "arg" || name == "kwarg" {
			for i, word := range fields[name] {
				given.Items[i] = yaml.ParseArgument(word)
			}
		}
		if len(given.Items) == 1 && name != "arg" {
			data.Set(name, given.Items[0])
		} else {
			data.Set(name, given)
		}
	}
	return data, err
}

// commands returns the body's maps, of which it may hold one or a list.
func (x *exchange) commands() ([]*value.Dict, error) {
	const most = 1000
	_, data, err := x.body()
	if err != nil {
		return nil, err
	}
	var commands []*value.Dict
	for _, item := range value.OneOrMany(data) {
		command, ok := item.(*value.Dict)
		if !ok {
			return nil, errors.New("the body must be a map, or a list of maps")
		}
		commands = append(commands, command)
	}
	if len(commands) == 0 || len(commands) > most {
		return nil, fmt.Errorf("a request holds 1 to %d commands", most)
	}
	return commands, nil
}

func returning(items ...value.Value) *value.Dict {
	return value.DictOf("return", value.NewList(items...))
}
