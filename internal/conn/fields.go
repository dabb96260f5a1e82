package conn

// Fields is a reply of alternating names and values.
type Fields map[string]any

// FieldsOf reads such a reply. Any other gives no fields.
func FieldsOf(reply any) Fields {
	items, _ := reply.([]any)
	fields := make(Fields, len(items)/2)
	for i := 1; i < len(items); i += 2 {
		name, _ := items[i-1].(string)
		fields[name] = items[i]
	}
	return fields
}

// Number is -1 for a field that is missing or nil.
func (f Fields) Number(name string) int64 {
	if n, ok := f[name].(int64); ok {
		return n
	}
	return -1
}

// Text is empty for a field that is missing or nil.
func (f Fields) Text(name string) string {
	text, _ := f[name].(string)
	return text
}
