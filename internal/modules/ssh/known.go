package ssh

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// hostKey is one line of known_hosts.
type hostKey struct{ hosts, kind, key string }

// parseHostKey passes over @revoked and @cert-authority lines, which are therefore never changed.
func parseHostKey(line string) (hostKey, bool) {
	words := strings.Fields(line)
	if len(words) < 3 || strings.IndexAny(words[0], "#@") == 0 || !isKey(words[2]) {
		return hostKey{}, false
	}
	return hostKey{words[0], words[1], words[2]}, true
}

// isFor follows the section on known hosts in sshd(8).
func (k hostKey) isFor(host string) bool {
	if hashed, ok := strings.CutPrefix(k.hosts, "|1|"); ok {
		encodedSalt, digest, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(host))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == digest
	}
	found := false
	for pattern := range strings.SplitSeq(strings.ToLower(k.hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := path.Match(strings.ReplaceAll(pattern, "[", `\[`), host); matched && negated {
			return false
		} else if matched {
			found = true
		}
	}
	return found
}

func hostKeys(lines []string, keep func(hostKey) bool) []hostKey {
	var keys []hostKey
	for _, line := range lines {
		if key, ok := parseHostKey(line); ok && keep(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// describe returns the keys as Salt lists them, or nil for none.
func (h Hashing) describe(keys []hostKey) (value.Value, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	list := value.NewList()
	for _, key := range keys {
		fingerprint, err := h.fingerprint(key.key)
		if err != nil {
			return nil, err
		}
		list.Append(value.DictOf("hostname", key.hosts, "key", key.key, "enc", key.kind, "fingerprint", fingerprint))
	}
	return list, nil
}

// Lookup finds a host in a known_hosts file.
type Lookup struct {
	// Config is the file. The default is the user's .ssh/known_hosts, or with no user /etc/ssh/ssh_known_hosts.
	Config string `salt:"config"`
	// Port is the host's SSH port.
	Port int `salt:"port" default:"22"`
	Hashing
}

// knownHost is a host's place in a file.
type knownHost struct {
	keyFile
	// name is how ssh looks the host up.
	name   string
	stored []hostKey
}

func (l Lookup) find(ctx context.Context, env *call.Env, user, host string) (knownHost, error) {
	if host == "" || strings.ContainsAny(host, " \t\r\n#,") {
		return knownHost{}, fmt.Errorf("%q is not a host name", host)
	}
	standard := ".ssh/known_hosts"
	if user == "" {
		standard = "/etc/ssh/ssh_known_hosts"
	}
	host = strings.ToLower(host)
	if l.Port != 22 && l.Port != 0 {
		host = fmt.Sprintf("[%s]:%d", host, l.Port)
	}
	file, err := openKeyFile(ctx, env, user, cmp.Or(l.Config, standard))
	return knownHost{file, host, hostKeys(file.Lines, func(key hostKey) bool { return key.isFor(host) })}, err
}

func (h knownHost) drop(unwanted func(hostKey) bool) {
	h.Lines = slices.DeleteFunc(h.Lines, func(line string) bool {
		key, ok := parseHostKey(line)
		return ok && key.isFor(h.name) && unwanted(key)
	})
}

// Expected says which key a host must have.
type Expected struct {
	// Fingerprint is that of the key to accept from the host: hexadecimal pairs, or `SHA256:…` as ssh prints it.
	Fingerprint string `salt:"fingerprint"`
	// Key is the public key, so that the host need not be asked. It needs `enc`.
	Key string `salt:"key"`
}

func (e Expected) isMet(hashing Hashing, key hostKey) bool {
	if e.Key != "" {
		return key.key == e.Key
	} else if printed, ok := strings.CutPrefix(e.Fingerprint, "SHA256:"); ok {
		digest, _ := Hashing{"sha256"}.digest(key.key)
		return base64.RawStdEncoding.EncodeToString(digest) == printed
	}
	fingerprint, _ := hashing.fingerprint(key.key)
	return e.Fingerprint == "" || strings.EqualFold(fingerprint, e.Fingerprint)
}

// Scanning says how a host is asked for its keys.
type Scanning struct {
	// Enc is the type of key. The default is every type.
	Enc string `salt:"enc"`
	// Hash hides the host's name in the entry.
	Hash bool `salt:"hash_known_hosts,keyword" default:"true"`
	// Timeout is how many seconds to wait for the host.
	Timeout int `salt:"timeout,keyword" default:"5"`
}

func (s Scanning) scan(ctx context.Context, env *call.Env, host string, port int) ([]hostKey, error) {
	args := []string{"ssh-keyscan", "-T", strconv.Itoa(s.Timeout), "-p", strconv.Itoa(cmp.Or(port, 22))}
	if s.Enc != "" {
		args = append(args, "-t", s.Enc)
	}
	if s.Hash {
		args = append(args, "-H")
	}
	output, err := env.Command(ctx, process.Command{Args: append(args, "--", host)})
	return hostKeys(linefile.Split(output.Stdout), func(hostKey) bool { return true }), err
}

// HostPresent ensures that a host's key is known. With neither key nor fingerprint, it trusts what the host sends.
type HostPresent struct {
	// Name is the host.
	Name string `salt:"name,required"`
	// User is whose file to use.
	User string `salt:"user"`
	Expected
	Lookup
	Scanning
}

// Plan implements call.State.
func (a HostPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Key != "" && (a.Fingerprint != "" || a.Enc == "" || !isKey(a.Key)) {
		return call.Plan{}, errors.New("key must be base64, needs enc, and cannot be given with fingerprint")
	}
	host, err := a.find(ctx, env, a.User, a.Name)
	if err != nil {
		return call.Plan{}, err
	}
	before, err := a.describe(host.stored)
	known := slices.ContainsFunc(host.stored, func(key hostKey) bool { return a.isMet(a.Hashing, key) })
	var keys []hostKey
	if known && a.Expected == (Expected{}) {
		keys, err = a.wanted(ctx, env, host)
		known = slices.ContainsFunc(keys, func(sent hostKey) bool {
			return slices.ContainsFunc(host.stored, func(key hostKey) bool { return key.key == sent.key })
		})
	}
	if known || err != nil {
		return call.Plan{Comment: a.Name + " already exists in " + host.Path}, err
	}
	return call.Plan{
		Comment: "Key for " + a.Name + " is set to be saved to " + host.Path,
		Apply: func(ctx context.Context) (_ call.Report, err error) {
			if keys == nil {
				if keys, err = a.wanted(ctx, env, host); err != nil {
					return call.Report{}, err
				}
			}
			after, err := a.store(ctx, env, host, keys)
			if err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: a.Name + "'s key saved to " + host.Path, Changes: value.DictOf("old", before, "new", after)}, nil
		},
	}, nil
}

// wanted returns the key that was given, or those of the host that fit the fingerprint.
func (a HostPresent) wanted(ctx context.Context, env *call.Env, host knownHost) ([]hostKey, error) {
	if a.Key != "" {
		kind, err := keyType(a.Enc)
		if a.Hash {
			host.name = knownhosts.HashHostname(host.name)
		}
		return []hostKey{{host.name, kind, a.Key}}, err
	}
	keys, err := a.scan(ctx, env, a.Name, a.Port)
	if len(keys) == 0 {
		return nil, errors.Join(fmt.Errorf("%s sent no host keys", host.name), err)
	}
	keys = slices.DeleteFunc(keys, func(key hostKey) bool { return !a.isMet(a.Hashing, key) })
	if len(keys) == 0 {
		return nil, fmt.Errorf("no key of %s has the %s fingerprint %s", host.name, a.HashType, a.Fingerprint)
	}
	return keys, nil
}

// store replaces the host's keys of the same types, and describes the new ones.
func (a HostPresent) store(ctx context.Context, env *call.Env, host knownHost, keys []hostKey) (value.Value, error) {
	for _, key := range keys {
		host.drop(func(old hostKey) bool { return old.kind == key.kind && !strings.ContainsAny(old.hosts, "*?") })
		host.Lines = append(host.Lines, key.hosts+" "+key.kind+" "+key.key)
	}
	if err := host.save(ctx, env); err != nil || a.Key != "" {
		return value.NewList(value.DictOf("hostname", a.Name, "enc", a.Enc, "key", a.Key)), err
	}
	return a.describe(keys)
}

// HostAbsent ensures that no key of a host is known.
type HostAbsent struct {
	// Name is the host.
	Name string `salt:"name,required"`
	// User is whose file to use.
	User string `salt:"user"`
	Lookup
}

// Plan implements call.State.
func (a HostAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	host, err := a.find(ctx, env, a.User, a.Name)
	if len(host.stored) == 0 {
		return call.Plan{Comment: "Host is already absent"}, err
	}
	before, err := a.describe(host.stored)
	if err != nil {
		return call.Plan{}, err
	}
	host.drop(func(hostKey) bool { return true })
	return host.plan(env, "Key for "+a.Name, "removed from "+host.Path, value.DictOf("old", before, "new", nil))
}
