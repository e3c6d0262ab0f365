package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// comparison reports whether a function's value is as expected.
type comparison func(ctx context.Context, got, expected value.Value) (bool, error)

// comparisonNamed takes the names of Python's module `operator`, and those of execution functions.
func comparisonNamed(ctx context.Context, env *call.Env, name string) (comparison, error) {
	switch name {
	case "eq", "ne":
		return func(_ context.Context, got, expected value.Value) (bool, error) {
			return value.Equal(got, expected) == (name == "eq"), nil
		}, nil
	case "lt":
		return ordered(-1), nil
	case "le":
		return ordered(-1, 0), nil
	case "gt":
		return ordered(1), nil
	case "ge":
		return ordered(0, 1), nil
	case "contains":
		return contains, nil
	}
	_, err := env.FindFunction(ctx, name)
	return func(ctx context.Context, got, expected value.Value) (bool, error) {
		result, err := env.Call(ctx, name, []value.Value{got, expected}, nil)
		return value.Truthy(result.Value), err
	}, err
}

func ordered(wanted ...int) comparison {
	return func(_ context.Context, got, expected value.Value) (bool, error) {
		order, err := value.Compare(got, expected)
		return slices.Contains(wanted, order), err
	}
}

func contains(_ context.Context, got, expected value.Value) (bool, error) {
	if items, ok := value.Items(got); ok {
		return value.Contains(items, expected), nil
	}
	if dict, ok := got.(*value.Dict); ok {
		return value.Contains(dict.Keys(), expected), nil
	}
	text, isText := got.(string)
	if part, ok := expected.(string); ok && isText {
		return strings.Contains(text, part), nil
	}
	return false, fmt.Errorf("cannot look for a value of type %s in one of type %s", value.TypeName(expected), value.TypeName(got))
}
