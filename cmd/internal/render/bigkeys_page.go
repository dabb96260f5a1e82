package render

// cards have room to say in words what the terminal marks with a star.
func (b *Bigkeys) cards(p *htmlPage, r *Report) []card {
	blocks := b.verdict()
	if len(b.Keys) > 0 {
		blocks = append(blocks, keyTable(b.Keys, len(r.Sources) > 1, "status", "too big").withoutBlankColumns())
	}
	return []card{{amongDetails, "Bigkeys", "Largest keys", func() { p.draw(append(blocks, b.nextSteps(r)...)...) }}}
}
