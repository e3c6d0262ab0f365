// Package eauth checks passwords as the setting external_auth says, and finds the rules that it gives to each user.
package eauth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/fleet/acl"
	"brine/internal/fleet/operator"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// ErrRefused does not say whether the name, the password or the rules were at fault.
var ErrRefused = errors.New("could not authenticate using the provided credentials")

const (
	setting     = "external_auth"
	maxName     = 255
	maxPassword = 1024
)

// verifier returns the user's groups, or ErrRefused. Any other error is a fault of the backend.
type verifier func(ctx context.Context, name, password string) (groups []string, err error)

type backend struct {
	verify verifier
	// users maps a name, a glob or GROUP% to rules.
	users *value.Dict
}

// Gate is a master's external_auth.
type Gate struct {
	backends   map[string]backend
	names      []string
	permissive bool
}

// Load reads the settings. A backend that Brine lacks is an error.
func Load(settings *config.Config) (*Gate, error) {
	chosen, err := config.Section[struct {
		Backends   *value.Dict `salt:"external_auth"`
		Permissive bool        `salt:"permissive_acl"`
	}](settings)
	gate := &Gate{backends: map[string]backend{}, names: chosen.Backends.Names(), permissive: chosen.Permissive}
	for _, name := range []string{"eauth_acl_module", "token_expire_user_override"} {
		if value.Truthy(settings.Values.At(name)) {
			err = errors.Join(err, settings.Errorf(name, "the setting %q %w", name, bind.ErrUnsupported))
		}
	}
	for _, name := range gate.names {
		loaded, fault := loadBackend(settings, name, chosen.Backends.At(name))
		gate.backends[name] = loaded
		if fault != nil {
			err = errors.Join(err, settings.Errorf(setting, "%s: %s: %w", setting, name, fault))
		}
	}
	return gate, err
}

func loadBackend(settings *config.Config, name string, section value.Value) (loaded backend, err error) {
	entries, ok := section.(*value.Dict)
	if !ok {
		return loaded, bind.Mismatch("a map from users to their rules", section)
	}
	options, groups := &value.Dict{}, false
	loaded.users = &value.Dict{}
	for key, entry := range entries.All() {
		if option, ok := strings.CutPrefix(value.Str(key), "^"); ok {
			options.Set(option, entry)
		} else {
			loaded.users.Set(value.Str(key), entry)
			groups = groups || strings.HasSuffix(value.Str(key), "%")
		}
	}
	switch name {
	case "sharedsecret":
		loaded.verify, err = sharedSecret(settings.Text("sharedsecret"))
	case "file":
		loaded.verify, err = passwordFile(options)
	case "ldap":
		loaded.verify, err = directory(settings, groups)
	case "pam":
		err = fmt.Errorf("this backend needs the C library, and %w; there are file, ldap and sharedsecret", bind.ErrUnsupported)
	default:
		err = fmt.Errorf("this backend %w; there are file, ldap and sharedsecret", bind.ErrUnsupported)
	}
	return loaded, err
}

// Backends lists the names that a login may give as its eauth.
func (g *Gate) Backends() []string {
	return g.names
}

// Login returns the user with their rules. One who has no rules is refused.
func (g *Gate) Login(ctx context.Context, eauth, name, password string) (operator.Principal, error) {
	chosen, found := g.backends[eauth]
	// To a directory, an empty password is an anonymous bind, which succeeds.
	if !found || name == "" || password == "" || len(name) > maxName || len(password) > maxPassword {
		return operator.Principal{}, ErrRefused
	}
	// A job is its recorded user's, so a pattern must not let someone in under a name that the master gives to others.
	if (name == "root" || strings.HasPrefix(name, "sudo_") || strings.HasPrefix(name, acl.MinionPrefix)) && !chosen.users.Has(name) {
		return operator.Principal{}, ErrRefused
	}
	groups, err := chosen.verify(ctx, name, password)
	if err != nil {
		return operator.Principal{}, err
	}
	user, named := operator.Principal{Name: name}, false
	for _, pattern := range chosen.users.Names() {
		group, isGroup := strings.CutSuffix(pattern, "%")
		byName := !isGroup && pattern != "*" && (pattern == name || glob.Match(pattern, name))
		named = named || byName
		if byName || isGroup && slices.Contains(groups, group) {
			user.Rules = append(user.Rules, value.OneOrMany(chosen.users.At(pattern))...)
		}
	}
	if g.permissive || !named {
		user.Rules = append(user.Rules, value.OneOrMany(chosen.users.At("*"))...)
	}
	if len(user.Rules) == 0 {
		return operator.Principal{}, ErrRefused
	}
	return user, nil
}

func sharedSecret(secret string) (verifier, error) {
	if secret == "" {
		return nil, errors.New("the setting sharedsecret is empty")
	}
	return func(_ context.Context, _, password string) ([]string, error) {
		return nil, refuseUnless(same(secret, password))
	}, nil
}

// same takes no longer for texts that begin alike.
func same(a, b string) bool {
	first, second := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(first[:], second[:]) == 1
}

func refuseUnless(right bool) error {
	if right {
		return nil
	}
	return ErrRefused
}
