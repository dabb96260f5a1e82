package rdbparse

// elementExpiries reads when each field or member of an unpacked collection
// expires: in Unix milliseconds, or 0 for never. Some layouts have that before the
// element and some after, so callers ask at both places and add the answers.
type elementExpiries struct {
	layout valueType
	// earliest is what the layouts with offsets count from.
	earliest int64
}

// beginExpiries reads what precedes the collection's count.
func (in *input) beginExpiries(layout valueType) elementExpiries {
	if layout == typeHashExpiry || layout == typeSetExpiry {
		return elementExpiries{layout, in.milliseconds()}
	}
	return elementExpiries{layout, 1}
}

func (e elementExpiries) before(in *input) int64 {
	if e.layout != typeHashExpiry && e.layout != typeHashExpiryRC && e.layout != typeSetExpiry {
		return 0
	}
	if offset := int64(in.number()); offset != 0 {
		return e.earliest + offset - 1
	}
	return 0
}

func (e elementExpiries) after(in *input) int64 {
	switch e.layout {
	case typeValkeyHashExpiry, typeValkeySetExpiry:
		return max(0, in.milliseconds())
	case typeDragonflyHashExpiry, typeDragonflySetExpiry:
		return in.dragonflyExpiry()
	}
	return 0
}
