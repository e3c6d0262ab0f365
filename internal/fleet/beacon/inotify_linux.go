package beacon

import (
	"cmp"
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
	// The items of Exclude are regular expressions, or else globs or the starts of paths.
	excludedRegexes []*pyre.Regexp
	excludedPaths   []string
}

type watch struct {
	path string
	rule *watchRule
}

type inotify struct {
	coalesce bool
	rules    []*watchRule
	watches  map[int]watch
	// arrived holds the folders that have been made or moved in, and are not watched yet.
	arrived []watch
	// mutex keeps the queue from being closed during a look.
	mutex sync.Mutex
	queue int
}

func newInotify(settings *value.Dict) (sensor, error) {
	given, err := bind.Into[struct {
		Files    *value.Dict `salt:"files,required"`
		Coalesce bool        `salt:"coalesce"`
	}](settings)
	if err != nil {
		return nil, err
	}
	made := &inotify{coalesce: given.Coalesce}
	for path, written := range given.Files.All() {
		rule, err := options[watchRule](value.Str(path), written)
		if err != nil {
			return nil, err
		}
		rule.root = filepath.Clean(value.Str(path))
		if err := cmp.Or(rule.readMasks(), rule.readExcludes()); err != nil {
			return nil, fmt.Errorf("%s: %w", rule.root, err)
		}
		made.rules = append(made.rules, &rule)
	}
	return made, nil
}

func (r *watchRule) readMasks() error {
	if len(r.Masks) == 0 {
		r.Masks = []string{"create", "delete", "modify"}
	}
	for _, name := range r.Masks {
		if masks()[name] == 0 {
			return fmt.Errorf("the mask %q %w", name, bind.ErrUnsupported)
		}
		r.mask |= masks()[name]
	}
	return nil
}

func (r *watchRule) readExcludes() error {
	for _, item := range r.Exclude {
		byPattern, ok := item.(*value.Dict)
		if !ok {
			byPattern = value.DictOf(value.Str(item), nil)
		}
		for key, written := range byPattern.All() {
			pattern := value.Str(key)
			given, err := options[struct {
				IsRegex bool `salt:"regex"`
			}](pattern, written)
			if err != nil {
				return err
			}
			if !given.IsRegex {
				r.excludedPaths = append(r.excludedPaths, pattern)
				continue
			}
			regex, err := pyre.Compile(pattern, 0)
			if err != nil {
				return fmt.Errorf("exclude: %w", err)
			}
			r.excludedRegexes = append(r.excludedRegexes, regex)
		}
	}
	return nil
}

func (r *watchRule) excludes(path string) bool {
	for _, regex := range r.excludedRegexes {
		if match, _ := regex.Search(path); match != nil {
			return true
		}
	}
	return slices.ContainsFunc(r.excludedPaths, func(pattern string) bool {
		return strings.HasPrefix(path, pattern) || glob.Match(pattern, path)
	})
}

// add watches a path and, if the rule says so, the folders under it. One that is not there yet is tried again at the next look.
func (n *inotify) add(rule *watchRule, root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (path == root || entry.IsDir() && !rule.excludes(path)) {
			// A folder has one watch, which belongs to the nearest rule.
			if path != rule.root && slices.ContainsFunc(n.rules, func(other *watchRule) bool { return other.root == path }) {
				return fs.SkipDir
			}
			var id int
			if id, err = unix.InotifyAddWatch(n.queue, path, rule.mask|unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_MOVE_SELF); err == nil {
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
	for _, folder := range n.arrived {
		err = errors.Join(err, n.add(folder.rule, folder.path))
	}
	n.arrived = nil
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

// merge implements recorder.
func (n *inotify) merge(seen []sighting) []sighting {
	told := map[[2]value.Value]bool{}
	return slices.DeleteFunc(seen, func(each sighting) bool {
		key := [2]value.Value{each.data.At("path"), each.data.At("change")}
		repeated := told[key]
		told[key] = n.coalesce
		return repeated
	})
}

// drain leaves in the queue what is past maxUntold, so that it ends even if changes never do.
func (n *inotify) drain() (seen []sighting, err error) {
	buffer := make([]byte, 16<<10)
	for count := 0; count < maxUntold; {
		size, readErr := unix.Read(n.queue, buffer)
		if readErr != nil {
			if !errors.Is(readErr, unix.EAGAIN) {
				err = errors.Join(err, readErr)
			}
			return seen, err
		}
		for rest := buffer[:size]; len(rest) > 0; count++ {
			id, mask := int(int32(binary.NativeEndian.Uint32(rest))), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
			folder, known := n.watches[id]
			path := filepath.Join(folder.path, strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00"))
			rest = rest[end:]
			if err = errors.Join(err, n.keepUp(id, mask, path)); !known || folder.rule.excludes(path) {
				continue
			}
			if change := describe(mask & (folder.rule.mask | unix.IN_ISDIR)); change != "" {
				seen = append(seen, sighting{folder.path, value.DictOf("path", path, "change", change)})
			}
		}
	}
	return seen, err
}

// keepUp follows an event that changes what must be watched.
func (n *inotify) keepUp(id int, mask uint32, path string) error {
	folder, known := n.watches[id]
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		return errors.New("the kernel's queue was full, and some changes were missed")
	case !known:
	case mask&unix.IN_IGNORED != 0:
		delete(n.watches, id)
	case mask&unix.IN_MOVE_SELF != 0:
		n.forget(folder.path)
	case mask&unix.IN_ISDIR == 0 || folder.rule.excludes(path):
	case mask&unix.IN_CREATE != 0 && folder.rule.AutoAdd, mask&unix.IN_MOVED_TO != 0 && (folder.rule.AutoAdd || folder.rule.Recurse):
		// Not at once: a moved folder's IN_MOVE_SELF is still to come, and ends its watch.
		n.arrived = append(n.arrived, watch{path, folder.rule})
	}
	return nil
}

// forget ends the watches of a path that has been moved, and of the folders under it, whose names are now wrong.
func (n *inotify) forget(moved string) {
	for id, each := range n.watches {
		if each.path == moved || strings.HasPrefix(each.path, moved+"/") {
			_, _ = unix.InotifyRmWatch(n.queue, uint32(id)) // The kernel may have done so.
			delete(n.watches, id)
		}
	}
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
