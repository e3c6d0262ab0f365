package call

import (
	"fmt"
	"strings"
	"unicode"

	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// ParseArguments sorts the words of a command line into positional and keyword arguments.
// parse gives each its value; its name is empty for a positional one.
func ParseArguments(words []string, parse func(name, text string) value.Value) ([]value.Value, *value.Dict) {
	var args []value.Value
	kwargs := &value.Dict{}
	for _, word := range words {
		if name, text, ok := strings.Cut(word, "="); ok && isKeyword(name) && !strings.HasPrefix(text, "=") {
			kwargs.Set(name, parse(name, text))
		} else {
			args = append(args, parse("", word))
		}
	}
	return args, kwargs
}

func isKeyword(name string) bool {
	for i, char := range name {
		later := unicode.IsDigit(char) || char == '.' || char == '-'
		if !unicode.IsLetter(char) && char != '_' && (i == 0 || !later) {
			return false
		}
	}
	return name != ""
}

// Written returns a call as a file or an API request gives it. As on a command line, an argument NAME=VALUE is a keyword.
func Written(function string, args []value.Value, kwargs *value.Dict) job.Call {
	written := job.Call{Function: function, Kwargs: &value.Dict{}}
	for _, arg := range args {
		var keywords *value.Dict
		switch arg := arg.(type) {
		case string:
			_, keywords = ParseArguments([]string{arg}, func(_, text string) value.Value { return yaml.ParseArgument(text) })
		case *value.Dict:
			if arg.At("__kwarg__") == true {
				written.Kwargs.Update(arg)
				written.Kwargs.Delete("__kwarg__")
				continue
			}
		}
		if written.Kwargs.Update(keywords); keywords.Len() == 0 {
			written.Args = append(written.Args, arg)
		}
	}
	written.Kwargs.Update(kwargs)
	return written
}

// Listed reads arguments in the form that SLS files use: a list of values and one-key dicts, a dict of keywords, or one value.
func Listed(listed value.Value) (args []value.Value, kwargs *value.Dict) {
	kwargs = &value.Dict{}
	for _, item := range value.OneOrMany(listed) {
		if keywords, ok := item.(*value.Dict); ok {
			kwargs.Update(keywords)
		} else {
			args = append(args, item)
		}
	}
	return args, kwargs
}

// Keywords is Listed for a place that takes nothing by position, where such an item is a `name: value` that lacks its colon or space.
func Keywords(listed value.Value) (*value.Dict, error) {
	args, kwargs := Listed(listed)
	if len(args) > 0 {
		return kwargs, fmt.Errorf("each item %w", bind.Mismatch("`name: value`", args[0]))
	}
	return kwargs, nil
}
