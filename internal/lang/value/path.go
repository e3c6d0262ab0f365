package value

import (
	"strconv"
	"strings"
)

// Delimiter separates the keys of a path such as "site:zones:1", unless a caller says otherwise.
const Delimiter = ":"

// Traverse follows a path of keys and list indexes into root.
func Traverse(root Value, path, delimiter string) (Value, bool) {
	if delimiter == "" {
		return Child(root, path)
	}
	for key := range strings.SplitSeq(path, delimiter) {
		var ok bool
		root, ok = Child(root, key)
		if !ok {
			return nil, false
		}
	}
	return root, true
}

// Child takes one step of a path. In a list, a key names an entry of the first dict that has it, or an index.
func Child(parent Value, key string) (Value, bool) {
	if dict, ok := parent.(*Dict); ok {
		if child, found := dict.Get(key); found {
			return child, true
		}
		if typed, isTyped := typedKey(key); isTyped {
			return dict.Lookup(typed)
		}
		return nil, false
	}
	items, _ := Items(parent)
	index, err := strconv.Atoi(key)
	var wanted Value = key
	if err == nil {
		wanted = index
	}
	for _, item := range items {
		if dict, ok := item.(*Dict); ok {
			if child, found := dict.Lookup(wanted); found {
				return child, true
			}
		}
	}
	if index < 0 {
		index += len(items)
	}
	if err != nil || index < 0 || index >= len(items) {
		return nil, false
	}
	return items[index], true
}

// typedKey reads a step of a path as the number or boolean that YAML would have made of it.
func typedKey(key string) (Value, bool) {
	switch key {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	case "None", "null", "~":
		return nil, true
	}
	if key == "" || !strings.ContainsAny(key[:1], "+-0123456789") {
		return nil, false
	}
	if number, err := strconv.Atoi(key); err == nil {
		return number, true
	}
	number, err := strconv.ParseFloat(key, 64)
	return number, err == nil
}

// Nest wraps leaf in one dict for each key of path.
func Nest(path, delimiter string, leaf Value) *Dict {
	key, rest, more := strings.Cut(path, delimiter)
	if more && delimiter != "" {
		return DictOf(key, Nest(rest, delimiter, leaf))
	}
	return DictOf(path, leaf)
}
