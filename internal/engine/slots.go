package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

const (
	slotPrefix = "__slot__:"
	// Salt looks for a slot in an argument, in its items, and in the dicts of a list.
	slotDepth = 3
)

// HasSlot reports whether an argument holds a value that is computed when its state runs.
func HasSlot(arg value.Value) bool {
	return hasSlot(arg, slotDepth-1)
}

func hasSlot(arg value.Value, depth int) bool {
	switch arg := arg.(type) {
	case string:
		return strings.HasPrefix(arg, slotPrefix)
	case *value.List:
		return depth > 0 && slices.ContainsFunc(arg.Items, func(item value.Value) bool { return hasSlot(item, depth-1) })
	case *value.Dict:
		return depth > 0 && slices.ContainsFunc(arg.Entries(), func(entry value.Entry) bool { return hasSlot(entry.Value, depth-1) })
	}
	return false
}

// resolveSlots returns args with each slot replaced by its value. The slots of conditions wait for those.
func resolveSlots(ctx context.Context, env *call.Env, args *value.Dict) (*value.Dict, error) {
	if !hasSlot(args, slotDepth) {
		return args, nil
	}
	resolved := args.Copy()
	var err error
	for key, arg := range args.All() {
		if key == "unless" || key == "onlyif" || !HasSlot(arg) {
			continue
		}
		resolved.Set(key, value.MapLeaves(value.Clone(arg), &value.Walk{}, func(leaf value.Value) value.Value {
			if text, ok := leaf.(string); ok && strings.HasPrefix(text, slotPrefix) && err == nil {
				if leaf, err = evaluateSlot(ctx, env, text); err != nil {
					err = fmt.Errorf("the slot in %q: %w", key, err)
				}
			}
			return leaf
		}))
	}
	return resolved, err
}

// evaluateSlot computes `__slot__:salt:function(arguments).key.path ~ suffix`.
func evaluateSlot(ctx context.Context, env *call.Env, slot string) (value.Value, error) {
	text, isSalt := strings.CutPrefix(slot, slotPrefix+"salt:")
	function, text, isCall := strings.Cut(text, "(")
	words, rest, closed := splitArguments(text)
	if !isSalt || !isCall || !closed {
		return nil, errors.New("it must have the form __slot__:salt:module.function(arguments)")
	}
	args, kwargs := call.ParseArguments(words, slotArgument)
	result, err := env.Call(ctx, strings.TrimSpace(function), args, kwargs)
	if err != nil {
		return nil, err
	}
	path, suffix, hasSuffix := strings.Cut(rest, "~")
	if path = strings.TrimPrefix(strings.TrimSpace(path), "."); path != "" {
		result.Value, _ = value.Traverse(result.Value, path, ".")
	}
	if text, ok := result.Value.(string); ok {
		return text + strings.TrimSpace(suffix), nil
	} else if hasSuffix {
		return nil, fmt.Errorf("`~` adds to text, and the function gave a value of type %s", value.TypeName(result.Value))
	}
	return result.Value, nil
}

// slotArgument keeps a word as text, less its quotes, unless it is a boolean or null.
func slotArgument(_, word string) value.Value {
	word = strings.TrimSpace(word)
	if len(word) >= 2 && (word[0] == '"' || word[0] == '\'') && word[len(word)-1] == word[0] {
		return word[1 : len(word)-1]
	}
	if word == "True" || word == "False" || word == "None" {
		return yaml.ParseArgument(word)
	}
	return word
}

// splitArguments cuts text at the commas outside quotes and brackets, up to the parenthesis that closes the call.
func splitArguments(text string) (words []string, rest string, closed bool) {
	var quote rune
	depth, start := 0, 0
	for i, char := range text {
		switch {
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case char == '"' || char == '\'':
			quote = char
		case depth == 0 && (char == ',' || char == ')'):
			if word := strings.TrimSpace(text[start:i]); word != "" {
				words = append(words, word)
			}
			if start = i + 1; char == ')' {
				return words, text[start:], true
			}
		case strings.ContainsRune("([{", char):
			depth++
		case strings.ContainsRune(")]}", char):
			depth--
		}
	}
	return nil, "", false
}
