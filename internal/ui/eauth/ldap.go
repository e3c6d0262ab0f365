package eauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"brine/internal/config"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const directoryPatience = 10 * time.Second

// directoryOptions are the settings that start with "auth.ldap.".
type directoryOptions struct {
	URI      string `salt:"uri"`
	Server   string `salt:"server" default:"localhost"`
	Port     string `salt:"port" default:"389"`
	TLS      bool   `salt:"tls"`
	StartTLS bool   `salt:"starttls"`
	NoVerify bool   `salt:"no_verify"`

	// BindDN is the user's own, with {{ username }} in it, or with Filter that of an account for searching.
	BindDN       string `salt:"binddn"`
	BindPassword string `salt:"bindpw"`
	Filter       string `salt:"filter"`
	BaseDN       string `salt:"basedn"`
	Scope        int    `salt:"scope" default:"2"`
	// The user's password is checked even so.
	Anonymous bool `salt:"anonymous"`

	GroupOU         string `salt:"groupou" default:"Groups"`
	GroupClass      string `salt:"groupclass" default:"posixGroup"`
	Account         string `salt:"accountattributename" default:"memberUid"`
	GroupAttribute  string `salt:"groupattribute" default:"memberOf"`
	PersonType      string `salt:"persontype" default:"person"`
	ActiveDirectory bool   `salt:"activedirectory"`

	FreeIPA        bool     `salt:"freeipa"`
	MembershipOnly bool     `salt:"auth_by_group_membership_only"`
	StripDomains   []string `salt:"minion_stripdomains"`

	placeholder *regexp.Regexp
	wantsGroups bool
}

func directory(settings *config.Config, wantsGroups bool) (verifier, error) {
	given := &value.Dict{}
	for name, setting := range settings.Values.All() {
		if option, ok := strings.CutPrefix(value.Str(name), "auth.ldap."); ok {
			given.Set(option, setting)
		}
	}
	options, err := bind.Into[directoryOptions](given)
	options.placeholder, options.wantsGroups = regexp.MustCompile(`\{\{\s*username\s*\}\}`), wantsGroups
	rest := options.fill(options.BindDN+options.Filter, "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("auth.ldap: %w", err)
	case options.FreeIPA || options.MembershipOnly || len(options.StripDomains) > 0:
		return nil, fmt.Errorf("each of auth.ldap.freeipa, auth_by_group_membership_only and minion_stripdomains %w", bind.ErrUnsupported)
	case strings.Contains(rest, "{{") || strings.Contains(rest, "{%"):
		return nil, fmt.Errorf("in auth.ldap.binddn and filter, any template but {{ username }} %w", bind.ErrUnsupported)
	case !options.placeholder.MatchString(options.Filter) && (options.Filter != "" || !options.placeholder.MatchString(options.BindDN)):
		return nil, errors.New("auth.ldap.filter or, without one, auth.ldap.binddn must hold {{ username }}")
	}
	return options.verify, nil
}

func (o directoryOptions) fill(template, name string) string {
	return o.placeholder.ReplaceAllLiteralString(template, name)
}

func (o directoryOptions) connect() (*ldap.Conn, error) {
	address := &url.URL{Scheme: "ldap", Host: net.JoinHostPort(o.Server, o.Port)}
	if o.TLS {
		address.Scheme = "ldaps"
	}
	if o.URI != "" {
		var err error
		if address, err = url.Parse(o.URI); err != nil {
			return nil, err
		}
	}
	secure := &tls.Config{ServerName: address.Hostname(), InsecureSkipVerify: o.NoVerify}
	conn, err := ldap.DialURL(address.String(), ldap.DialWithTLSConfig(secure), ldap.DialWithDialer(&net.Dialer{Timeout: directoryPatience}))
	if err != nil {
		return nil, err
	}
	conn.SetTimeout(directoryPatience)
	if o.StartTLS {
		if err := conn.StartTLS(secure); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

func (o directoryOptions) verify(_ context.Context, name, password string) ([]string, error) {
	conn, err := o.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	own := o.fill(o.BindDN, ldap.EscapeDN(name))
	if o.Filter != "" {
		if own, err = o.findUser(conn, name); err != nil {
			return nil, err
		}
	}
	if err := conn.Bind(own, password); ldap.IsErrorWithCode(err, ldap.LDAPResultInvalidCredentials) {
		return nil, ErrRefused
	} else if err != nil || !o.wantsGroups {
		return nil, err
	}
	if err := o.bindForSearch(conn, name); err != nil {
		return nil, err
	}
	return o.groups(conn, name)
}

func (o directoryOptions) bindForSearch(conn *ldap.Conn, name string) error {
	if o.BindPassword == "" || o.Anonymous {
		return nil
	}
	return conn.Bind(o.fill(o.BindDN, ldap.EscapeDN(name)), o.BindPassword)
}

func (o directoryOptions) findUser(conn *ldap.Conn, name string) (string, error) {
	if err := o.bindForSearch(conn, name); err != nil {
		return "", err
	}
	found, err := search(conn, o.BaseDN, o.Scope, o.fill(o.Filter, ldap.EscapeFilter(name)))
	if err != nil {
		return "", err
	}
	if len(found) != 1 {
		return "", ErrRefused
	}
	return found[0].DN, nil
}

func search(conn *ldap.Conn, base string, scope int, filter string, attributes ...string) ([]*ldap.Entry, error) {
	if !strings.HasPrefix(filter, "(") {
		filter = "(" + filter + ")"
	}
	result, err := conn.Search(&ldap.SearchRequest{BaseDN: base, Scope: scope, Filter: filter, Attributes: append(attributes, "cn")})
	if err != nil {
		return nil, err
	}
	return result.Entries, nil
}

func (o directoryOptions) groups(conn *ldap.Conn, name string) (names []string, err error) {
	having := func(base, attribute, wanted, class string) ([]*ldap.Entry, error) {
		filter := fmt.Sprintf("(&(%s=%s)(objectClass=%s))", attribute, ldap.EscapeFilter(wanted), class)
		return search(conn, base, ldap.ScopeWholeSubtree, filter, o.GroupAttribute)
	}
	base, attribute, member := o.BaseDN, o.Account, name
	if o.ActiveDirectory {
		people, err := having(base, attribute, name, o.PersonType)
		if err != nil || len(people) != 1 {
			return nil, err
		}
		attribute, member = "member", people[0].DN
	} else if o.GroupOU != "" {
		base = "ou=" + o.GroupOU + "," + base
	}
	found, err := having(base, attribute, member, o.GroupClass)
	for _, entry := range found {
		names = append(names, entry.GetEqualFoldAttributeValue("cn"))
		if o.ActiveDirectory {
			continue
		}
		// Where the search finds the user's own entry, that lists the groups.
		for _, group := range entry.GetEqualFoldAttributeValues(o.GroupAttribute) {
			if parsed, err := ldap.ParseDN(group); err == nil && len(parsed.RDNs) > 0 {
				names = append(names, parsed.RDNs[0].Attributes[0].Value)
			}
		}
	}
	return names, err
}
