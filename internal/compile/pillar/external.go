package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// external is one entry of ext_pillar.
type external struct {
	name string
	// load returns data to merge over the pillar so far, which it must not change.
	load func(ctx context.Context, env *call.Env, pillar *value.Dict) (*value.Dict, error)
}

func (c *Compiler) externalSources(from *config.Config) ([]external, error) {
	var sources []external
	for _, entry := range c.External {
		for key, argument := range entry.All() {
			source := external{name: value.Str(key)}
			if slices.Contains(c.Excluded, source.name) {
				continue
			}
			var err error
			switch source.name {
			case "cmd_yaml":
				source.load, err = commandSource(argument, yaml.Load)
			case "cmd_json":
				source.load, err = commandSource(argument, json.Load)
			case "file_tree":
				source.load, err = fileTreeSource(argument)
			case "git":
				source.load, err = c.gitSource(from, argument)
			case "stack":
				source.load, err = stackSource(argument)
			default:
				err = fmt.Errorf("%w, which has cmd_yaml, cmd_json, file_tree, git and stack", bind.ErrUnsupported)
			}
			if err != nil {
				return nil, fmt.Errorf("the external pillar %q %w", source.name, err)
			}
			sources = append(sources, source)
		}
	}
	return sources, nil
}

func (r *run) addExternal(ctx context.Context, pillar *value.Dict) *value.Dict {
	for _, source := range r.external {
		data, err := source.load(ctx, r.env, pillar)
		if err != nil {
			r.fail(fmt.Errorf("the external pillar %s: %w", source.name, err))
			continue
		}
		pillar = r.merge(pillar, data.Clone())
	}
	return pillar
}

type loader = func(context.Context, *call.Env, *value.Dict) (*value.Dict, error)

// commandSource runs a command without a shell. The id replaces %s inside a word, so it can never become a second one.
func commandSource(argument value.Value, parse func(string, source.Locator) (value.Value, error)) (loader, error) {
	line, err := bind.Text(argument)
	if err != nil {
		return nil, err
	}
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, fmt.Errorf("has a bad command: %w", err)
	}
	if len(words) == 0 {
		return nil, errors.New("needs a command")
	}
	return func(ctx context.Context, env *call.Env, _ *value.Dict) (*value.Dict, error) {
		args := make([]string, len(words))
		for i, word := range words {
			args[i] = strings.ReplaceAll(word, "%s", env.ID)
		}
		output, err := env.Succeed(ctx, process.Command{Args: args})
		if err != nil {
			return nil, err
		}
		file := &source.File{Name: "output of " + args[0], Text: output.Stdout}
		data, err := parse(file.Text, file)
		return asDict(data, file, err)
	}, nil
}

func asDict(data value.Value, file *source.File, err error) (*value.Dict, error) {
	dict, ok := data.(*value.Dict)
	if err == nil && !ok && data != nil {
		err = file.Locate(0).Errorf("the data %w", bind.Mismatch("a dict", data))
	}
	return dict, err
}
