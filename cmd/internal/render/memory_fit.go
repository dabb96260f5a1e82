package render

import (
	"fmt"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

func fitParts(f *keyspace.Fit) []usedPart {
	return []usedPart{
		{"keys", "keys, as allocated", &f.Keys},
		{"key_tables", "keyspace tables", &f.KeyTables},
		{"expiry_tables", "expiry tables", &f.ExpiryTables},
		{"startup", "the empty server", &f.Startup},
	}
}

// serverBlocks account for used_memory: as it would be for dumps, and as it is for servers.
func (m *Memory) serverBlocks(r *Report) []block {
	switch {
	case m.Fit != nil && r.Selection.IsZero():
		return m.fitBlocks(r)
	case m.Fit != nil:
		return []block{paragraph{"For the whole dump, without the filters, " + m.fitPhrase(r) + ".", m.fitTone()}}
	case m.Reconciliation != nil:
		return usedMemoryBlocks(m.Reconciliation, m.Total.Estimated, r.Sources)
	}
	return nil
}

func (m *Memory) fitBlocks(r *Report) []block {
	t := table{columns: []string{"size", "share", "part"}}
	for _, part := range fitParts(&m.Fit.Fit) {
		if *part.bytes > 0 {
			share := float64(*part.bytes) / float64(max(1, m.Fit.Used))
			t.rows = append(t.rows, []cell{sizeCell(*part.bytes).about(m.Fit.Estimated), shareCell(share), textCell(part.label)})
		}
	}
	remark := "Clients, replicas and fragmentation need more."
	if saved := m.Reconciliation; saved != nil {
		remark += " When the dump was saved, used_memory was " + sizeCell(saved.Used).text + "."
	}
	return []block{heading("Will it fit? " + m.fitAnswer(r) + m.fitPhrase(r)), t, paragraph{remark, toneFaint}}
}

func (m *Memory) fitAnswer(r *Report) string {
	switch f, largest := m.Fit, keyspace.LargestFit(r.Sources); {
	case f.Fits == nil:
		return ""
	case !*f.Fits:
		return "No: "
	case largest != nil && f.Limit != nil && float64(largest.Fit.Used) >= (1-keyspace.FitMargin)*float64(*f.Limit):
		return "Barely: "
	}
	return "Yes: "
}

func (m *Memory) fitTone() tone {
	if fits := m.Fit.Fits; fits != nil && !*fits {
		return toneBad
	}
	return tonePlain
}

// fitPhrase begins with the name of a server.
func (m *Memory) fitPhrase(r *Report) string {
	f, largest := m.Fit, keyspace.LargestFit(r.Sources)
	used := sizeCell(f.Used).about(f.Estimated).text
	if largest == nil { // a saved report that was edited
		return "A server would use " + used
	}
	phrase := largest.Model.Release.Series() + " would use " + used
	if len(r.Sources) > 1 {
		phrase += fmt.Sprintf(" in all, and %s for %s", sizeCell(largest.Fit.Used).about(f.Estimated).text, largest.Name)
	}
	if f.Limit != nil {
		phrase += fmt.Sprintf(", %s of maxmemory %s", wording.Percent(float64(largest.Fit.Used)/float64(max(1, *f.Limit))), sizeCell(*f.Limit).text)
	}
	return phrase
}
