package render

// cards leave the sentence to the page's opening, and have room for every row.
func (t *Traffic) cards(p *htmlPage, r *Report) []card {
	all := &Traffic{Result: t.Result, View: View{All: true}}
	return []card{{amongDetails, "Traffic", "Traffic", func() { p.draw(all.blocks(r)[1:]...) }}}
}
