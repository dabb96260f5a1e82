package keydesign

import (
	"fmt"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func jobChecks() []check {
	lacks := lacksAnyOf(keyspace.FieldType | keyspace.FieldBytes)
	return []check{{
		id: finishedJobs, Rule: rule.Rule{
			ID: "finished-jobs-kept", Group: groupDesign, Severity: rule.Medium, Detail: rule.AmongAllKeys, HoldsMemory: true,
			Title:   "Finished jobs hold much of the memory",
			Trigger: "A queue framework's completed and failed jobs take" + holdMuch,
			Why:     "They will not run again, but the framework may keep them for ever.",
			Fix:     "Remove them with the framework's own clean-up, never by hand. Then make it keep them for a shorter time.",
		},
		lacks: lacks, find: (*judge).findFinishedJobs,
	}, {
		id: waitingJobs, Rule: rule.Rule{
			ID: "waiting-jobs-large", Group: groupDesign, Severity: rule.Medium, Detail: rule.AmongAllKeys, HoldsMemory: true,
			Title: "Waiting jobs hold much of the memory", Retells: "queue-backlog",
			Trigger: "A queue framework's waiting, delayed and running jobs take" + holdMuch,
			Why:     "They stay until a worker has run them. Deleting or trimming them loses the work.",
			Fix:     "Check that workers are running and listen to this queue.",
		},
		lacks: lacks, find: (*judge).findWaitingJobs,
	}}
}

// listsJobs reports whether each element of such a key is a job, or the id of one.
func listsJobs(owner pattern.Owner) bool {
	return owner.Jobs() == pattern.FinishedJobs || owner.Jobs() == pattern.WaitingJobs
}

func mayList(t keyspace.Type) bool {
	return t == keyspace.TypeList || t == keyspace.TypeZSet || t == keyspace.TypeSet
}

// elementsOf is a collection's length, or a guess by its size where it was not asked for.
func elementsOf(k *keyspace.Key) int64 {
	const skiplistBytes, tableBytes, packedBytes = 90, 50, 12
	switch {
	case k.Known.Has(keyspace.FieldLength):
		return k.Length
	case k.Encoding == keyspace.EncodingSkiplist:
		return k.Bytes / skiplistBytes
	case k.Encoding == keyspace.EncodingHashtable:
		return k.Bytes / tableBytes
	}
	return k.Bytes / packedBytes
}

// jobRow is a row of a queue framework.
type jobRow struct {
	*pattern.Row
	owner pattern.Owner
	keys  sample
	// listed counts the jobs in a row of indexes.
	listed int64
}

// jobCounts are the jobs that a queue's indexes list.
type jobCounts map[pattern.Jobs]int64

// queues holds the counts by framework, and by each prefix of its indexes' names.
type queues map[[2]string]jobCounts

func (q queues) add(row *jobRow) {
	for _, prefix := range prefixesOf(row.Text) {
		name := [2]string{row.owner.Framework, prefix}
		if q[name] == nil {
			q[name] = jobCounts{}
		}
		q[name][row.owner.Jobs()] += row.listed
	}
}

// nearest returns the counts of the indexes whose names begin most like the row's.
func (q queues) nearest(row *jobRow) (counts jobCounts) {
	for _, prefix := range prefixesOf(row.Text) {
		if closer := q[[2]string{row.owner.Framework, prefix}]; closer != nil {
			counts = closer
		}
	}
	return counts
}

// prefixesOf returns a text up to each of its colons, the shortest first.
func prefixesOf(text string) (prefixes []string) {
	for i := range len(text) {
		if text[i] == ':' {
			prefixes = append(prefixes, text[:i])
		}
	}
	return prefixes
}

// jobsIn sums, for each framework, the jobs that are in one state.
func (j *judge) jobsIn(state pattern.Jobs) (held byFramework, advisers map[string]pattern.Owner) {
	var rows []jobRow
	indexes := queues{}
	for i := range j.rows {
		row, family := &j.rows[i], j.families.Of(&j.rows[i])
		if row.Owner.Framework == "" && len(j.adopted) == 0 && j.bullQueues == nil || len(family.types) == 0 {
			continue
		}
		keys := family.members()
		if owner := j.ownerOf(keys.worst()); owner.Jobs() != pattern.NoJobs {
			rows = append(rows, jobRow{row, owner, keys, family.elements})
		}
	}
	for i := range rows {
		if row := &rows[i]; listsJobs(row.owner) || row.owner.Jobs() == pattern.QueueState {
			indexes.add(row)
		}
	}
	advisers, longest := map[string]pattern.Owner{}, map[string]int64{}
	for i := range rows {
		row := &rows[i]
		switch jobs, framework := row.owner.Jobs(), row.owner.Framework; {
		case jobs == state:
			held.add(row.owner, row.Row, row.keys.bytes).count += row.listed
			if row.listed >= longest[framework] {
				advisers[framework], longest[framework] = row.owner, row.listed
			}
		case jobs == pattern.JobResults && state == pattern.FinishedJobs:
			sum := held.add(row.owner, row.Row, row.keys.bytes)
			if indexes.nearest(row)[state] == 0 { // else an index has counted these jobs
				sum.count += row.keys.count
			}
		case jobs == pattern.AnyJobs:
			// Records that no index lists are in neither state.
			if counts := indexes.nearest(row); counts[state] > 0 {
				all := max(row.keys.count, counts[pattern.FinishedJobs]+counts[pattern.WaitingJobs])
				held.add(row.owner, row.Row, int64(float64(row.keys.bytes)*float64(counts[state])/float64(all)))
			}
		}
	}
	return held, advisers
}

func (j *judge) findFinishedJobs() {
	if !j.comparesSizes(finishedJobs) {
		return
	}
	finished, _ := j.jobsIn(pattern.FinishedJobs)
	for _, held := range finished {
		if !j.isMuch(held.bytes) {
			continue
		}
		f := j.addHeld(finishedJobs, held, fmt.Sprintf("%s keeps %s (%s) that will not run again",
			held.owner.Framework, wording.Plural(held.count, "finished job"), keyspace.FormatSize(held.bytes)))
		f.Fix = strings.TrimSpace(held.owner.CleanUp() + " " + held.owner.Retention())
		j.offerTTL(f, held.heaviest, "If the application has read these results, give them a TTL")
	}
}

func (j *judge) findWaitingJobs() {
	if !j.comparesSizes(waitingJobs) {
		return
	}
	waiting, advisers := j.jobsIn(pattern.WaitingJobs)
	for _, held := range waiting {
		if j.isMuch(held.bytes) {
			f := j.addHeld(waitingJobs, held, fmt.Sprintf("%s has %s (%s) that no worker has finished",
				held.owner.Framework, wording.Plural(held.count, "waiting job"), keyspace.FormatSize(held.bytes)))
			f.Fix += " " + advisers[held.owner.Framework].Advice()
		}
	}
}
