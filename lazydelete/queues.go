package lazydelete

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

// queues counts the keys of a plan that hold a known framework's jobs. A queue
// keeps a job in several keys, so deleting some of them breaks it: a worker that
// finds a job's number in a list, and no record for it, runs the job without its data.
type queues struct {
	list []PlannedQueue
	name pattern.Name
}

func (q *queues) observe(k *keyspace.Key) {
	q.name.Read(k.Name)
	owner := q.name.Owner().OfType(k.Type)
	if !owner.HoldsJobs() {
		return
	}
	cleanUp := strings.TrimSpace(owner.CleanUp() + " " + owner.Retention())
	at := slices.IndexFunc(q.list, func(p PlannedQueue) bool { return p.Framework == owner.Framework && p.CleanUp == cleanUp })
	if at < 0 {
		at = len(q.list)
		q.list = append(q.list, PlannedQueue{Framework: owner.Framework, Example: keyspace.Spell(k.Name), CleanUp: cleanUp})
	}
	q.list[at].Keys++
}

// refusal is nil unless the request has chosen such keys without saying so.
func (q *queues) refusal(request *Request) error {
	if len(q.list) == 0 || request.Outright || request.Queues {
		return nil
	}
	lines := []string{"nothing was changed: the keys include a queue's jobs, and deleting them by hand can lose jobs or run them without their data."}
	for _, queue := range q.list {
		lines = append(lines, fmt.Sprintf("  - %s of %s, such as %s. %s", wording.Plural(queue.Keys, "key"), queue.Framework, queue.Example, queue.CleanUp))
	}
	return errors.New(strings.Join(append(lines, "If no worker uses these keys any more, add --queues."), "\n"))
}
