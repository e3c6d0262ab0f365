package value

// Plain replaces each Object in v with its text, so that v can be stored and sent. Collections are changed in place.
func Plain(v Value) Value {
	var walk Walk
	return mapLeaves(v, &walk, (*Dict).IsStored, func(leaf Value) Value {
		if object, ok := leaf.(Object); ok {
			return object.Str()
		}
		return leaf
	})
}

// MapLeaves replaces, in place, everything in v that is not a collection with what change makes of it.
func MapLeaves(v Value, walk *Walk, change func(Value) Value) Value {
	return mapLeaves(v, walk, func(*Dict) bool { return false }, change)
}

func mapLeaves(v Value, walk *Walk, skip func(*Dict) bool, change func(Value) Value) Value {
	if dict, ok := v.(*Dict); ok {
		if skip(dict) {
			return v
		}
		entries := dict.Entries()
		walk.Enter(len(entries))
		for i := range entries {
			entries[i].Value = mapLeaves(entries[i].Value, walk, skip, change)
		}
		walk.Leave()
		return v
	}
	items, ok := Items(v)
	if !ok {
		return change(v)
	}
	walk.Enter(len(items))
	for i, item := range items {
		items[i] = mapLeaves(item, walk, skip, change)
	}
	walk.Leave()
	return v
}
