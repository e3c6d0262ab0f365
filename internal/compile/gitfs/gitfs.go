// Package gitfs makes the branches and tags of git repositories into folders, by way of the git program.
package gitfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"brine/internal/host/lock"
	"brine/internal/host/process"
)

const (
	// fetchTime bounds one fetch, and the wait for another process's.
	fetchTime = 5 * time.Minute
	// readerPatience is how long a job waits for another's fetch when it has older files to use. A remote that hangs must not stop the fleet.
	readerPatience = 5 * time.Second
	// A folder that no ref has pointed to for this long is removed. A job may still be reading a younger one.
	keepTime = time.Hour
)

// Repository is a local mirror of one remote. Processes share it. It is safe for concurrent use.
type Repository struct {
	address string
	// interval is how old the mirror may be when it is read.
	interval time.Duration
	options  []string
	folder   string

	mutex sync.Mutex
	// refs maps "heads/NAME" and "tags/NAME" to commits, as they were when the stamp had the time seen.
	refs map[string]string
	seen time.Time
	// pinned maps the hashes that were asked for since the last fetch to their commits.
	pinned map[string]string
}

func newRepository(cache, address string, interval time.Duration, options []string) *Repository {
	folder := filepath.Join(cache, "git", fmt.Sprintf("%.16x", sha256.Sum256([]byte(address))))
	return &Repository{address: address, interval: interval, options: options, folder: folder, pinned: map[string]string{}}
}

// name is the address without any password in it.
func (r *Repository) name() string {
	if parsed, err := url.Parse(r.address); err == nil && parsed.User != nil {
		parsed.User = nil
		return parsed.String()
	}
	return r.address
}

func (r *Repository) git(ctx context.Context, environment []string, args ...string) (string, error) {
	// The address and the options may hold secrets, so they stay off the command line.
	options := append([]string{"remote.origin.url", r.address}, r.options...)
	environment = append(
		environment,
		"GIT_TERMINAL_PROMPT=0",
		"GIT_DIR="+filepath.Join(r.folder, "mirror"),
		fmt.Sprint("GIT_CONFIG_COUNT=", len(options)/2),
	)
	for i := range len(options) / 2 {
		environment = append(
			environment,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, options[2*i]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, options[2*i+1]),
		)
	}
	output, err := process.Run(
		ctx,
		process.Command{Args: append([]string{"git"}, args...), Dir: r.folder, Env: append(os.Environ(), environment...), Timeout: fetchTime},
	)
	if err == nil && output.Code != 0 {
		err = errors.New(strings.TrimSpace(strings.ReplaceAll(output.Stderr, r.address, r.name())))
	}
	if err != nil {
		return "", fmt.Errorf("the git repository %s: %w", r.name(), err)
	}
	return output.Stdout, nil
}

func age(path string) (time.Time, time.Duration) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, time.Since(time.Time{})
	}
	return info.ModTime(), time.Since(info.ModTime()).Abs()
}

// Update fetches, unless that was tried within maxAge.
func (r *Repository) Update(ctx context.Context, maxAge time.Duration) error {
	return r.update(ctx, maxAge, fetchTime)
}

// stamp is the file whose time says when a fetch was last tried.
func (r *Repository) stamp() string {
	return filepath.Join(r.folder, "tried")
}

// update waits for another's fetch only as long as patience.
func (r *Repository) update(ctx context.Context, maxAge, patience time.Duration) error {
	stamp := r.stamp()
	if _, since := age(stamp); since < maxAge {
		return nil
	}
	if err := os.MkdirAll(r.folder, 0o700); err != nil {
		return err
	}
	held, err := lock.Take(ctx, filepath.Join(r.folder, "lock"), patience)
	if err != nil {
		return err
	}
	defer held.Close()
	if _, since := age(stamp); since < maxAge {
		return nil
	}
	fetched, _ := age(stamp)
	if fetched.IsZero() {
		if _, err = r.git(ctx, nil, "init", "--quiet", "--bare"); err != nil {
			return err
		}
		// Files are served as they were committed, whatever .gitattributes says.
		info := filepath.Join(r.folder, "mirror/info")
		const attributes = "* -text -ident -filter -working-tree-encoding\n"
		if err := errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(info+"/attributes", []byte(attributes), 0o600)); err != nil {
			return err
		}
	}
	_, err = r.git(ctx, nil, "fetch", "--quiet", "--prune", "--force", "--no-tags", "origin", "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
	// A mirror that has never been filled has no stamp, so that it cannot pass for an empty repository.
	if err == nil || !fetched.IsZero() && ctx.Err() == nil {
		err = errors.Join(err, os.WriteFile(stamp, []byte(time.Now().String()), 0o600))
	}
	return err
}

// Refs returns the branches and tags. If the remote cannot be reached, they are those of the last fetch.
func (r *Repository) Refs(ctx context.Context) (map[string]string, error) {
	patience := fetchTime
	if tried, _ := age(r.stamp()); !tried.IsZero() {
		patience = readerPatience
	}
	err := r.update(ctx, r.interval, patience)
	tried, _ := age(r.stamp())
	if err != nil && (tried.IsZero() || ctx.Err() != nil) {
		return nil, err
	} else if err != nil && !errors.Is(err, lock.ErrHeld) {
		slog.Error("cannot fetch, so the files are those of the last fetch", "error", err)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.refs != nil && tried.Equal(r.seen) {
		return r.refs, nil
	}
	listed, err := r.git(ctx, nil, "for-each-ref", "--format=%(refname:lstrip=1) %(objectname)")
	if err != nil {
		return nil, err
	}
	r.refs, r.seen = map[string]string{}, tried
	for line := range strings.Lines(listed) {
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		r.refs[name] = commit
	}
	r.sweep()
	return r.refs, nil
}

// pin returns the commit whose hash starts with a text, or "" if there is not just one.
func (r *Repository) pin(ctx context.Context, hash string) (string, error) {
	if hash == "" || strings.Trim(hash, "0123456789abcdef") != "" {
		return "", nil
	}
	r.mutex.Lock()
	commit := r.pinned[hash]
	r.mutex.Unlock()
	if commit != "" {
		return commit, nil
	}
	found, err := r.git(ctx, nil, "rev-list", "--ignore-missing", "--no-walk", hash+"^{commit}", "--")
	if commit = strings.TrimSpace(found); commit != "" {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.pinned[hash] = commit
	}
	return commit, err
}

// sweep needs the mutex. It touches the folders that are current, so that an old one's time says when it ceased to be.
func (r *Repository) sweep() {
	current := map[string]bool{}
	for _, commits := range []map[string]string{r.refs, r.pinned} {
		for _, commit := range commits {
			current[commit] = true
		}
	}
	clear(r.pinned)
	trees, _ := filepath.Glob(filepath.Join(r.folder, "trees", "*"))
	for _, tree := range trees {
		commit, _, _ := strings.Cut(filepath.Base(tree), "-")
		if _, since := age(tree); current[commit] {
			_ = os.Chtimes(tree, time.Time{}, time.Now())
		} else if since > keepTime {
			// Moved first, so that no half of a tree is ever served.
			_ = cmp.Or(os.Rename(tree, tree+".old"), os.RemoveAll(tree+".old"))
		}
	}
}

// Checkout returns a folder in which mountpoint holds the folder root of a commit. Its files never change.
func (r *Repository) Checkout(ctx context.Context, commit, root, mountpoint string) (string, error) {
	tree := filepath.Join(r.folder, "trees", fmt.Sprintf("%s-%.4x", commit, sha256.Sum256([]byte(root+"\x00"+mountpoint))))
	if _, err := os.Stat(tree); err == nil {
		return tree, nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := os.MkdirAll(filepath.Dir(tree), 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(filepath.Dir(tree), "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if _, err := os.Stat(tree); err == nil {
		return tree, nil
	}
	if err := r.extract(ctx, commit, root, filepath.Join(draft, "files", mountpoint), filepath.Join(draft, "index")); err != nil {
		return "", err
	}
	// Another process may have made the same tree meanwhile.
	if err := os.Rename(filepath.Join(draft, "files"), tree); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return tree, nil
}

func (r *Repository) extract(ctx context.Context, commit, root, into, index string) error {
	if err := os.MkdirAll(into, 0o755); err != nil {
		return err
	}
	if root != "" {
		// A branch without that folder has no files.
		if found, err := r.git(ctx, nil, "ls-tree", "-d", commit, "--", root); err != nil || found == "" {
			return err
		}
	}
	_, err := r.git(ctx, []string{"GIT_INDEX_FILE=" + index, "GIT_WORK_TREE=" + into}, "read-tree", "--reset", "-u", commit+":"+root)
	return err
}
