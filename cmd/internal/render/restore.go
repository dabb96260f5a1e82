package render

import (
	"io"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
	"redisops/lazydelete/restore"
)

// Restoration is the section of `restore`.
type Restoration struct{ restore.Receipt }

// WriteRestorePlan shows what a restore would do to the person who is about to confirm it.
func WriteRestorePlan(w io.Writer, r *Report) error {
	return drawText(w, append(r.caveatBlocks(), r.Restoration.blocksUnder("Plan")...), Terminal{})
}

func (s *Restoration) blocks(*Report) []block {
	if s.DryRun {
		return s.blocksUnder("Dry run: nothing was written")
	}
	return s.blocksUnder("Receipt")
}

func (s *Restoration) blocksUnder(title heading) []block {
	restored := "Keys restored"
	if s.DryRun {
		restored = "Keys to restore"
	}
	list := facts{{"Server", codeCell(s.Server)}, {"File", codeCell(s.File)}}
	if len(s.Databases) > 0 {
		list = append(list, fact{"Database", textCell(wording.Numbers(s.Databases))})
	}
	list = append(list, fact{restored, countCell(s.Restored).toned(toneStrong)})
	list = list.withCount("Of them replaced", s.Replaced).withCount("Keys merged into", s.Merged).
		withCount("Already there", s.Existing-s.Differing).withCount("There with another value", s.Differing).withCount("Failed", s.Failed).
		withCount("Expired keys", s.Expired).withCount("Expired fields", s.ExpiredFields)
	for _, node := range s.Nodes {
		label := "Memory needed"
		if len(s.Nodes) > 1 {
			label += " on " + node.Node
		}
		list = append(list, fact{label, roomCell(node)})
	}
	blocks := append([]block{title, append(list, timingFacts(s.LongestCommandMS, s.Seconds)...)}, evictionBlocks(s.Evicted)...)
	switch {
	case s.Expired+s.ExpiredFields == 0:
	case s.KeptExpired:
		blocks = append(blocks, paragraph{text: "What had expired comes back without a TTL."})
	default:
		blocks = append(blocks, paragraph{"What had expired was not restored; --keep-expired restores it without a TTL.", toneWarning})
	}
	return append(blocks, leftBlocks(s.Left, s.Differing+s.Failed)...)
}

func roomCell(node restore.NodeRoom) cell {
	text := "about " + keyspace.FormatSize(node.NeededBytes)
	switch {
	case node.FreeBytes != nil:
		text += ", of " + keyspace.FormatSize(*node.FreeBytes) + " free under maxmemory"
	case node.Policy == "":
		return textCell(text + "; the free memory was not checked (grant +info)").toned(toneWarning)
	}
	if !node.Fits() {
		return textCell(text).toned(toneWarning)
	}
	return textCell(text)
}

func (s *Restoration) redact(*pattern.Redactor) { s.Left = nil }
