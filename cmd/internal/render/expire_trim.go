package render

import (
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
	"redisops/lazydelete"
)

func expiryFacts(p *lazydelete.Description) facts {
	e := p.Expire
	span := func(seconds float64) string { return wording.Seconds(int64(seconds)) }
	ttl := span(e.LeastSeconds)
	if most := span(e.MostSeconds); most != ttl {
		ttl += " to " + most
	}
	back := "in " + ttl
	if p.Bytes != nil {
		back = sizeText(p.Amount) + ", " + back
	}
	rate := fmt.Sprintf("about %s a second", wording.Plural(int64(e.PeakPerSecond+0.5), "key"))
	if e.PeakPerSecond < 1 {
		rate = "under 1 key a second"
	}
	list := facts{{"New TTL", textCell(ttl)}, {"Memory freed later", textCell(back)}, {"Peak expiry rate", textCell(rate)}}
	return append(list, roomFacts(e.Nodes)...)
}

func expiryWarnings(r *Report, p *lazydelete.Description) (blocks []block) {
	if policy := p.Expire.EvictingPolicy; policy != "" {
		text := fmt.Sprintf("maxmemory-policy is %s. Once these keys have a TTL, a full server may evict them before it ends.", policy)
		blocks = append(blocks, paragraph{text, toneWarning})
	}
	if names := p.Expire.Blocking; len(names) > 0 {
		words := []string{fmt.Sprintf("redisops delete %s --db %d", r.Target, p.Databases[0])}
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
			words = append(words, "--")
		}
		for _, name := range names {
			words = append(words, keyspace.ShellWord(name))
		}
		blocks = append(blocks, command{"To delete the large keys that were left out, without a stall", strings.Join(words, " ")})
	}
	return blocks
}

// roomFacts set what each node needs beside what it has free.
func roomFacts(nodes []lazydelete.NodeRoom) (list facts) {
	for _, node := range nodes {
		label, text := "Memory needed", textCell("about "+keyspace.FormatSize(node.NeededBytes))
		if len(nodes) > 1 {
			label += " on " + node.Node
		}
		switch {
		case node.FreeBytes != nil:
			text.text += " (" + keyspace.FormatSize(*node.FreeBytes) + " is free under maxmemory)"
		case node.Policy == "":
			text.text += "; the free memory was not checked (grant +info)"
		default:
			text.text += "; the server has no maxmemory"
		}
		if !node.Fits() || node.Policy == "" {
			text = text.toned(toneWarning)
		}
		list = append(list, fact{label, text})
	}
	return list
}

func cutBlocks(p *lazydelete.Description) (blocks []block) {
	if len(p.Trim.Cuts) == 0 {
		return nil
	}
	cuts := table{columns: []string{"length", "removes", "type", "which", "key"}}
	var warnings []block
	for _, cut := range p.Trim.Cuts {
		cuts.rows = append(cuts.rows, []cell{
			countCell(cut.Length), countCell(cut.Removes), textCell(cut.Type), textCell(describeCut(&cut)), codeCell(cut.Key),
		})
		if cut.HeldBack > 0 {
			text := fmt.Sprintf("%s keeps %s that the group %s has not read or not acknowledged. --drop-unread removes them too.",
				cut.Key, keyspace.Elements(cut.HeldBack, keyspace.TypeStream), cut.Group)
			warnings = append(warnings, paragraph{text, toneWarning})
		}
		if cut.Unread > 0 {
			text := fmt.Sprintf("%s loses up to %s that the group %s has not read or not acknowledged.",
				cut.Key, keyspace.Elements(cut.Unread, keyspace.TypeStream), cut.Group)
			warnings = append(warnings, paragraph{text, toneWarning})
		}
	}
	if p.Trim.Emptied > 0 {
		text := "This deletes " + wording.Plural(p.Trim.Emptied, "sorted set") + ": every member is older than --older-than."
		warnings = append(warnings, paragraph{text, toneWarning})
	}
	if listed := int64(len(p.Trim.Cuts)); listed < p.Keys {
		blocks = append(blocks, largestOf(listed, p.Keys))
	}
	blocks = append(append(blocks, cuts), warnings...)
	if p.Backup != "" && hasStreams(p) {
		blocks = append(blocks, paragraph{text: "Old entries cannot be put back into the same stream. " +
			"`redisops restore --as NAME` puts them in a new stream."})
	}
	return blocks
}

func describeCut(cut *lazydelete.PlannedCut) string {
	switch {
	case cut.Unit != "" && cut.End != "":
		return map[lazydelete.End]string{lazydelete.Left: "the lowest scores: the oldest", lazydelete.Right: "the highest scores: the NEWEST"}[cut.End]
	case cut.Unit != "":
		return "before " + instant(*cut.Before) + " (scores read as " + cut.Unit + ")"
	case cut.Before != nil:
		return "before " + instant(*cut.Before)
	case cut.Type == keyspace.TypeZSet.String():
		return map[lazydelete.End]string{lazydelete.Left: "the lowest scores", lazydelete.Right: "the highest scores"}[cut.End]
	case cut.End != "":
		return "the " + string(cut.End) + " end"
	}
	return "the oldest"
}

func hasStreams(p *lazydelete.Description) bool {
	return slices.ContainsFunc(p.Groups, func(g lazydelete.PlannedGroup) bool { return g.Type == keyspace.TypeStream.String() })
}
