package http

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/statetest"
)

func TestARequestIsSentAsGivenAndOnlyToATrustedServer(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		_, _ = fmt.Fprint(w, []string{r.Method, r.URL.RawQuery, string(body), user, password, r.Header.Get("X-A")})
	}))
	defer server.Close()
	machine := statetest.New(t, call.NewRegistry(Register))
	args := machine.Args("{method: POST, params: {q: a&b}, data: {k: v w}, username: ann, password: pw, header_dict: {X-A: 1}}")
	query := func(key string) value.Value {
		result, err := machine.Env().Call(t.Context(), "http.query", []value.Value{server.URL + "/?x=1"}, args)
		if err != nil {
			t.Fatal(err)
		}
		return result.Value.(*value.Dict).At(key)
	}
	if query("error") == nil {
		t.Error("an unknown certificate was accepted")
	}
	args.Set("verify_ssl", false)
	if got := query("body"); got != "[POST x=1&q=a%26b k=v+w ann pw 1]" {
		t.Errorf("the server saw %v", got)
	}
}

func TestWaitingTriesAgain(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) < 4 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	machine := statetest.New(t, call.NewRegistry(Register))
	args := "{name: '" + server.URL + "', status: 200, request_interval: 0}"
	if _, err := machine.Apply("http.query", args); err == nil {
		t.Error("status 503 passed")
	}
	if _, err := machine.Apply("http.wait_for_successful_query", args); err != nil || requests.Load() != 4 {
		t.Errorf("after %d requests: %v", requests.Load(), err)
	}
}

func TestAFailureHidesTheParameters(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	machine := statetest.New(t, call.NewRegistry(Register))
	said := machine.Refuses("http.query", "{name: '"+server.URL+"', status: 200, params: {token: hunter2}}", server.URL)
	if strings.Contains(said, "hunter2") {
		t.Error(said)
	}
}
