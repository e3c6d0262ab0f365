package pillar

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"brine/internal/call"
	"brine/internal/compile/target"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// fileTree turns the files under hosts/ID and nodegroups/NAME into nested keys.
type fileTree struct {
	Root        string           `salt:"root_dir,required"`
	FollowLinks bool             `salt:"follow_dir_links"`
	KeepNewline value.Value      `salt:"keep_newline"`
	Template    bool             `salt:"template"`
	Pipe        string           `salt:"render_default"`
	_           bind.Ignored     `salt:"debug"`
	_           bind.Unsupported `salt:"renderer_blacklist renderer_whitelist"`
}

func fileTreeSource(argument value.Value) (loader, error) {
	options, ok := argument.(*value.Dict)
	if !ok {
		return nil, bind.Mismatch("a dict with root_dir", argument)
	}
	tree, err := bind.Into[fileTree](options)
	if err != nil {
		return nil, fmt.Errorf("has bad options: %w", err)
	}
	if !filepath.IsAbs(tree.Root) {
		return nil, errors.New("needs an absolute root_dir")
	}
	return tree.load, nil
}

func (t fileTree) load(ctx context.Context, env *call.Env, pillar *value.Dict) (*value.Dict, error) {
	if _, err := os.Stat(t.Root); err != nil {
		return nil, err
	}
	var folders []string
	nodegroups, _ := env.Config.Values.At("nodegroups").(*value.Dict)
	machine := target.Machine{ID: env.ID, Grains: env.Grains, Pillar: func() *value.Dict { return pillar }}
	for _, name := range slices.Sorted(slices.Values(nodegroups.Names())) {
		matches, err := target.Compile("nodegroup", name, target.Options{Nodegroups: nodegroups})
		if err != nil {
			return nil, err
		}
		if matches(machine) {
			folders = append(folders, filepath.Join(t.Root, "nodegroups", name))
		}
	}
	if filepath.Base(env.ID) == env.ID && filepath.IsLocal(env.ID) && env.ID != "." {
		folders = append(folders, filepath.Join(t.Root, "hosts", env.ID))
	}
	merged := &value.Dict{}
	for _, folder := range folders {
		data, err := t.readFolder(ctx, env, folder, "")
		if err != nil {
			return nil, err
		}
		value.MergeInto(merged, data, false)
	}
	return merged, nil
}

func (t fileTree) readFolder(ctx context.Context, env *call.Env, root, parent string) (*value.Dict, error) {
	children, err := os.ReadDir(filepath.Join(root, parent))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data := value.NewDict(len(children))
	for _, child := range children {
		name := path.Join(parent, child.Name())
		info, statErr := os.Stat(filepath.Join(root, name))
		var item value.Value = &value.Dict{}
		switch {
		case err != nil:
			return nil, err
		case statErr != nil:
			err = statErr
		case info.Mode().IsRegular():
			item, err = t.readFile(ctx, env, filepath.Join(root, name), name)
		case child.IsDir() || info.IsDir() && t.FollowLinks:
			item, err = t.readFolder(ctx, env, root, name)
		}
		data.Set(child.Name(), item)
	}
	return data, err
}

func (t fileTree) readFile(ctx context.Context, env *call.Env, local, name string) (value.Value, error) {
	raw, err := os.ReadFile(local)
	if err != nil {
		return nil, err
	}
	text := string(raw)
	keep := slices.ContainsFunc(value.OneOrMany(t.KeepNewline), func(pattern value.Value) bool {
		return pattern == true || glob.Match(value.Str(pattern), name)
	})
	if !keep {
		text = strings.TrimSuffix(text, "\n")
	}
	if t.Template {
		document, err := env.RenderData(ctx, render.Input{File: &source.File{Name: local, Text: text}, Saltenv: "base", Pipe: t.Pipe})
		return document.Data, err
	}
	if !utf8.ValidString(text) {
		return value.Bytes(text), nil
	}
	return text, nil
}
