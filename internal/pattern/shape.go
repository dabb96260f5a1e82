package pattern

// Shape is equal for two names only if they differ in nothing but the text of
// their ids, so that whatever depends on the rest can be worked out once. It is
// nil for a name too long for that promise, and valid until the next [Name.Read].
func (n *Name) Shape() []byte {
	if len(n.Text) > maxSegment || len(n.IDs) > maxTokens {
		return nil
	}
	return n.shape
}
