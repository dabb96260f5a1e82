package pattern

// column is what the miner needs of a [Tallies], whatever its type.
type column interface {
	grow()
	// move adds one slot's tally to another's, and leaves the first at zero.
	move(into, from int)
}

// Tallies holds one T for each row of a miner, starting from T's zero value.
type Tallies[T any] struct {
	miner *Miner
	merge func(into, from *T)
	// Blocks keep the growth of a large table from copying it.
	blocks []*[blockSlots]T
}

const blockSlots = 64

// Attach gives each row of m a T. It must come before the first name. When rows
// fold, merge adds one's tally to the other's; either may still be zero. The
// result is independent of the names' order if merge is, too.
func Attach[T any](m *Miner, merge func(into, from *T)) *Tallies[T] {
	t := &Tallies[T]{miner: m, merge: merge}
	t.grow()
	m.columns = append(m.columns, t)
	return t
}

// Current returns the tally of the latest name's row. It is valid until the next name.
func (t *Tallies[T]) Current() *T { return t.at(t.miner.current.slot) }

// Of returns the tally of one of the miner's finished rows.
func (t *Tallies[T]) Of(row *Row) *T { return t.at(row.slot) }

func (t *Tallies[T]) at(slot int) *T { return &t.blocks[uint(slot)/blockSlots][uint(slot)%blockSlots] }

func (t *Tallies[T]) grow() {
	for len(t.blocks)*blockSlots < t.miner.slots {
		t.blocks = append(t.blocks, new([blockSlots]T))
	}
}

func (t *Tallies[T]) move(into, from int) {
	t.merge(t.at(into), t.at(from))
	var zero T
	*t.at(from) = zero
}

func (m *Miner) newSlot() int {
	if last := len(m.freeSlots) - 1; last >= 0 {
		slot := m.freeSlots[last]
		m.freeSlots = m.freeSlots[:last]
		return slot
	}
	m.slots++
	for _, c := range m.columns {
		c.grow()
	}
	return m.slots - 1
}
