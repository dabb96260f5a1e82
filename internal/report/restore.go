package report

// Restoration tells what `restore` did or, in a dry run, would do.
type Restoration struct {
	Server    string `json:"server"`
	File      string `json:"file"`
	Databases []int  `json:"databases"`
	DryRun    bool   `json:"dry_run,omitempty"`
	// Restored counts the keys that are in place, and Replaced those of them that
	// took the place of another.
	Restored int64 `json:"restored"`
	Replaced int64 `json:"replaced"`
	// Merged counts the existing keys to which saved members were added.
	Merged int64 `json:"merged"`
	// Expired counts keys, and ExpiredFields hash fields, whose TTL had passed.
	// With KeptExpired they were restored without it.
	Expired       int64 `json:"expired"`
	ExpiredFields int64 `json:"expired_fields"`
	KeptExpired   bool  `json:"kept_expired,omitempty"`
	// Existing counts the keys left alone because their name is taken, and Failed
	// those that the server refused. Left names both, up to a limit.
	Existing         int64     `json:"existing"`
	Failed           int64     `json:"failed"`
	Left             []LeftKey `json:"left"`
	LongestCommandMS float64   `json:"longest_command_ms"`
	Seconds          float64   `json:"seconds"`
}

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
