package python

import (
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

// Messages are lines of JSON. What JSON lacks travels as a dict of one of these keys; rpc.py is the other side.
const (
	bytesTag = "__brine_bytes__"
	pairsTag = "__brine_pairs__"
)

func encode(message *value.Dict) (line []byte, err error) {
	defer value.Recover(&err)
	line, err = json.Append(nil, tagged(message, &value.Walk{}), json.Compact())
	return append(line, '\n'), err
}

func tagged(v value.Value, walk *value.Walk) value.Value {
	switch v := v.(type) {
	case string:
		if !utf8.ValidString(v) {
			return tagged(value.Bytes(v), walk)
		}
	case value.Bytes:
		return value.DictOf(bytesTag, hex.EncodeToString([]byte(v)))
	case value.Object:
		return v.Str()
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		walk.Enter(len(items))
		defer walk.Leave()
		copied := make([]value.Value, len(items))
		for i, item := range items {
			copied[i] = tagged(item, walk)
		}
		return value.NewList(copied...)
	case *value.Dict:
		walk.Enter(v.Len())
		defer walk.Leave()
		return taggedDict(v, walk)
	}
	return v
}

func taggedDict(dict *value.Dict, walk *value.Walk) value.Value {
	plain := !slices.ContainsFunc(dict.Entries(), func(entry value.Entry) bool {
		name, ok := entry.Key.(string)
		return !ok || name == bytesTag || name == pairsTag
	})
	copied, pairs := &value.Dict{}, value.NewList()
	for key, item := range dict.All() {
		if plain {
			copied.Set(key, tagged(item, walk))
		} else {
			pairs.Append(value.NewList(tagged(key, walk), tagged(item, walk)))
		}
	}
	if plain {
		return copied
	}
	return value.DictOf(pairsTag, pairs)
}

func decode(line []byte) (*value.Dict, error) {
	parsed, err := json.Load(string(line), nil)
	message, _ := untagged(parsed).(*value.Dict)
	return message, err
}

func untagged(v value.Value) value.Value {
	items, _ := value.Items(v)
	for i, item := range items {
		items[i] = untagged(item)
	}
	dict, ok := v.(*value.Dict)
	if !ok {
		return v
	}
	if digits, ok := dict.At(bytesTag).(string); ok {
		raw, _ := hex.DecodeString(digits)
		return value.Bytes(raw)
	}
	entries := dict.Entries()
	for i := range entries {
		// An offset in a message is no place in the user's file.
		entries[i].Value, entries[i].Offset = untagged(entries[i].Value), 0
	}
	if !dict.Has(pairsTag) {
		return dict
	}
	rebuilt := &value.Dict{}
	for _, pair := range value.OneOrMany(dict.At(pairsTag)) {
		if parts, _ := value.Items(pair); len(parts) == 2 {
			if list, ok := parts[0].(*value.List); ok {
				parts[0] = value.Tuple(list.Items)
			}
			rebuilt.Set(parts[0], parts[1])
		}
	}
	return rebuilt
}
