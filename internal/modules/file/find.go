package file

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Find returns the sorted paths, at or below a path, that pass every test given.
type Find struct {
	// Path is where to look. It may be a glob.
	Path Path `salt:"path,required"`
	// Actions may hold the words print and delete.
	Actions []value.Value `salt:",rest"`
	// Name is a glob for the name.
	Name string `salt:"name,quoted"`
	// IName is such a glob in any case.
	IName string `salt:"iname,quoted"`
	// Regex is a regular expression for the start of the name.
	Regex string `salt:"regex,quoted"`
	// IRegex is such an expression in any case.
	IRegex string `salt:"iregex,quoted"`
	// Type holds letters for the kinds of file: a (all), b, c, d, f, l, p and s.
	Type string `salt:"type" default:"a"`
	// Owners are users, by name or id.
	Owners bind.CommaList `salt:"owner,alias=user"`
	// Groups are groups, by name or id.
	Groups bind.CommaList `salt:"group"`
	// Size is an exact size such as 10k, or with + the least and with - the most.
	Size string `salt:"size,quoted"`
	// Mtime is the least age, such as 1w3d or 2h, or with - the most.
	Mtime string `salt:"mtime,quoted"`
	// Grep is a regular expression for some line of the file.
	Grep string `salt:"grep,quoted"`
	// MinDepth is the fewest levels below the path.
	MinDepth int `salt:"mindepth"`
	// MaxDepth is the most levels below the path.
	MaxDepth *int `salt:"maxdepth"`
	// Print lists what to return of each file: path, name, size, type, mode, mtime, user, group or md5.
	Print string `salt:"print" default:"path"`
	// Delete holds letters for the kinds of file to remove. Their paths are returned.
	Delete string           `salt:"delete"`
	_      bind.Unsupported `salt:"exec test"`
}

// candidate is a file being tested. own describes a link, and info what it leads to.
type candidate struct {
	path      string
	own, info safefile.Info
}

func (c candidate) isOfType(letters string) bool {
	_, own := typeName(c.own)
	_, reached := typeName(c.info)
	return strings.ContainsAny(letters, "a"+own+reached)
}

// Run implements call.Function.
func (a Find) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if value.Contains(a.Actions, "delete") {
		a.Delete = "f"
	}
	var found []candidate
	for _, root := range ExpandGlob(string(a.Path)) {
		consider := func(path string, own safefile.Info, depth int) error {
			file := candidate{path, own, own}
			if own.IsLink() {
				file.info = cmp.Or(safefile.Stat(path), own)
			}
			passes, err := a.passes(ctx, env, file)
			if passes && depth >= a.MinDepth {
				found = append(found, file)
			}
			if err == nil && a.MaxDepth != nil && depth >= *a.MaxDepth {
				return fs.SkipDir
			}
			return cmp.Or(err, context.Cause(ctx))
		}
		err := consider(root, safefile.Lstat(root), 0)
		if err == nil && safefile.Stat(root).IsDir() {
			err = walk(root, func(place *safefile.Place, info safefile.Info) error {
				return consider(place.Path, info, strings.Count(relative(root, place.Path), "/")+1)
			})
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return nil, err
		}
	}
	return a.act(ctx, env, found)
}

func (a Find) passes(ctx context.Context, env *call.Env, file candidate) (bool, error) {
	name := filepath.Base(file.path)
	var ids, names Owner
	if len(a.Owners)+len(a.Groups) > 0 {
		ids, names = idsOf(file.info), ownerOf(ctx, env, file.info)
	}
	isAmong := func(wanted []string, id, name value.Value) bool {
		return len(wanted) == 0 || slices.Contains(wanted, value.Str(id)) || slices.Contains(wanted, value.Str(name))
	}
	if a.Name != "" && !glob.Match(a.Name, name) || a.IName != "" && !glob.Match(strings.ToLower(a.IName), strings.ToLower(name)) ||
		!file.isOfType(a.Type) || !isAmong(a.Owners, ids.User, names.User) || !isAmong(a.Groups, ids.Group, names.Group) {
		return false, nil
	}
	for _, test := range []struct {
		given string
		run   func() (bool, error)
	}{
		{a.Regex, func() (bool, error) { return startsLikeAny([]string{a.Regex}, name) }},
		{a.IRegex, func() (bool, error) { return startsLikeAny([]string{"(?i)" + a.IRegex}, name) }},
		{a.Size, func() (bool, error) { return hasSize(a.Size, file.info.Size) }},
		{a.Mtime, func() (bool, error) { return hasAge(a.Mtime, time.Since(file.info.Modified)) }},
		{a.Grep, func() (bool, error) { return hasLine(a.Grep, file) }},
	} {
		if test.given == "" {
			continue
		}
		if passes, err := test.run(); !passes || err != nil {
			return false, err
		}
	}
	return true, nil
}

func hasSize(wanted string, size int64) (bool, error) {
	var limit byteCount
	if err := limit.Bind(strings.TrimLeft(wanted, "+-")); err != nil {
		return false, fmt.Errorf("size %w", err)
	}
	return size == int64(limit) || wanted[0] == '+' && size > int64(limit) || wanted[0] == '-' && size < int64(limit), nil
}

func hasAge(wanted string, age time.Duration) (bool, error) {
	const day = 24 * time.Hour
	units := map[byte]time.Duration{'w': 7 * day, 'd': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	var limit time.Duration
	for rest := strings.ToLower(strings.ReplaceAll(strings.TrimLeft(wanted, "+-"), " ", "")); rest != ""; {
		end := strings.IndexAny(rest+"d", "wdhms")
		count, err := strconv.ParseFloat(rest[:end], 64)
		if err != nil {
			return false, errors.New("mtime must be an age such as 1w3d or 2h")
		}
		limit += time.Duration(count * float64(units[(rest + "d")[end]]))
		rest = rest[min(end+1, len(rest)):]
	}
	return (age <= limit) == (wanted[0] == '-'), nil
}

func hasLine(pattern string, file candidate) (bool, error) {
	regex, err := pyre.Compile(pattern, 0)
	if err != nil || !file.info.IsRegular() {
		return false, err
	}
	reader, err := safefile.Open(file.path)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, value.MaxText)
	for lines.Scan() {
		if match, err := regex.Search(lines.Text()); match != nil || err != nil {
			return err == nil, err
		}
	}
	return false, lines.Err()
}

func (a Find) act(ctx context.Context, env *call.Env, found []candidate) (value.Value, error) {
	fields := strings.FieldsFunc(a.Print, func(char rune) bool { return char == ',' || char == ' ' })
	results := value.NewList()
	for _, file := range found {
		if a.Delete != "" && !file.isOfType(a.Delete) {
			continue
		}
		row := value.NewList()
		for _, field := range fields {
			item, err := file.field(ctx, env, field)
			if err != nil {
				return nil, err
			}
			row.Append(item)
		}
		if len(fields) == 1 {
			results.Append(row.Items[0])
		} else {
			results.Append(row)
		}
		if a.Delete != "" {
			if err := safefile.RemoveAll(file.path); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(results.Items, func(one, other value.Value) int {
		order, _ := value.Compare(one, other)
		return order
	})
	return results, nil
}

func (c candidate) field(ctx context.Context, env *call.Env, name string) (value.Value, error) {
	switch name {
	case "path":
		return c.path, nil
	case "name":
		return filepath.Base(c.path), nil
	case "size":
		return int(c.info.Size), nil
	case "type":
		_, letter := typeName(c.info)
		return letter, nil
	case "mode":
		return int(c.info.Mode), nil
	case "mtime":
		return int(c.info.Modified.Unix()), nil
	case "user":
		return ownerOf(ctx, env, c.info).User, nil
	case "group":
		return ownerOf(ctx, env, c.info).Group, nil
	case "md5":
		if !c.info.IsRegular() {
			return "", nil
		}
		sum, err := fetch.SumFile(c.path, name)
		return sum.Digest, err
	}
	return nil, fmt.Errorf("print cannot show %q", name)
}
