package value

import "fmt"

// MergeInto lays update over base, in place: dicts merge deeply and anything else replaces.
// With mergeLists, a list gains the items that it lacks. base comes to share update's values.
func MergeInto(base, update *Dict, mergeLists bool) {
	var walk Walk
	mergeInto(base, update, mergeLists, &walk)
}

func mergeInto(base, update *Dict, mergeLists bool, walk *Walk) {
	walk.Enter(update.Len())
	for _, entry := range update.Entries() {
		old, _ := base.Lookup(entry.Key)
		switch old := old.(type) {
		case *Dict:
			if incoming, ok := entry.Value.(*Dict); ok {
				mergeInto(old, incoming, mergeLists, walk)
				continue
			}
		case *List:
			if incoming, ok := entry.Value.(*List); ok && mergeLists {
				entry.Value = union(old, incoming)
			}
		}
		base.Put(entry)
	}
	walk.Leave()
}

// union appends to a copy of base the items of extra that base lacks.
func union(base, extra *List) *List {
	var walk Walk
	merged := &List{Items: cloneItems(base.Items, &walk)}
	scalars := NewDict(len(base.Items))
	for _, item := range base.Items {
		if Hashable(item) {
			scalars.Set(item, nil)
		}
	}
	for _, item := range extra.Items {
		var present bool
		if Hashable(item) {
			_, present = scalars.Lookup(item)
		} else {
			present = Contains(base.Items, item)
		}
		if !present {
			merged.Append(item)
		}
	}
	return merged
}

// Merge combines two dicts by one of Salt's strategies. It may change base, and returns the result.
func Merge(base, update *Dict, strategy string, mergeLists bool) (*Dict, error) {
	switch strategy {
	case "", "smart", "recurse", "none":
		MergeInto(base, update, mergeLists)
	case "overwrite":
		base.Update(update)
	case "aggregate":
		// Only YAML tags mark a nested value for aggregation, and the yamlex renderer that reads them is absent.
		base.Update(update)
	case "list":
		return pairUp(base, update), nil
	default:
		return nil, fmt.Errorf("unknown merge strategy %q: use smart, recurse, overwrite, aggregate, list or none", strategy)
	}
	return base, nil
}

func pairUp(base, update *Dict) *Dict {
	merged := NewDict(base.Len())
	for key, old := range base.All() {
		if incoming, ok := update.Lookup(key); ok {
			old = NewList(old, incoming)
		}
		merged.Set(key, old)
	}
	return merged
}
