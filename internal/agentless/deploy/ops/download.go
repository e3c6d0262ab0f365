package ops

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Download has the host fetch a URL.
type Download struct {
	Source      string `salt:"src,required"`
	Destination string `salt:"dest,required"`
	access
	CacheTime time.Duration `salt:"cache_time"`
	Force     bool          `salt:"force"`
	SHA256    string        `salt:"sha256sum"`
	SHA1      string        `salt:"sha1sum"`
	MD5       string        `salt:"md5sum"`
	Headers   *value.Dict   `salt:"headers"`
	Insecure  bool          `salt:"insecure"`
	Proxy     string        `salt:"proxy"`
}

// Apply implements Operation.
func (a Download) Apply(ctx context.Context, run *Run) (err error) {
	if a.Destination, err = run.absolute(ctx, a.Destination); err != nil {
		return err
	}
	found, err := run.inspect(ctx, a.Destination)
	if err != nil {
		return err
	}
	sum := cmp.Or(a.SHA256, a.SHA1, a.MD5)
	modified, _ := found.At("mtime").(int)
	stale := found == nil || a.Force || a.CacheTime > 0 && time.Since(time.Unix(int64(modified), 0)) > a.CacheTime
	if !stale && sum == "" {
		return run.state(ctx, "file.managed", a.Destination, a.arguments("replace", false)...)
	}
	run.Changed = run.Changed || stale
	if stale && run.Dry {
		return nil
	}
	if parsed, _ := url.Parse(a.Source); a.Headers.Len() > 0 || a.Proxy != "" || parsed != nil && parsed.Scheme == "ftp" {
		return a.withCurl(ctx, run, sum, stale)
	}
	return inOrder(
		func() error {
			return run.state(ctx, "file.managed", a.Destination,
				a.arguments("source", a.Source, "source_hash", sum, "skip_verify", sum == "", "verify_ssl", !a.Insecure, "keep_source", false)...)
		},
		when(stale && a.CacheTime > 0, func() error { return run.change(ctx, "file.touch", a.Destination) }),
	)
}

// withCurl is for the options that file.managed lacks. The download becomes the file only once its digest is right.
func (a Download) withCurl(ctx context.Context, run *Run, sum string, stale bool) error {
	if !stale {
		if same, err := run.query(ctx, "file.check_hash", a.Destination, sum); err != nil {
			return err
		} else if same == true {
			return run.state(ctx, "file.managed", a.Destination, a.arguments("replace", false)...)
		}
	}
	return run.withScratch(ctx, func(scratch string) error {
		args := []string{"curl", "-fsSL", "-o", scratch, flag(a.Insecure, "--insecure"), flag(a.Proxy != "", "--proxy"), a.Proxy}
		for name, text := range a.Headers.All() {
			args = append(args, "-H", value.Str(name)+": "+value.Str(text))
		}
		args = slices.DeleteFunc(append(args, "--url", a.Source), func(arg string) bool { return arg == "" })
		if err := run.Command(ctx, shellquote.Join(args...), "curl "+fetch.Redact(a.Source)); err != nil {
			return err
		}
		if sum != "" {
			if same, err := run.query(ctx, "file.check_hash", scratch, sum); err != nil || same != true {
				return cmp.Or(err, fmt.Errorf("the download does not have the digest %s", sum))
			}
		}
		return run.state(ctx, "file.managed", a.Destination, a.arguments("source", scratch)...)
	})
}

// withScratch gives work a path in a private folder on the host, which is removed afterwards. A dry run counts a change and skips the work.
func (r *Run) withScratch(ctx context.Context, work func(scratch string) error) error {
	r.Changed = true
	if r.Dry {
		return nil
	}
	made, err := r.Probe(ctx, "mktemp -d "+shellquote.Join(path.Join(r.TempFolder, "brine-XXXXXXXXXX")))
	if err != nil || made.Code != 0 {
		return cmp.Or[error](err, exitError{made})
	}
	folder := strings.TrimSpace(made.Stdout)
	err = work(path.Join(folder, "file"))
	_, removeErr := r.query(ctx, "file.remove", folder)
	return cmp.Or(err, removeErr)
}
