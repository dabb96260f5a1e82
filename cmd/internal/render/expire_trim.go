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
	list := facts{{"New TTL", textCell(ttl)}, {"Memory comes back", textCell(back)}, {"Most expiries", textCell(rate)}}
	return append(list, roomFacts(e.Nodes)...)
}

func expiryWarnings(r *Report, p *lazydelete.Description) (blocks []block) {
	if policy := p.Expire.EvictingPolicy; policy != "" {
		text := fmt.Sprintf("The policy is %s: from now on the server may evict these keys when it is full, before their TTL ends.", policy)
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

// roomFacts hold what each node needs against what it has free.
func roomFacts(nodes []lazydelete.NodeRoom) (list facts) {
	for _, node := range nodes {
		label, text := "Memory needed", textCell("about "+keyspace.FormatSize(node.NeededBytes))
		if len(nodes) > 1 {
			label += " on " + node.Node
		}
		switch {
		case node.FreeBytes != nil:
			text.text += ", of " + keyspace.FormatSize(*node.FreeBytes) + " free under maxmemory"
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
			text := fmt.Sprintf("The group %s holds back %s of %s, which it has not read or not acknowledged. --drop-unread removes them too.",
				cut.Group, keyspace.Elements(cut.HeldBack, keyspace.TypeStream), cut.Key)
			warnings = append(warnings, paragraph{text, toneWarning})
		}
		if cut.Unread > 0 {
			text := fmt.Sprintf("The group %s loses up to %s of %s, which it has not read or not acknowledged.",
				cut.Group, keyspace.Elements(cut.Unread, keyspace.TypeStream), cut.Key)
			warnings = append(warnings, paragraph{text, toneWarning})
		}
	}
	if p.Trim.Emptied > 0 {
		text := "This deletes " + wording.Plural(p.Trim.Emptied, "sorted set") + ": all members are older than the cut."
		warnings = append(warnings, paragraph{text, toneWarning})
	}
	if listed := int64(len(p.Trim.Cuts)); listed < p.Keys {
		blocks = append(blocks, heading(fmt.Sprintf("The largest %s of %s (--top shows more)", count(listed), wording.Plural(p.Keys, "cut"))))
	}
	blocks = append(append(blocks, cuts), warnings...)
	if p.Backup != "" && hasStreams(p) {
		blocks = append(blocks, paragraph{text: "A stream takes no older IDs, so restore cannot put its entries back into it. " +
			"They come back as a stream of their own, under the name that you give to restore --as."})
	}
	return blocks
}

func describeCut(cut *lazydelete.PlannedCut) string {
	switch {
	case cut.Unit != "" && cut.End != "":
		return map[lazydelete.End]string{lazydelete.Left: "the lowest scores: the oldest", lazydelete.Right: "the highest scores: the NEWEST"}[cut.End]
	case cut.Unit != "":
		return "before " + cut.Before.Format("2006-01-02 15:04 UTC") + " (scores read as " + cut.Unit + ")"
	case cut.Before != nil:
		return "before " + cut.Before.Format("2006-01-02 15:04 UTC")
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
