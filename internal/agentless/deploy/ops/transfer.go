package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// A larger file is streamed, and only to a host that lacks it.
const maxInline = 256 << 10

// local is a file on this machine, or the content of a Python file object.
type local struct {
	path    string
	content *value.Bytes
}

// Bind implements bind.Binder.
func (l *local) Bind(arg value.Value) (err error) {
	if content, ok := arg.(value.Bytes); ok {
		l.content = &content
		return nil
	}
	l.path, err = bind.Text(arg)
	return err
}

func (l local) read() (string, error) {
	if l.content != nil {
		return string(*l.content), nil
	}
	data, err := os.ReadFile(l.path)
	return string(data), err
}

// Put copies a file to the host.
type Put struct {
	Source      local  `salt:"src,required"`
	Destination string `salt:"dest,required"`
	access
	_            bind.Ignored `salt:"add_deploy_dir"`
	MakeParent   bool         `salt:"create_remote_dir" default:"true"`
	Force        bool         `salt:"force"`
	AssumeExists bool         `salt:"assume_exists"`
}

// Apply implements Operation.
func (a Put) Apply(ctx context.Context, run *Run) (err error) {
	if a.Destination, err = run.absolute(ctx, a.Destination); err != nil {
		return err
	}
	content, err := a.content(run)
	run.Changed = run.Changed || a.Force
	if errors.Is(err, fs.ErrNotExist) && a.AssumeExists && run.Dry {
		run.Changed = true
		return nil
	} else if err != nil {
		return err
	}
	write := func() error { return run.state(ctx, "file.managed", a.Destination, a.arguments(content...)...) }
	// Nearly always the folder is there and the path is no folder, so those are looked at only after a failure.
	if err = write(); err == nil || errors.Is(err, ErrLost) {
		return err
	}
	if found, _ := run.inspect(ctx, a.Destination); found.At("type") == "directory" && a.Source.path != "" {
		a.Destination = path.Join(a.Destination, filepath.Base(a.Source.path))
		return write()
	}
	if parent, _ := run.inspect(ctx, path.Dir(a.Destination)); parent != nil || !a.MakeParent {
		return err
	}
	return inOrder(func() error { return run.makeParent(ctx, a.Destination, a.ownership) }, when(!run.Dry, write))
}

// content returns file.managed's arguments for the source. It also settles mode=True, which means the source's own.
func (a *Put) content(run *Run) ([]value.Value, error) {
	if a.Source.content == nil {
		info, err := os.Stat(a.Source.path)
		if err != nil {
			return nil, err
		}
		if a.Mode == true {
			a.Mode = octal(uint32(info.Mode()))
		}
		if info.Size() > maxInline {
			return []value.Value{"source", run.Host.Offer(a.Source.path), "keep_source", false}, nil
		}
	}
	text, err := a.Source.read()
	return []value.Value{"contents", value.Bytes(text), "contents_newline", false}, err
}

// Template renders a Jinja template, and copies the result to the host.
type Template struct {
	Source      local  `salt:"src,required"`
	Destination string `salt:"dest,required"`
	access
	MakeParent bool        `salt:"create_remote_dir" default:"true"`
	Options    *value.Dict `salt:"jinja_env_kwargs"`
	Variables  *value.Dict `salt:",extra"`
}

func (l local) render(ctx context.Context, run *Run, variables, options *value.Dict) (local, error) {
	text, err := l.read()
	if err == nil {
		text, err = run.Host.Render(ctx, cmp.Or(l.path, "<template>"), text, variables, options)
	}
	return local{path: l.path, content: new(value.Bytes(text))}, err
}

// Apply implements Operation.
func (a Template) Apply(ctx context.Context, run *Run) error {
	rendered, err := a.Source.render(ctx, run, a.Variables, a.Options)
	if err != nil {
		return err
	}
	return Put{Source: rendered, Destination: a.Destination, access: a.access, MakeParent: a.MakeParent}.Apply(ctx, run)
}

// Sync copies a folder to the host.
type Sync struct {
	Source      string `salt:"src,required"`
	Destination string `salt:"dest,required"`
	access
	FolderMode     value.Value  `salt:"dir_mode"`
	Delete         bool         `salt:"delete"`
	Exclude        []string     `salt:"exclude"`
	ExcludeFolders []string     `salt:"exclude_dir"`
	_              bind.Ignored `salt:"add_deploy_dir"`
}

func matchesAny(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return len(glob.Filter(pattern, names)) > 0 })
}

// Apply implements Operation.
func (a Sync) Apply(ctx context.Context, run *Run) (err error) {
	if a.Destination, err = run.absolute(ctx, a.Destination); err != nil {
		return err
	}
	if a.Delete && a.Destination == "/" {
		return errors.New("delete=True with the destination / would remove the whole system")
	}
	copied := map[string]bool{}
	err = fs.WalkDir(os.DirFS(a.Source), ".", func(name string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(a.Source, name), path.Join(a.Destination, name)
		info, statErr := os.Stat(source)
		switch err = cmp.Or(err, statErr); {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", source, err)
		case entry.IsDir() && name != "." && matchesAny(a.ExcludeFolders, name, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			mode := cmp.Or[value.Value](a.FolderMode, octal(uint32(info.Mode())))
			return Directory{Path: target, Present: true, access: access{a.ownership, mode}}.Apply(ctx, run)
		case info.IsDir() || matchesAny(a.Exclude, source, name):
			return nil
		}
		copied[target] = true
		wanted := access{a.ownership, cmp.Or[value.Value](a.Mode, true)}
		return Put{Source: local{path: source}, Destination: target, access: wanted, MakeParent: true}.Apply(ctx, run)
	})
	if err != nil || !a.Delete {
		return err
	}
	return a.deleteOthers(ctx, run, copied)
}

// deleteOthers spares what is excluded: the host's own copy of that is not stale.
func (a Sync) deleteOthers(ctx context.Context, run *Run, copied map[string]bool) error {
	found, err := FindNodes{Path: a.Destination}.find(ctx, run, "f")
	for _, target := range found {
		name := strings.TrimPrefix(target, a.Destination+"/")
		spared := copied[target] || matchesAny(a.Exclude, target, name, filepath.Join(a.Source, name))
		for folder := path.Dir(name); folder != "." && !spared; folder = path.Dir(folder) {
			spared = matchesAny(a.ExcludeFolders, folder, path.Base(folder))
		}
		if !spared && err == nil {
			err = run.state(ctx, "file.absent", target)
		}
	}
	return err
}

// Get copies a file from the host.
type Get struct {
	Source      string       `salt:"src,required"`
	Destination string       `salt:"dest,required"`
	_           bind.Ignored `salt:"add_deploy_dir"`
	MakeParent  bool         `salt:"create_local_dir"`
	Force       bool         `salt:"force"`
}

// Apply implements Operation.
func (a Get) Apply(ctx context.Context, run *Run) (err error) {
	if a.Source, err = run.absolute(ctx, a.Source); err != nil {
		return err
	}
	theirs, err := run.query(ctx, "file.get_hash", a.Source, "sha256")
	if ours, _ := fetch.SumFile(a.Destination, "sha256"); err != nil || theirs == ours.Digest && !a.Force {
		return err
	}
	run.Changed = true
	if run.Dry {
		return nil
	}
	content, err := run.query(ctx, "file.read", a.Source, true)
	if err == nil && a.MakeParent {
		err = os.MkdirAll(filepath.Dir(a.Destination), 0o755)
	}
	text, textErr := bind.Text(content)
	if err = cmp.Or(err, textErr); err != nil {
		return err
	}
	// It may be a secret of the host's, so a new copy is private.
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(a.Destination); err == nil {
		mode = info.Mode().Perm()
	}
	return safefile.Write(a.Destination, []byte(text), mode)
}

// Rsync copies a folder with this machine's rsync and ssh.
type Rsync struct {
	Source      string   `salt:"src,required"`
	Destination string   `salt:"dest,required"`
	Flags       []string `salt:"flags" default:"-ax,--delete"`
}

// Apply implements Operation.
func (a Rsync) Apply(ctx context.Context, run *Run) error {
	host, shell, err := run.Host.RemoteShell()
	run.Changed = true
	if err != nil || run.Dry {
		return err
	}
	// pyinfra pastes the flags into a command line, so one item may be several words.
	args, err := shellquote.Split(strings.Join(a.Flags, " "))
	if err != nil {
		return fmt.Errorf("the flags: %w", err)
	}
	if host != "" {
		a.Destination = host + ":" + a.Destination
		args = append(args, "--rsh", shellquote.Join(shell...), "--rsync-path", run.privilege().Wrap("rsync", "rsync"))
	}
	if output, err := exec.CommandContext(ctx, "rsync", append(args, "--", a.Source, a.Destination)...).CombinedOutput(); err != nil {
		return fmt.Errorf("rsync: %w: %s", err, output)
	}
	return nil
}
