package beacon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Users name the kernel's own masks, such as close_write, which portable libraries do not pass on.
func masks() map[string]uint32 {
	return map[string]uint32{
		"access": unix.IN_ACCESS, "attrib": unix.IN_ATTRIB, "close_nowrite": unix.IN_CLOSE_NOWRITE, "close_write": unix.IN_CLOSE_WRITE,
		"create": unix.IN_CREATE, "delete": unix.IN_DELETE, "delete_self": unix.IN_DELETE_SELF, "modify": unix.IN_MODIFY,
		"move_self": unix.IN_MOVE_SELF, "moved_from": unix.IN_MOVED_FROM, "moved_to": unix.IN_MOVED_TO, "open": unix.IN_OPEN,
	}
}

type watchRule struct {
	Masks   []string      `salt:"mask"`
	Recurse bool          `salt:"recurse"`
	AutoAdd bool          `salt:"auto_add"`
	Exclude []value.Value `salt:"exclude"`

	root string
	mask uint32
}

type watch struct {
	path string
	rule *watchRule
}

type inotify struct {
	coalesce bool
	rules    []*watchRule
	watches  map[int]watch
	// mutex keeps the queue from being closed during a look.
	mutex sync.Mutex
	queue int
}

func newInotify(settings *value.Dict) (sensor, error) {
	given, err := bind.Into[struct {
		Files    *value.Dict `salt:"files,required"`
		Coalesce bool        `salt:"coalesce"`
	}](settings)
	made := &inotify{coalesce: given.Coalesce}
	for _, path := range given.Files.Names() {
		own, _ := given.Files.At(path).(*value.Dict)
		rule, err := bind.Into[watchRule](own)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if rule.root = filepath.Clean(path); len(rule.Masks) == 0 {
			rule.Masks = []string{"create", "delete", "modify"}
		}
		for _, name := range rule.Masks {
			if masks()[name] == 0 {
				return nil, fmt.Errorf("%s: the mask %q %w", path, name, bind.ErrUnsupported)
			}
			rule.mask |= masks()[name]
		}
		made.rules = append(made.rules, &rule)
	}
	return made, err
}

func (r *watchRule) excludes(path string) bool {
	return slices.ContainsFunc(r.Exclude, func(item value.Value) bool {
		if byPattern, ok := item.(*value.Dict); ok && byPattern.Len() == 1 {
			item = byPattern.Names()[0]
			if options, _ := byPattern.At(byPattern.Names()[0]).(*value.Dict); value.Truthy(options.At("regex")) {
				regex, err := pyre.Compile(value.Str(item), 0)
				if err != nil {
					return false
				}
				match, _ := regex.Search(path)
				return match != nil
			}
		}
		return strings.HasPrefix(path, value.Str(item)) || glob.Match(value.Str(item), path)
	})
}

// add watches a path and, if the rule says so, the folders under it. One that is not there yet is tried again at the next look.
func (n *inotify) add(rule *watchRule, root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (path == root || entry.IsDir() && !rule.excludes(path)) {
			var id int
			if id, err = unix.InotifyAddWatch(n.queue, path, rule.mask|unix.IN_CREATE|unix.IN_MOVE_SELF); err == nil {
				n.watches[id] = watch{path, rule}
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !rule.Recurse {
			return fs.SkipAll
		}
		return err
	})
}

func (n *inotify) look(ctx context.Context, _ *call.Env) (seen []sighting, err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if n.watches == nil {
		if n.queue, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return nil, err
		}
		n.watches = map[int]watch{}
		context.AfterFunc(ctx, n.close)
	}
	seen, err = n.drain()
	watched := map[string]bool{}
	for _, each := range n.watches {
		watched[each.path] = true
	}
	for _, rule := range n.rules {
		if !watched[rule.root] {
			err = errors.Join(err, n.add(rule, rule.root))
		}
	}
	return seen, err
}

func (n *inotify) close() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	_ = unix.Close(n.queue)
}

func (n *inotify) drain() (seen []sighting, err error) {
	buffer, told := make([]byte, 16<<10), map[[2]string]bool{}
	for {
		size, readErr := unix.Read(n.queue, buffer)
		if readErr != nil {
			if !errors.Is(readErr, unix.EAGAIN) {
				err = errors.Join(err, readErr)
			}
			return seen, err
		}
		for rest := buffer[:size]; len(rest) > 0; {
			id, mask := int(int32(binary.NativeEndian.Uint32(rest))), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			folder, known := n.watches[id]
			path := filepath.Join(folder.path, strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00"))
			rest = rest[end:]
			if err = errors.Join(err, n.keepUp(id, mask, path)); !known || folder.rule.excludes(path) {
				continue
			}
			if change := describe(mask & (folder.rule.mask | unix.IN_ISDIR)); change != "" && !told[[2]string{path, change}] {
				told[[2]string{path, change}] = n.coalesce
				seen = append(seen, sighting{folder.path, value.DictOf("path", path, "change", change)})
			}
		}
	}
}

// keepUp follows an event that changes what must be watched.
func (n *inotify) keepUp(id int, mask uint32, path string) error {
	switch rule := n.watches[id].rule; {
	case mask&unix.IN_Q_OVERFLOW != 0:
		return errors.New("the kernel's queue was full, and some changes were missed")
	case mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
		_, _ = unix.InotifyRmWatch(n.queue, uint32(id)) // The kernel may have done so.
		delete(n.watches, id)
	case rule != nil && rule.AutoAdd && mask&unix.IN_CREATE != 0 && mask&unix.IN_ISDIR != 0 && !rule.excludes(path):
		return n.add(rule, path)
	}
	return nil
}

// describe names an event as the kernel's header does.
func describe(mask uint32) string {
	for name, bit := range masks() {
		if mask&bit != 0 && mask&unix.IN_ISDIR != 0 {
			return "IN_" + strings.ToUpper(name) + "|IN_ISDIR"
		} else if mask&bit != 0 {
			return "IN_" + strings.ToUpper(name)
		}
	}
	return ""
}
