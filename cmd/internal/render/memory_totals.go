package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// division is one way to divide the keys.
type division struct {
	// name is the table's name in JSON and CSV.
	name, title, column string
	rows                []bigkey.Range
	// keyless says that the rows are not sets of keys.
	keyless bool
}

func (b *division) add(label string, a keyspace.Amount) {
	b.rows = append(b.rows, bigkey.Range{Range: label, Amount: a})
}

const ownersTable, noOwner = "owners", "(none)"

func (m *Memory) divisions() []division {
	types := division{name: "types", title: "By type", column: "type/encoding"}
	for _, row := range m.Types {
		types.add(row.Type+"/"+row.Encoding, row.Amount)
	}
	databases := division{name: "databases", title: "By database", column: "db"}
	for _, row := range m.Databases {
		databases.add("db"+strconv.Itoa(row.DB), row.Amount)
	}
	expiries := division{name: "expiry_timeline", title: "Coming expiries", column: "in"}
	for _, period := range m.Expiries {
		expiries.add(periodLabel(period), period.Amount)
	}
	owners := division{name: ownersTable, title: "By owner", column: "owner"}
	for _, row := range m.Owners {
		owners.add(cmp.Or(row.Owner, noOwner), row.Amount)
	}
	all := []division{
		owners, types, databases,
		{name: "ttl_ranges", title: "By TTL", column: "ttl", rows: m.TTLRanges},
		{name: "idle_ranges", title: "By idle time", column: "idle", rows: m.IdleRanges},
		{name: "size_ranges", title: "By key size", column: "range", rows: m.SizeRanges},
		expiries,
	}
	return slices.DeleteFunc(all, func(b division) bool { return len(b.rows) == 0 })
}

func (b *division) table(total keyspace.Amount) table {
	t := amountTable(b.column)
	for _, row := range b.rows {
		t.rows = append(t.rows, amountCells(row.Amount, total, textCell(row.Range)))
	}
	return t
}

// summary gives each division one line, with its largest rows.
func (m *Memory) summary() facts {
	var lines facts
	for _, b := range m.divisions() {
		if b.name != "expiry_timeline" && b.name != ownersTable {
			lines = append(lines, fact{b.title, textCell(b.line(m.Total))})
		}
	}
	if len(m.Expiries) > 0 {
		lines = append(lines, fact{"Expiring", textCell(m.expiryLine())})
	}
	return lines
}

func (b *division) line(total keyspace.Amount) string {
	const most = 3
	rows := slices.Clone(b.rows)
	slices.SortStableFunc(rows, func(a, b bigkey.Range) int { return cmp.Compare(b.Weight(), a.Weight()) })
	var parts []string
	for _, row := range rows[:min(len(rows), most)] {
		if share := row.ShareOf(total); share != nil {
			parts = append(parts, row.Range+" "+wording.Percent(*share))
		} else {
			parts = append(parts, row.Range+" "+wording.Plural(row.Keys, "key"))
		}
	}
	if len(rows) > most {
		parts = append(parts, wording.Plural(int64(len(rows)-most), "other"))
	}
	return strings.Join(parts, ", ")
}

func periodLabel(p bigkey.ExpiryPeriod) string {
	from := wording.Duration(time.Duration(p.From) * time.Second)
	switch {
	case p.To == nil:
		return ">" + from
	case p.From == 0:
		return "<" + wording.Duration(time.Duration(*p.To)*time.Second)
	}
	return from + "-" + wording.Duration(time.Duration(*p.To)*time.Second)
}

// expiryLine draws the shortest of three horizons that holds most of what will
// expire, as bars of equal periods from now on.
func (m *Memory) expiryLine() string {
	horizons := []struct {
		name  string
		step  time.Duration
		steps int64
	}{{"hour", 2 * time.Minute, 30}, {"24 hours", time.Hour, 24}, {"30 days", day, 30}}
	var expiring int64
	for _, period := range m.Expiries {
		expiring += period.Keys
	}
	for i, h := range horizons {
		within, bars := keyspace.NoKeys(), make([]int64, h.steps)
		for _, period := range m.Expiries {
			if bar := period.From / int64(h.step.Seconds()); bar >= 0 && bar < h.steps {
				within = within.Plus(period.Amount)
				bars[bar] += period.Keys
			}
		}
		if within.Keys*2 > expiring || i == len(horizons)-1 && within.Keys > 0 {
			return fmt.Sprintf("%s (%s) in the next %s: %s", wording.Plural(within.Keys, "key"), sizeText(within), h.name, sparkline(bars))
		}
	}
	return "nothing in the next 30 days"
}

func sparkline(bars []int64) string {
	levels := []rune("·▁▂▃▄▅▆▇█")
	steps, tallest := int64(len(levels)-1), max(1, slices.Max(bars))
	line := make([]rune, len(bars))
	for i, bar := range bars {
		line[i] = levels[(max(0, bar)*steps+tallest-1)/tallest]
	}
	return string(line)
}
