// Package api is Salt's REST API, and the data behind the web page. It establishes who is asking;
// what they may do is for the master to decide.
package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/fleet/operator"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/ui/eauth"
	"brine/internal/ui/web"
)

const (
	section     = "rest_cherrypy"
	requestTime = 30 * time.Second
)

// listening is the section rest_cherrypy.
type listening struct {
	Host        string `salt:"host" default:"0.0.0.0"`
	Port        int    `salt:"port,required"`
	Certificate string `salt:"ssl_crt"`
	Key         string `salt:"ssl_key"`
	Chain       string `salt:"ssl_chain"`
	Plain       bool   `salt:"disable_ssl"`
	Prefix      string `salt:"root_prefix"`
	MaxBody     int    `salt:"max_request_body_size" default:"1048576"`
	HookPath    string `salt:"webhook_url" default:"hook"`
	OpenHook    bool   `salt:"webhook_disable_auth"`
	OpenMetrics bool   `salt:"metrics_disable_auth"`

	_ bind.Ignored     `salt:"debug thread_pool socket_queue_size queue_size expire_responses collect_stats stats_disable_auth log_access_file log_error_file"`
	_ bind.Unsupported `salt:"api_acl app app_path static static_path favicon enable_sessions"`
}

// Server answers HTTP requests by asking a master.
type Server struct {
	listening
	clients  []string
	gate     *eauth.Gate
	master   *operator.Client
	log      *slog.Logger
	tokens   *tokens
	attempts *attempts
	counters counters
}

// New reads a master's settings. master must reach it as an admin.
func New(settings *config.Config, master *operator.Client, log *slog.Logger) (*Server, error) {
	chosen, err := config.Section[struct {
		Section  *value.Dict   `salt:"rest_cherrypy"`
		Clients  []string      `salt:"netapi_enable_clients"`
		Lifetime time.Duration `salt:"token_expire" default:"43200"`
	}](settings)
	if err != nil {
		return nil, err
	}
	for _, other := range []string{"rest_tornado", "rest_wsgi"} {
		if value.Truthy(settings.Values.At(other)) {
			return nil, settings.Errorf(other, "the setting %q %w; name the section %s", other, bind.ErrUnsupported, section)
		}
	}
	server := &Server{clients: chosen.Clients, master: master, log: log, tokens: newTokens(chosen.Lifetime), attempts: newAttempts()}
	if server.listening, err = bind.Into[listening](chosen.Section); err != nil {
		return nil, settings.Errorf(section, "%s: %w", section, err)
	}
	server.Prefix, server.HookPath = strings.TrimSuffix("/"+strings.Trim(server.Prefix, "/"), "/"), strings.Trim(server.HookPath, "/")
	switch {
	case !server.Plain && (server.Certificate == "" || server.Key == ""):
		return nil, settings.Errorf(section, "%s needs ssl_crt and ssl_key, or disable_ssl: true behind a proxy that has TLS", section)
	case server.MaxBody <= 0:
		return nil, settings.Errorf(section, "max_request_body_size must be above 0")
	case server.HookPath == "" || strings.ContainsAny(server.HookPath, "{} \t%."):
		return nil, settings.Errorf(section, "webhook_url must be a plain path, such as /hook")
	}
	server.gate, err = eauth.Load(settings)
	return server, err
}

// Listen opens the port.
func (s *Server) Listen() (net.Listener, error) {
	address := net.JoinHostPort(s.Host, strconv.Itoa(s.Port))
	if s.Plain {
		return net.Listen("tcp", address)
	}
	certificate, certificateErr := os.ReadFile(s.Certificate)
	key, err := os.ReadFile(s.Key)
	if err = errors.Join(certificateErr, err); err == nil && s.Chain != "" {
		var chain []byte
		chain, err = os.ReadFile(s.Chain)
		certificate = slices.Concat(certificate, []byte("\n"), chain)
	}
	pair, pairErr := tls.X509KeyPair(certificate, key)
	if err = cmp.Or(err, pairErr); err != nil {
		return nil, fmt.Errorf("cannot use ssl_crt and ssl_key: %w", err)
	}
	return tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
}

// Serve answers until ctx ends. The jobs that it started go on.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: s.Handler(), ReadHeaderTimeout: requestTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelInfo)}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Handler routes the requests.
func (s *Server) Handler() http.Handler {
	routes := http.NewServeMux()
	for pattern, answer := range map[string]endpoint{
		"GET /{$}":     s.welcome,
		"GET /login":   s.askLogin,
		"POST /login":  s.login,
		"POST /token":  s.issueTokens,
		"POST /logout": private(s.logout),
		"POST /{$}":    private(s.runLowstate),
		"POST /run":    s.runWithCredentials,

		"GET /minions":      private(s.showMinions),
		"GET /minions/{id}": private(s.showMinions),
		"POST /minions":     private(s.startJobs),
		"GET /jobs":         private(s.listJobs),
		"GET /jobs/{jid}":   private(s.showJob),
		"GET /keys":         private(s.showKeys),
		"GET /keys/{id}":    private(s.showKeys),
		"POST /keys":        private(refuseKeyPair),
		"GET /events":       private(s.streamEvents),
		"GET /health":       s.health,
		"GET /metrics":      privateUnless(s.OpenMetrics, s.metrics),

		"GET /ui/data/session":         s.pageSession,
		"GET /ui/data/jobs":            private(s.pageJobs),
		"GET /ui/data/jobs/{jid}":      private(s.pageJob),
		"GET /ui/data/jobs/{jid}/{id}": private(s.pageReturn),
		"GET /ui/data/minions":         private(s.pageMinions),
		"GET /ui/data/keys":            private(s.pageKeys),
		"POST /ui/data/keys":           private(s.pageMoveKey),
	} {
		routes.Handle(pattern, s.serve(answer))
	}
	routes.Handle("GET /ui/", http.StripPrefix("/ui", web.Handler()))
	// A browser sends the login's cookie by itself, so other sites may not post.
	sameSite := http.NewCrossOriginProtection()
	guarded, hook := sameSite.Handler(routes), sameSite.Handler(s.serve(privateUnless(s.OpenHook, s.hook)))
	return http.StripPrefix(s.Prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.URL.Path != "/ui/" {
			r.URL.Path, r.URL.RawPath = cmp.Or(strings.TrimSuffix(r.URL.Path, "/"), "/"), strings.TrimSuffix(r.URL.RawPath, "/")
		}
		if path, ok := strings.CutPrefix(r.URL.Path+"/", "/"+s.HookPath+"/"); ok && r.Method == http.MethodPost {
			r.SetPathValue("path", strings.TrimSuffix(path, "/"))
			hook.ServeHTTP(w, r)
		} else if r.URL.Path == "/ui" {
			http.Redirect(w, r, s.Prefix+"/ui/", http.StatusFound)
		} else {
			guarded.ServeHTTP(w, r)
		}
	}))
}
