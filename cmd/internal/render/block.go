package render

import (
	"strconv"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// A block is a piece of a report for people, in no particular format. Blocks
// hold plain text: escaping is the writer's job.
type block interface{ isBlock() }

type (
	heading string

	paragraph struct {
		text string
		tone tone
	}

	// table should have its key names or patterns in the last column, where a
	// long one disturbs nothing and need not be cut.
	table struct {
		columns []string
		rows    [][]cell
		// spare names the columns to leave out, in this order, until the table
		// fits a terminal.
		spare []string
		// wider is the flag that shows them, if that is not --all.
		wider string
		// lead is the column that names a row on a page, if that is not the last.
		lead string
		// keys has the key of each row, if a page is to offer commands for them.
		keys []keyspace.Row
	}

	// facts are labelled values, one to a line.
	facts []fact

	// item is an entry of a list that is too wordy for a table, such as a finding.
	item struct {
		badge cell
		title string
		facts facts
	}

	// itemList is for a terminal, where its items go without blank lines between them.
	itemList []item

	// command is something to run next.
	command struct{ purpose, line string }

	footnotes []string
)

type fact struct {
	label string
	value cell
}

func (heading) isBlock()   {}
func (paragraph) isBlock() {}
func (table) isBlock()     {}
func (facts) isBlock()     {}
func (item) isBlock()      {}
func (itemList) isBlock()  {}
func (command) isBlock()   {}
func (footnotes) isBlock() {}

// tone is emphasis. It never carries meaning that the text lacks.
type tone uint8

const (
	tonePlain tone = iota
	toneStrong
	toneFaint
	toneGood
	toneWarning
	toneBad
)

type cellKind uint8

const (
	kindText cellKind = iota
	// kindCode is text to be copied exactly, which is never wrapped.
	kindCode
	kindNumber
	// kindShare is a number from 0 to 1, drawn with a bar.
	kindShare
	kindUnknown
)

// cell is one value, both as people read it and as programs do.
type cell struct {
	kind cellKind
	text string
	// raw is the value in CSV.
	raw string
	// number orders numeric cells.
	number float64
	tone   tone
}

func textCell(text string) cell { return cell{text: text, raw: text} }

// codeCell holds a spelled key name, a pattern or a command.
func codeCell(code string) cell { return cell{kind: kindCode, text: code, raw: code} }

func unknownCell() cell { return cell{kind: kindUnknown, text: "?"} }

func numberCell(n int64, text string) cell {
	return cell{kind: kindNumber, text: text, raw: strconv.FormatInt(n, 10), number: float64(n)}
}

func countCell(n int64) cell { return numberCell(n, count(n)) }

func sizeCell(bytes int64) cell { return numberCell(bytes, keyspace.FormatSize(bytes)) }

func shareCell(share float64) cell {
	return cell{kind: kindShare, text: wording.Percent(share), raw: strconv.FormatFloat(share, 'f', 6, 64), number: share}
}

// optionalCell is unknown for nil.
func optionalCell(n *int64, known func(int64) cell) cell {
	if n == nil {
		return unknownCell()
	}
	return known(*n)
}

// about marks a number that rests on sampling or a guess.
func (c cell) about(estimated bool) cell {
	if estimated && c.kind == kindNumber {
		c.text = "~" + c.text
	}
	return c
}

func (c cell) toned(t tone) cell {
	c.tone = t
	return c
}

// numeric reports whether a column holds numbers, and so is aligned right.
func (t table) numeric(column int) bool {
	for _, row := range t.rows {
		if kind := row[column].kind; kind == kindNumber || kind == kindShare {
			return true
		}
	}
	return false
}
