package api

import (
	"context"
	"errors"
	"net"
	"net/http"

	"brine/internal/fleet/operator"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/ui/eauth"
)

const cookieName = "session_id"

type credentials struct {
	Name     string `salt:"username"`
	Password string `salt:"password"`
	Backend  string `salt:"eauth"`
	Token    string `salt:"token"`
}

func (s *Server) authenticate(ctx context.Context, x *exchange, given credentials) (operator.Principal, error) {
	address, _, _ := net.SplitHostPort(x.RemoteAddr)
	user, err := s.attempts.try(ctx, address, given.Name, func() (operator.Principal, error) {
		return s.gate.Login(ctx, given.Backend, given.Name, given.Password)
	})
	if err == nil {
		return user, nil
	}
	s.counters.refusedLogins.Add(1)
	s.log.Warn("refused a login", "user", given.Name[:min(len(given.Name), 255)], "address", address, "error", err)
	if errors.Is(err, errTooMany) {
		x.response.Header().Set("Retry-After", "60")
		return user, err
	}
	return user, eauth.ErrRefused // What is wrong with a backend is for the log, and not for a stranger.
}

func (s *Server) openSessions(ctx context.Context, x *exchange, most int) (described []value.Value, token string, err error) {
	commands, err := x.commands()
	if err != nil {
		return nil, "", err
	}
	for _, command := range commands[:min(len(commands), most)] {
		given, err := bind.Known[credentials](command)
		if err != nil {
			return nil, "", err
		}
		user, err := s.authenticate(ctx, x, given)
		if err != nil {
			return nil, "", err
		}
		token, x.session = s.tokens.issue(user)
		described = append(described, value.DictOf("token", token, "start", seconds(x.session.start), "expire", seconds(x.session.expiry),
			"user", user.Name, "name", user.Name, "eauth", given.Backend, "perms", value.ListOf(user.Rules)))
	}
	return described, token, nil
}

func (s *Server) login(ctx context.Context, x *exchange) (value.Value, error) {
	described, token, err := s.openSessions(ctx, x, 1)
	if err != nil {
		return nil, err
	}
	described[0].(*value.Dict).Delete("name")
	x.response.Header().Set("X-Auth-Token", token)
	s.setCookie(x, token, int(s.tokens.lifetime.Seconds()))
	return returning(described...), nil
}

func (s *Server) setCookie(x *exchange, token string, age int) {
	secure := !s.Plain || x.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(x.response, &http.Cookie{Name: cookieName, Value: token, Path: s.Prefix + "/", MaxAge: age,
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteStrictMode})
}

func (s *Server) issueTokens(ctx context.Context, x *exchange) (value.Value, error) {
	const most = 16
	described, _, err := s.openSessions(ctx, x, most)
	return value.ListOf(described), err
}

func (s *Server) askLogin(_ context.Context, x *exchange) (value.Value, error) {
	x.response.Header().Set("WWW-Authenticate", "Session")
	return value.DictOf("status", nil, "return", "Please log in"), nil
}

func (s *Server) logout(_ context.Context, x *exchange) (value.Value, error) {
	s.tokens.revoke(x.session)
	s.setCookie(x, "", -1)
	return value.DictOf("return", "Your token has been cleared"), nil
}
