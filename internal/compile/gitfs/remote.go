package gitfs

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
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

	Interval  time.Duration `salt:"update_interval" default:"60"`
	User      string        `salt:"user"`
	Password  string        `salt:"password"`
	Insecure  bool          `salt:"insecure_auth"`
	Key       string        `salt:"privkey"`
	VerifyTLS bool          `salt:"ssl_verify" default:"true"`

	_ bind.Ignored     `salt:"name pubkey provider global_lock branch includes"`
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

func (o Options) admits(saltenv string) bool {
	fits := func(pattern string) bool {
		regex, err := pyre.Compile(`^(?:`+pattern+`)\Z`, 0)
		if err == nil {
			if match, _ := regex.Search(saltenv); match != nil {
				return true
			}
		}
		return glob.Match(pattern, saltenv)
	}
	return (len(o.Allowed) == 0 || slices.ContainsFunc(o.Allowed, fits)) && !slices.ContainsFunc(o.Denied, fits)
}

// kinds lists the folders of refs that count, in order.
func (o Options) kinds() []string {
	if o.RefTypes == nil {
		return []string{"heads/", "tags/"}
	}
	var kinds []string
	for _, name := range o.RefTypes {
		if kind := map[string]string{"branch": "heads/", "tag": "tags/"}[name]; kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Environments lists those that the remote has, with base first.
func (r *Remote) Environments(ctx context.Context) ([]string, error) {
	refs, err := r.Refs(ctx)
	_, mapped := call.Listed(r.Mapped)
	names := append([]string{"base"}, mapped.Names()...)
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		kind, name, _ := strings.Cut(ref, "/")
		if name != r.Base && !r.OnlyMapped && slices.Contains(r.kinds(), kind+"/") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !r.admits(name) }), err
}

// Folder returns the files of an environment, or "" if the remote does not have it.
func (r *Remote) Folder(ctx context.Context, saltenv string) (string, error) {
	_, mapped := call.Listed(r.Mapped)
	_, own := call.Listed(mapped.At(saltenv))
	text := func(name string) string {
		given, _ := own.At(name).(string)
		return given
	}
	if !r.admits(saltenv) || r.OnlyMapped && saltenv != "base" && !mapped.Has(saltenv) && r.Everywhere == "" {
		return "", nil
	}
	branch := saltenv
	if saltenv == "base" {
		branch = r.Base
	}
	return r.FolderOf(ctx, cmp.Or(r.Everywhere, text("ref"), branch), cmp.Or(text("root"), r.Root), cmp.Or(text("mountpoint"), r.Mountpoint))
}

// FolderOf returns the files of a branch or a tag, or else of the fallback, or "" if there is neither.
func (r *Remote) FolderOf(ctx context.Context, ref, root, mountpoint string) (string, error) {
	refs, err := r.Refs(ctx)
	inside := func(folder string) string { return path.Clean("/" + strings.TrimPrefix(folder, "salt://"))[1:] }
	for _, name := range []string{ref, r.Fallback} {
		for _, kind := range r.kinds() {
			if commit := refs[kind+name]; commit != "" {
				return r.Checkout(ctx, commit, inside(root), inside(mountpoint))
			}
		}
	}
	return "", err
}
