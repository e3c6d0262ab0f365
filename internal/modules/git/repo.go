// Package git manages repositories with git(1).
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/modules/fetch"
)

// Runner is who runs git.
type Runner struct {
	// User is the account to run git as.
	User string           `salt:"user,keyword"`
	_    bind.Ignored     `salt:"password,keyword"`
	_    bind.Unsupported `salt:"output_encoding,keyword"`
}

// Access is how git reaches a remote.
type Access struct {
	Runner
	// Identity is one private SSH key or a list: paths or salt:// addresses. An unknown host's key is accepted, a changed one is not.
	Identity []string `salt:"identity,keyword"`
	// HTTPSUser is the user for an https:// remote. It is stored in the remote's address.
	HTTPSUser string `salt:"https_user,keyword"`
	// HTTPSPass is that user's password.
	HTTPSPass string `salt:"https_pass,keyword"`
	// Saltenv is the environment of a salt:// identity.
	Saltenv string `salt:"saltenv,keyword"`
}

// address returns a remote's address with its credentials.
func (a Access) address(remote string) (string, error) {
	if a.HTTPSUser == "" && a.HTTPSPass == "" {
		return remote, call.Operands(remote)
	}
	parsed, err := url.Parse(remote)
	if err != nil || parsed.Scheme != "https" {
		return "", errors.New("https_user and https_pass need an https:// address")
	}
	parsed.User = url.User(a.HTTPSUser)
	if a.HTTPSPass != "" {
		parsed.User = url.UserPassword(a.HTTPSUser, a.HTTPSPass)
	}
	return parsed.String(), nil
}

var credentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(https?://)[^/\s]*@`) })

// redact hides the credentials of each HTTP address in a text. Even a user name may be a token.
func redact(text string) string {
	return credentials().ReplaceAllString(text, "${1}<redacted>@")
}

// repo runs git in one folder.
type repo struct {
	env *call.Env
	dir string
	Access
	// sshOptions go to ssh with an identity.
	sshOptions []string
}

func (r Runner) in(env *call.Env, dir string) repo { return Access{Runner: r}.in(env, dir) }
func (a Access) in(env *call.Env, dir string) repo { return repo{env: env, dir: dir, Access: a} }

// exec runs git, whose exit code is for the caller to judge.
func (r repo) exec(ctx context.Context, args ...string) (process.Output, error) {
	if r.dir != "" && !filepath.IsAbs(r.dir) {
		return process.Output{}, fmt.Errorf("%q is not an absolute path", r.dir)
	} else if err := safefile.Check(cmp.Or(r.dir, "/")); errors.Is(err, safefile.ErrPlantedLink) {
		return process.Output{}, err
	}
	command, err := r.env.ForUser(ctx, r.User, process.Command{
		Args: append([]string{"git"}, args...), Dir: r.dir,
		// Without optional locks, looking at a repository does not rewrite its index.
		Env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"},
	})
	if err != nil {
		return process.Output{}, err
	}
	if _, set := r.env.Environ.Lookup("HOME"); !set && command.User == nil {
		// A service has no HOME, where git keeps its global settings.
		if self, err := r.env.Accounts().User(ctx, fmt.Sprint(os.Geteuid())); err == nil {
			command.Env = append(command.Env, "HOME="+self.Home)
		}
	}
	ssh := append([]string{"ssh", "-oBatchMode=yes", "-oStrictHostKeyChecking=accept-new"}, r.sshOptions...)
	for _, key := range r.Identity {
		if strings.HasPrefix(key, "salt://") {
			key, err = r.privateCopy(ctx, key, command)
			if key != "" {
				defer os.Remove(key)
			}
			if err != nil {
				return process.Output{}, err
			}
		}
		ssh = append(ssh, "-i", key)
	}
	if len(r.Identity) > 0 {
		command.Env = append(command.Env, "GIT_SSH_COMMAND="+shellquote.Join(ssh...))
	}
	return r.env.Command(ctx, command)
}

// privateCopy writes a key from the tree to a file that only the command's user can read.
func (r repo) privateCopy(ctx context.Context, address string, command process.Command) (string, error) {
	key, err := fetch.Source{Address: address, Saltenv: r.Saltenv}.Read(ctx, r.env)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "brine-identity-")
	if err != nil {
		return "", err
	}
	if _, err = file.WriteString(key.Text); err == nil && command.User != nil {
		err = file.Chown(command.User.UID, command.User.GID)
	}
	return file.Name(), errors.Join(err, file.Close())
}

func failure(args []string, output process.Output) error {
	said := strings.TrimSpace(cmp.Or(output.Stderr, output.Stdout))
	return fmt.Errorf("git %s exited with %d: %s", args[0], output.Code, redact(said))
}

// run returns the output of a command that must succeed.
func (r repo) run(ctx context.Context, args ...string) (string, error) {
	output, err := r.exec(ctx, args...)
	if err == nil && output.Code != 0 {
		err = failure(args, output)
	}
	return strings.TrimRight(output.Stdout, "\n"), err
}

func (r repo) do(ctx context.Context, args ...string) error {
	_, err := r.run(ctx, args...)
	return err
}

// ask runs a command for which exit code 1 means "no".
func (r repo) ask(ctx context.Context, args ...string) (answer string, yes bool, err error) {
	output, err := r.exec(ctx, args...)
	if err == nil && output.Code != 0 && output.Code != 1 {
		err = failure(args, output)
	}
	return strings.TrimRight(output.Stdout, "\n"), err == nil && output.Code == 0, err
}

// commit returns the commit that a revision stands for here, or "".
func (r repo) commit(ctx context.Context, revision string) (string, error) {
	hash, _, err := r.ask(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
	return hash, err
}

// branch returns the branch that is checked out, or "".
func (r repo) branch(ctx context.Context) (string, error) {
	ref, _, err := r.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

func (r repo) isDirty(ctx context.Context) (bool, error) {
	status, err := r.run(ctx, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
	return status != "", err
}

// refs holds hashes by the full names of refs.
type refs map[string]string

func parseRefs(listing string) refs {
	found := refs{}
	for _, line := range linefile.Split(listing) {
		if words := strings.Fields(line); len(words) == 2 {
			found[words[1]] = words[0]
		}
	}
	return found
}

// tag returns the commit of a tag, annotated or not.
func (r refs) tag(name string) string {
	return cmp.Or(r["refs/tags/"+name+"^{}"], r["refs/tags/"+name])
}

func (r repo) localRefs(ctx context.Context) (refs, error) {
	listing, _, err := r.ask(ctx, "show-ref", "--head", "--dereference")
	return parseRefs(listing), err
}

// knownHosts returns the files in which ssh looks for the key of a remote's host.
func (r repo) knownHosts(ctx context.Context, address string) string {
	host, _, _ := strings.Cut(address, ":")
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		host = (&url.URL{Scheme: "ssh", User: parsed.User, Host: parsed.Host}).String()
	}
	// If ssh cannot read its settings, git is about to say so.
	settings, _ := r.env.SucceedAs(ctx, r.User, process.Command{Args: []string{"ssh", "-G", "--", host}})
	for _, line := range linefile.Split(settings.Stdout) {
		if files, ok := strings.CutPrefix(line, "userknownhostsfile "); ok && files != "none" {
			return files
		}
	}
	return "~/.ssh/known_hosts"
}

// remoteRefs only looks. ssh checks a host's key against every file, and adds a new one to the first.
func (r repo) remoteRefs(ctx context.Context, address string, options ...string) (refs, error) {
	if len(r.Identity) > 0 {
		r.sshOptions = []string{"-oUpdateHostKeys=no", "-oUserKnownHostsFile=/dev/null " + r.knownHosts(ctx, address)}
	}
	listing, err := r.run(ctx, append(append([]string{"ls-remote"}, options...), "--", address)...)
	return parseRefs(listing), err
}

// setRemote gives a remote an address, and adds it if need be.
func (r repo) setRemote(ctx context.Context, name, address string) error {
	verb := "add"
	if _, exists, err := r.ask(ctx, "config", "--get", "remote."+name+".url"); err != nil {
		return err
	} else if exists {
		verb = "set-url"
	}
	return r.do(ctx, "remote", verb, "--", name, address)
}

func (r repo) updateSubmodules(ctx context.Context) error {
	return r.do(ctx, "submodule", "update", "--init", "--recursive")
}

func (r repo) exists(bare bool) bool {
	if bare {
		return safefile.Stat(filepath.Join(r.dir, "HEAD")).IsRegular()
	}
	return safefile.Stat(filepath.Join(r.dir, ".git")).Exists()
}

// vacancy checks that a repository can be made in the folder, and reports whether it must be emptied first.
func (r repo) vacancy(force bool, argument string) (occupied bool, err error) {
	if !filepath.IsAbs(r.dir) {
		return false, fmt.Errorf("target %q is not an absolute path", r.dir)
	}
	entries, err := os.ReadDir(r.dir)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	} else if len(entries) > 0 && (!force || filepath.Clean(r.dir) == "/") {
		return true, fmt.Errorf("%s is not empty and is not a git repository; %s", r.dir, argument)
	}
	return len(entries) > 0, err
}

func (r repo) empty() error {
	return safefile.At(r.dir, true, func(folder *safefile.Place) error { return folder.Each((*safefile.Place).RemoveAll) })
}

// outside is for a command that makes the repository's folder.
func (r repo) outside(ctx context.Context, args ...string) error {
	if err := safefile.Check(r.dir); errors.Is(err, safefile.ErrPlantedLink) {
		return err
	}
	return r.in(r.env, "").do(ctx, append(args, r.dir)...)
}

func (r repo) clone(ctx context.Context, address string, options ...string) error {
	return r.outside(ctx, append(append([]string{"clone"}, options...), "--", address)...)
}

func isHash(text string) bool {
	return len(text) >= 4 && len(text) <= 64 && strings.Trim(strings.ToLower(text), "0123456789abcdef") == ""
}

// nullable is a text for a result, in which an empty one is null.
func nullable(text string) any {
	if text == "" {
		return nil
	}
	return text
}
