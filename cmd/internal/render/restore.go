package render

import (
	"io"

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
	restored, replaced, undone := "Keys restored", "Keys overwritten", "TTLs undone"
	if s.DryRun {
		restored, replaced, undone = "Keys to restore", "Keys to overwrite", "TTLs to undo"
	}
	list := facts{{"Server", codeCell(s.Server)}, {"File", codeCell(s.File)}}
	if len(s.Databases) > 0 {
		list = append(list, fact{"Database", textCell(wording.Numbers(s.Databases))})
	}
	if s.TTLsUndone+s.TTLsKept+s.Gone > 0 {
		list = append(list, fact{undone, countCell(s.TTLsUndone).toned(toneStrong)})
	} else {
		list = append(list, fact{restored, countCell(s.Restored).toned(toneStrong)})
	}
	list = list.withCount("Keys whose TTL has changed", s.TTLsKept).withCount("Keys that are gone", s.Gone)
	list = list.withCount(replaced, s.Replaced).withCount("Keys merged into", s.Merged).
		withCount("Keys already there", s.Existing-s.Differing-s.Uncompared).withCount("Keys with another value", s.Differing).
		withCount("Keys there, not compared", s.Uncompared).withCount("Keys that failed", s.Failed).
		withCount("Expired keys", s.Expired).withCount("Expired fields", s.ExpiredFields)
	list = append(list, roomFacts(s.Nodes)...)
	if !s.DryRun {
		list = append(list, timingFacts(s.LongestCommandMS, s.Seconds)...)
	}
	blocks := append([]block{title, list}, evictionBlocks(s.Evicted)...)
	switch {
	case s.Expired+s.ExpiredFields == 0:
	case s.KeptExpired:
		blocks = append(blocks, paragraph{text: "Expired keys and fields come back without a TTL."})
	default:
		blocks = append(blocks, paragraph{"Expired keys and fields are not restored. --keep-expired restores them without a TTL.", toneWarning})
	}
	return append(blocks, leftBlocks(s.Left, s.Differing+s.Uncompared+s.Failed)...)
}

func (s *Restoration) redact(*pattern.Redactor) { s.Left = nil }
