package render

import (
	"fmt"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
	"redisops/lazydelete"
)

var leftAdvice = map[lazydelete.LeftReason]string{
	lazydelete.LeftUncertain: "the server's reply was lost, so this may be the old key or a new one. If it should go, delete it again.",
	lazydelete.LeftReappeared: "the key exists on the new primary. Either the failover undid its deletion, or it was written again. " +
		"If it should go, delete it again.",
	lazydelete.LeftChanged:    "the key was replaced after the plan was made: its type or length differs. If it should go, delete it again.",
	lazydelete.LeftWritten:    "a client wrote to the key during the run. What it wrote is still there.",
	lazydelete.LeftBusy:       "another client kept writing to the key, so it could not be changed safely. Grant +eval, and run this again.",
	lazydelete.LeftUnfinished: "the work on this key stopped, and may not be complete. Run the same command again.",
	lazydelete.LeftRefused:    "the server refused the command for this key.",
	lazydelete.LeftNotSaved:   "the key could not be saved in the backup, so it was not changed.",
	lazydelete.LeftLost: "the key disappeared before the backup could save it. The server may have evicted it. " +
		"It is NOT in the backup.",
	lazydelete.LeftNameTaken: "a new key has this name, so the old value stays in a hidden key. " +
		"Save and remove that with --resume --backup FILE.",
	lazydelete.LeftUnsaved: "this hidden key is in no backup. Save and remove it with --resume --backup FILE, " +
		"or put it back with --resume --abandon.",
	lazydelete.LeftShortened: "the list is shorter than this trim left it, so the items could come back in the wrong order. " +
		"If it was trimmed again, restore the newer backup first. If consumers took the items, add --replace, which adds to the list.",
	lazydelete.LeftOtherEntries: "this key holds something else, such as the entries of another trim. Give --as another name.",
	lazydelete.LeftExists: "a key of this name exists, so the file's value was not restored. " +
		"To overwrite it, add --replace. To look at the file's value first, add --into-db N.",
	lazydelete.LeftUncompared: "a key of this name exists, but it could not be read, so it was not compared with the file. " +
		"If the server refused a command, grant it (+@read covers them all), and run this again.",
}

func receiptBlocks(r *Report, d *lazydelete.Receipt, plan *lazydelete.Description) []block {
	keys, memory := countCell(d.Keys).toned(toneStrong), optionalCell(d.Bytes, sizeCell).about(d.Estimated)
	elements := textCell("not counted (the plan did not read every key's length)")
	if d.Elements != nil {
		elements = countCell(*d.Elements)
	}
	list := facts{{"Keys deleted", keys}, {"Elements", elements}, {"Memory freed", memory}}
	finish, undo, undoFlags := "To finish the deletion", "To put back what was deleted", ""
	switch {
	case r.Verb == "expire":
		list = facts{{"Keys given a TTL", keys}, {"Memory freed later", memory}}
		finish, undo = "To give the other keys their TTLs", "To undo these TTLs"
	case r.Verb == "trim":
		list[0].label, list[1].label = "Keys trimmed", "Elements removed"
		finish, undo = "To finish trimming", "To put back what was removed"
		if hasStreams(plan) {
			undoFlags = " --as '*:restored'"
		}
	case plan.Members != "":
		list[0].label = "Keys changed"
	}
	list = list.withCount("Keys already gone", d.AlreadyGone).withCount("Keys that no longer match", d.Spared).
		withCount("Keys put back", d.PutBack).withCount("Keys lost", d.Lost).
		withCount("Keys left alone", d.LeftCount-d.Lost).withCount("Keys still to do", d.Remaining)
	list = append(list, timingFacts(d.LongestCommandMS, d.Seconds)...)
	blocks := slices.Concat([]block{heading("Receipt"), list}, evictionBlocks(d.Evicted), leftBlocks(d.Left, d.LeftCount))
	if d.ResumeFlags != "" {
		resume := "redisops " + r.Verb + " " + r.Target.String() + " " + d.ResumeFlags
		blocks = append(blocks, command{finish, resume})
		if len(d.Backups) > 0 {
			// Until then the backup has no end, and a later --resume would go on with the work.
			blocks = append(blocks, command{undo + ", first cancel the rest of this run", resume + " --abandon"})
			undo = "Then restore the backup"
		}
	}
	for _, backup := range d.Backups {
		blocks = append(blocks, command{undo, "redisops restore " + r.Target.String() + " " + keyspace.ShellWord(backup) + undoFlags})
	}
	return blocks
}

// evictionBlocks say if the servers evicted keys during a run. A cache at its limit does so by itself.
func evictionBlocks(evicted *int64) []block {
	if evicted == nil || *evicted == 0 {
		return nil
	}
	text := fmt.Sprintf("The server is at its memory limit, and evicted %s during this run.", wording.Plural(*evicted, "key"))
	return []block{paragraph{text, toneWarning}}
}

// withCount adds a count unless it is zero.
func (f facts) withCount(label string, n int64) facts {
	if n == 0 {
		return f
	}
	return append(f, fact{label, countCell(n)})
}

func timingFacts(longestMS, seconds float64) facts {
	return facts{
		{"Longest command", textCell(fmt.Sprintf("at most %.1f ms", max(0.1, longestMS)))},
		{"Time", textCell(secondsText(seconds))},
	}
}

// shownExisting keeps the many keys that an application has written anew from scrolling
// a receipt away. Keys left for any other reason each need a decision, and are all shown.
const shownExisting = 10

// leftBlocks lists keys under the reason for which they were left.
func leftBlocks(left []lazydelete.LeftKey, total int64) []block {
	var blocks []block
	var reasons []lazydelete.LeftReason
	tables := map[lazydelete.LeftReason]*table{}
	shown := map[lazydelete.LeftReason]int{}
	unlisted := total
	for _, k := range left {
		if tables[k.Reason] == nil {
			reasons = append(reasons, k.Reason)
			tables[k.Reason] = &table{columns: []string{"db", "key"}}
		}
		t := tables[k.Reason]
		exists := k.Reason == lazydelete.LeftExists || k.Reason == lazydelete.LeftUncompared
		if exists && shown[k.Reason] == shownExisting {
			continue
		}
		shown[k.Reason]++
		unlisted--
		t.rows = append(t.rows, []cell{countCell(int64(k.DB)), codeCell(k.Key)})
		if k.Tombstone != "" {
			t.rows = append(t.rows, []cell{textCell(""), codeCell("  hidden as: " + k.Tombstone)})
		}
		if k.Detail != "" {
			t.rows = append(t.rows, []cell{textCell(""), textCell("  " + k.Detail).toned(toneFaint)})
		}
	}
	for _, reason := range reasons {
		label := fmt.Sprintf("Left alone (%s)", reason)
		if reason == lazydelete.LeftLost {
			label = "Lost"
		}
		blocks = append(blocks, paragraph{label + ": " + leftAdvice[reason], toneWarning}, *tables[reason])
	}
	if unlisted > 0 {
		blocks = append(blocks, paragraph{fmt.Sprintf("Left alone and not listed: %s.", wording.Plural(unlisted, "more key")), toneWarning})
	}
	return blocks
}
