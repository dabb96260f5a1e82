package render

import "slices"

func (p *htmlPage) table(t table) {
	order := t.pageOrder()
	numeric := make([]bool, len(t.columns))
	p.add(`<div class="scroll"><table><thead><tr>`)
	for _, i := range order {
		if numeric[i] = t.numeric(i); numeric[i] {
			p.add(`<th class="number">%s</th>`, t.columns[i])
		} else {
			p.add("<th>%s</th>", t.columns[i])
		}
	}
	p.add("</tr></thead><tbody>")
	for n, row := range head(t.rows, p.rows) {
		if p.overflows() {
			return
		}
		if offers := p.offersOfRow(t, n); offers > 0 {
			p.add(`<tr data-offers="%d">`, offers)
		} else {
			p.add("<tr>")
		}
		for _, i := range order {
			p.tableCell(row[i], numeric[i])
		}
		p.add("</tr>\n")
	}
	p.add("</tbody></table></div>")
	p.leftOut(len(t.rows)-p.rows, "row")
}

// pageOrder puts the column that names a row first. A terminal has it last.
func (t table) pageOrder() []int {
	last := len(t.columns) - 1
	lead := slices.Index(t.columns, t.lead)
	if t.lead == "" || lead < 0 {
		lead = 0
		if len(t.rows) > 0 && (t.rows[0][last].kind == kindCode || t.numeric(0) && !t.numeric(last)) {
			lead = last
		}
	}
	order := []int{lead}
	for i := range t.columns {
		if i != lead {
			order = append(order, i)
		}
	}
	return order
}

func (p *htmlPage) tableCell(c cell, numeric bool) {
	const longText = 30 // bytes from which text may wrap
	var shape markup
	switch {
	case c.kind == kindNumber || c.kind == kindShare:
		p.add(`<td%s data-n="%.12g">%s</td>`, classes("number", toneClasses[c.tone]), c.number, p.cell(c))
		return
	case numeric:
		shape = "number"
	case len(c.text) > longText:
		shape = "wide"
	}
	if c.text == "" {
		p.add("<td></td>")
	} else {
		p.add(`<td%s>%s</td>`, classes(shape, toneClasses[c.tone]), p.cell(c))
	}
}
