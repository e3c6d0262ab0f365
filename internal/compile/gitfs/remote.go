package gitfs

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Remote is one entry of gitfs_remotes or of the external pillar git.
type Remote struct {
	*Repository
	Options
}

// Options are a remote's own. Each defaults to the setting of its name after gitfs_ or git_pillar_.
type Options struct {
	Root       string `salt:"root"`
	Mountpoint string `salt:"mountpoint"`
	// Base is the branch that is the environment base.
	Base string `salt:"base" default:"master"`
	// Everywhere is a branch that stands for every environment, and Fallback one for those that have no branch.
	Everywhere string   `salt:"all_saltenvs"`
	Fallback   string   `salt:"fallback"`
	RefTypes   []string `salt:"ref_types"`
	Allowed    []string `salt:"saltenv_whitelist"`
	Denied     []string `salt:"saltenv_blacklist"`
	// Mapped gives environments a ref, a root or a mountpoint of their own. OnlyMapped makes them and base the only ones.
	Mapped     value.Value `salt:"saltenv"`
	OnlyMapped bool        `salt:"disable_saltenv_mapping"`
	// Env is the environment of a pillar's branch.
	Env string `salt:"env"`
	// Includes lets a pillar's files use those of the other remotes of its environment.
	Includes bool `salt:"includes" default:"true"`

	Interval  time.Duration `salt:"update_interval" default:"60"`
	User      string        `salt:"user"`
	Password  string        `salt:"password"`
	Insecure  bool          `salt:"insecure_auth"`
	Key       string        `salt:"privkey"`
	VerifyTLS bool          `salt:"ssl_verify" default:"true"`

	_ bind.Ignored     `salt:"name pubkey provider global_lock branch"`
	_ bind.Unsupported `salt:"passphrase refspecs proxy"`
}

// NewRemote reads an address with its list of options. prefix starts the names of the settings that are their defaults.
func NewRemote(settings *config.Config, prefix, address string, listed value.Value) (*Remote, error) {
	given := &value.Dict{}
	for _, name := range settings.Values.Names() {
		if option, ok := strings.CutPrefix(name, prefix); ok && option != "remotes" {
			given.Set(option, settings.Values.At(name))
		}
	}
	own, err := call.Keywords(listed)
	if err != nil {
		return nil, err
	}
	// A remote's environments are added to those of the setting.
	mapped := slices.Concat(value.OneOrMany(given.At("saltenv")), value.OneOrMany(own.At("saltenv")))
	given.Update(own)
	given.Set("saltenv", value.NewList(mapped...))
	options, err := bind.Into[Options](given)
	if err != nil {
		return nil, err
	}
	var forGit []string
	if options.User != "" {
		if !strings.HasPrefix(address, "https://") && !options.Insecure {
			return nil, errors.New("a password is sent only over https, unless insecure_auth is set")
		}
		credentials := base64.StdEncoding.EncodeToString([]byte(options.User + ":" + options.Password))
		forGit = append(forGit, "http.extraHeader", "Authorization: Basic "+credentials)
	}
	if options.Key != "" {
		forGit = append(forGit, "core.sshCommand", shellquote.Join("ssh", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", options.Key))
	}
	if !options.VerifyTLS {
		forGit = append(forGit, "http.sslVerify", "false")
	}
	return &Remote{newRepository(settings.CacheDir(), address, options.Interval, forGit), options}, nil
}

// Remotes reads gitfs_remotes.
func Remotes(settings *config.Config) ([]*Remote, error) {
	var remotes []*Remote
	err := ForEach(settings.Values.At("gitfs_remotes"), func(address string, listed value.Value) error {
		remote, err := NewRemote(settings, "gitfs_", address, listed)
		remotes = append(remotes, remote)
		return err
	})
	if err != nil {
		return nil, settings.Errorf("gitfs_remotes", "gitfs_remotes: %w", err)
	}
	return remotes, nil
}

// ForEach reads a list whose items are addresses, or dicts from an address to its options.
func ForEach(list value.Value, each func(address string, listed value.Value) error) error {
	for number, item := range value.OneOrMany(list) {
		byAddress, ok := item.(*value.Dict)
		if !ok {
			byAddress = value.DictOf(item, nil)
		}
		for address, listed := range byAddress.All() {
			if err := each(value.Str(address), listed); err != nil {
				return fmt.Errorf("remote %d: %w", number+1, err)
			}
		}
	}
	return nil
}
