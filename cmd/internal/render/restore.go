package render

import (
	"redisops/internal/pattern"
	"redisops/lazydelete"
)

// Restoration is the section of `restore`.
type Restoration struct{ lazydelete.Restoration }

func (s *Restoration) blocks(*Report) []block {
	title, restored := heading("Receipt"), "Keys restored"
	if s.DryRun {
		title, restored = "Dry run: nothing was written", "Keys to restore"
	}
	list := facts{{"Server", codeCell(s.Server)}, {"File", codeCell(s.File)}}
	if len(s.Databases) > 0 {
		list = append(list, fact{"Database", textCell(numbers(s.Databases))})
	}
	list = append(list, fact{restored, countCell(s.Restored).toned(toneStrong)})
	list = list.withCount("Of them replaced", s.Replaced).withCount("Keys merged into", s.Merged).
		withCount("Already there", s.Existing).withCount("Failed", s.Failed).
		withCount("Expired keys", s.Expired).withCount("Expired fields", s.ExpiredFields)
	blocks := []block{title, append(list, timingFacts(s.LongestCommandMS, s.Seconds)...)}
	switch {
	case s.Expired+s.ExpiredFields == 0:
	case s.KeptExpired:
		blocks = append(blocks, paragraph{text: "What had expired comes back without a TTL."})
	default:
		blocks = append(blocks, paragraph{"What had expired was not restored; --keep-expired restores it without a TTL.", toneWarning})
	}
	return append(blocks, leftBlocks(s.Left, s.Existing+s.Failed)...)
}

func (s *Restoration) redact(*pattern.Redactor) { s.Left = nil }
