package lazydelete

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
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
	// suspects are keys that are a queue's if a companion exists, by that one's name.
	suspects map[string]*suspect
}

// suspect is keys whose own names do not show whose they are.
type suspect struct {
	// like has the name that they would have under the framework's defaults.
	like string
	kind keyspace.Type
	examples
}

// mostSuspects bounds the companions that are looked for. A queue's jobs all share one.
const mostSuspects = 1000

func (q *queues) observe(k *keyspace.Key) {
	q.name.Read(k.Name)
	if owner := q.name.OwnerAs(k.Type); owner.HoldsJobs() {
		q.add(owner, k.Name, 1)
		return
	}
	// BullMQ takes any prefix, and Celery any name for a queue.
	if colon := bytes.LastIndexByte(k.Name, ':'); k.Type == keyspace.TypeHash && colon > 0 {
		q.suspect(string(k.Name[:colon])+":meta", "bull:queue:1", k)
	} else if k.Type == keyspace.TypeList {
		q.suspect("_kombu.binding."+string(k.Name), "celery", k)
	}
}

func (q *queues) suspect(companion, like string, k *keyspace.Key) {
	s := q.suspects[companion]
	if s == nil && len(q.suspects) < mostSuspects {
		if q.suspects == nil {
			q.suspects = map[string]*suspect{}
		}
		s = &suspect{like: like, kind: k.Type}
		q.suspects[companion] = s
	}
	if s != nil {
		s.add(k.Name)
	}
}

// confirmSuspects looks for the companions. BullMQ's is a hash beside a counter of jobs, and Celery's a set.
func (q *queues) confirmSuspects(ctx context.Context, link *conn.Link) error {
	companions := slices.Sorted(maps.Keys(q.suspects))
	for some := range slices.Chunk(companions, firstBatchKeys) {
		var cmds []redis.Cmder
		for _, name := range some {
			cmds = append(cmds, redis.NewCmd(ctx, "TYPE", name), redis.NewCmd(ctx, "TYPE", strings.TrimSuffix(name, "meta")+"id"))
		}
		if err := link.Repeat(ctx, cmds...); err != nil {
			return ctx.Err() // the scan has reported a shard that is out of reach
		}
		for i, name := range some {
			s, companion, counter := q.suspects[name], cmds[2*i].(*redis.Cmd).Val(), cmds[2*i+1].(*redis.Cmd).Val()
			if s.kind == keyspace.TypeList && companion == "set" || s.kind == keyspace.TypeHash && companion == "hash" && counter == "string" {
				example, _ := keyspace.ParseName(s.names[0])
				q.add(pattern.OwnerOf([]byte(s.like), s.kind), example, s.count)
			}
		}
	}
	return nil
}

func (q *queues) add(owner pattern.Owner, example []byte, keys int64) {
	cleanUp := strings.TrimSpace(owner.CleanUp() + " " + owner.Retention())
	at := slices.IndexFunc(q.list, func(p PlannedQueue) bool { return p.Framework == owner.Framework && p.CleanUp == cleanUp })
	if at < 0 {
		at = len(q.list)
		q.list = append(q.list, PlannedQueue{Framework: owner.Framework, Example: keyspace.Spell(example), CleanUp: cleanUp})
	}
	q.list[at].Keys += keys
}

// refusal is nil unless the request has chosen such keys without saying so.
func (q *queues) refusal(request *Request) error {
	if len(q.list) == 0 || request.Outright || request.Queues {
		return nil
	}
	lines := []string{"nothing was changed: the keys include a queue's jobs, and removing them by hand can lose jobs, " +
		"or run them without their data."}
	for _, queue := range q.list {
		keys := wording.Plural(queue.Keys, "key")
		lines = append(lines, fmt.Sprintf("  - %s of %s, such as %s. %s", keys, queue.Framework, queue.Example, queue.CleanUp))
	}
	return errors.New(strings.Join(append(lines, "If no worker uses these keys any more, add --queues."), "\n"))
}
