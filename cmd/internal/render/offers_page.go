package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// RowCommands writes the commands that fit a row of a table. Only a page asks for them.
type RowCommands interface {
	// OfPattern returns nil unless the pattern is a row of the run's memory section.
	OfPattern(pattern string) []Offer
	OfKey(key *keyspace.Row) []Offer
}

// Offer is a command for each of some sources, and what it does. Without Lines it is a remark.
type Offer struct {
	Purpose string
	Lines   []string
}

// offerData is what page/commands.js shows. Most rows' commands differ only in the
// row's name, so each form of a command is held once.
type offerData struct {
	Forms []offerForm `json:"forms"`
	Rows  []offerRow  `json:"rows"`

	formIndex map[string]int
	// rowOfPattern lets the map and all tables share a pattern's commands.
	rowOfPattern map[string]int
}

type offerForm struct {
	Purpose string `json:"purpose"`
	// Pieces give the command when they are joined with a row's Word.
	Pieces []string `json:"pieces,omitempty"`
}

type offerRow struct {
	Word  string `json:"word"`
	Forms []int  `json:"forms"`
}

// add returns the row's number, from 1; 0 if it has no commands.
func (d *offerData) add(name string, offers []Offer) int {
	if len(offers) == 0 {
		return 0
	}
	row := offerRow{Word: keyspace.ShellWord(name)}
	if len(row.Word) > longestCommand {
		row.Word, offers = "", []Offer{{Purpose: "The name is too long for a command on this page; `redisops keys` prints it whole."}}
	}
	for _, offer := range offers {
		form := offerForm{Purpose: wording.Printable(offer.Purpose)}
		if text := commandLines(offer.Lines); len(text) > longestCommand {
			form.Purpose += ": the command is too long for this page."
		} else if text != "" {
			form.Pieces = strings.Split(text, row.Word)
		}
		id := fmt.Sprintf("%q", form)
		if _, known := d.formIndex[id]; !known {
			d.formIndex[id], d.Forms = len(d.Forms), append(d.Forms, form)
		}
		row.Forms = append(row.Forms, d.formIndex[id])
	}
	d.Rows = append(d.Rows, row)
	return len(d.Rows)
}

// offersOfRow is 0 unless the row is about a key or a pattern.
func (p *htmlPage) offersOfRow(t table, row int) int {
	if t.keys != nil && p.commands != nil {
		return p.offers.add(keyspace.Spell(t.keys[row].Name), p.commands.OfKey(&t.keys[row]))
	}
	if column := slices.Index(t.columns, "pattern"); column >= 0 {
		return p.offersOfPattern(t.rows[row][column].text)
	}
	return 0
}

func (p *htmlPage) offersOfPattern(pattern string) int {
	number, known := p.offers.rowOfPattern[pattern]
	if !known && p.commands != nil {
		number = p.offers.add(pattern, p.commands.OfPattern(pattern))
		p.offers.rowOfPattern[pattern] = number
	}
	return number
}

// embedData adds data for the page's script. Marshal escapes "<", so no name can end the element.
func embedData[Data *offerData | *treemapNode](p *htmlPage, id string, data Data) {
	text, _ := json.Marshal(data) // it cannot fail on these types
	p.add(`<script type="application/json" id="%s">%s</script>`+"\n", id, markup(text))
}
