// Package restore puts back the keys of a backup or an export, without stalling
// the server or making it evict others.
//
// Start at [NewPlan], which only reads, and [Plan.Execute]. Each key is built
// under a temporary name and renamed into place, so running it again is always safe.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"redisops/internal/conn"
	"redisops/internal/value"
	"redisops/internal/wording"
	"redisops/lazydelete"
	"redisops/lazydelete/internal/primaries"
	"redisops/lazydelete/internal/tombstones"
)

// Request says how a file of commands is put back.
type Request struct {
	// File was written by `delete --backup` or `export --format resp`.
	File string
	// DB, if set, restores only the file's keys of that database.
	DB *int
	// IntoDB, if set, is where the keys go instead of their own database.
	IntoDB *int
	// Replace overwrites keys that exist.
	Replace bool
	// KeepExpired restores without a TTL the keys and fields whose TTL has passed.
	KeepExpired bool
	// AllowEvictions goes on where the keys do not fit.
	AllowEvictions bool
}

// fate is what is to become of one of the file's keys.
type fate uint8

const (
	restored fate = iota
	replaced
	merged
	expired
	// existing keys stay as they are.
	existing
)

// fateOf decides by kind, which is what TYPE answers for the key's name.
func (q *Request) fateOf(key *value.SavedKey, hasExpired bool, kind string) fate {
	exists := kind != "none"
	switch {
	case key.Merge && kind == key.Type.String():
		return merged
	case hasExpired && !q.KeepExpired:
		return expired
	case exists && (key.Merge || !q.Replace):
		return existing
	case exists:
		return replaced
	}
	return restored
}

// Plan is a file that has been checked, and what would become of its keys. Close it when done.
type Plan struct {
	// Summary describes all of the file.
	Summary value.Summary
	// Expected is the receipt that executing the plan now would give.
	Expected *Receipt

	request    Request
	deployment *conn.Deployment
	servers    *primaries.Survey
	options    *lazydelete.Options
	file       *savedFile
	// databases maps those of the file that are restored to where they go.
	databases map[int]int
	// identical marks, by their place in the file, the keys that exist with the file's value.
	identical []bool
	// uncompared says why that is not known of others.
	uncompared map[int]string
	// longString, unless empty, is the temporary name of a string that is best sent in pieces.
	longString string
	// renamed are the first few keys that will be built, by database.
	renamed map[int][]string
}

// NewPlan reads the file to its end, refuses it if it is damaged, and holds its keys
// against the server's. It changes nothing.
func NewPlan(ctx context.Context, deployment *conn.Deployment, request Request, options *lazydelete.Options) (_ *Plan, err error) {
	p := &Plan{request: request, deployment: deployment, options: options, renamed: map[int][]string{}, uncompared: map[int]string{}}
	if p.servers, err = primaries.Ask(ctx, deployment); err != nil {
		return nil, err
	}
	if p.request.DB, err = deployment.Address.Database(request.DB); err != nil {
		return nil, err
	}
	if p.file, err = openSaved(ctx, request.File, options); err != nil {
		return nil, err
	}
	p.Summary = p.file.summary
	if err := p.chooseDatabases(); err != nil {
		p.Close()
		return nil, fmt.Errorf("%s: %w", request.File, err)
	}
	if err := p.foresee(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close closes the file.
func (p *Plan) Close() { p.file.close() }

func (p *Plan) chooseDatabases() error {
	chosen := p.Summary.Databases
	named, into := p.request.DB, p.request.IntoDB
	switch {
	case len(chosen) == 0:
	case named != nil && slices.Contains(chosen, *named):
		chosen = []int{*named}
	case named != nil && (into == nil || *into != *named):
		return fmt.Errorf("it has no keys of database %d, only of %s: name none to restore them where they were, or add --into-db %[1]d",
			*named, wording.Numbers(chosen))
	}
	if into != nil && len(chosen) > 1 {
		return fmt.Errorf("it has keys of databases %s, whose names could clash in one: choose among them with --db", wording.Numbers(chosen))
	}
	p.databases = map[int]int{}
	for _, db := range chosen {
		p.databases[db] = *cmp.Or(into, &db)
	}
	return nil
}

func (p *Plan) newReceipt() *Receipt {
	return &Receipt{
		Server: p.servers.Name, File: p.request.File, KeptExpired: p.request.KeepExpired,
		Databases: append([]int{}, slices.Sorted(maps.Values(p.databases))...), Left: []lazydelete.LeftKey{},
	}
}

// connect reaches a database on the servers that the plan was made for, and on no others.
func (p *Plan) connect(ctx context.Context, db int, options conn.LinkOptions) (*conn.Link, error) {
	link := conn.NewLink(p.deployment, db, primaries.ClientName(p.file.run), options)
	link.Meet = func(ctx context.Context, connection *conn.Conn) error {
		return primaries.Admit(ctx, p.deployment.Mode, connection, p.servers.RunIDs, p.servers.DescendsTo)
	}
	// Any reply will do, since the pacer reads the server's clock on the way.
	if err := link.Ask(ctx, "TYPE", "").Err(); err != nil && !conn.IsReply(err) {
		link.Close()
		return nil, err
	}
	return link, nil
}

// Execute puts the keys back, unless they do not fit. With an error the receipt
// tells how far it came, and is nil if nothing was written.
func (p *Plan) Execute(ctx context.Context) (*Receipt, error) {
	start := time.Now()
	if err := p.Refusal(); err != nil {
		return nil, err
	}
	if alive, _ := primaries.LiveRuns(ctx, p.deployment); alive[p.file.run] {
		return nil, errors.New("another restore of this file is at work on the server: wait for it to end")
	} else if p.Summary.CutOff && alive[p.Summary.Label] {
		return nil, errors.New("the deletion that writes this file is still at work: stop it, or wait for it to end")
	}
	done := p.newReceipt()
	done.Nodes, done.Evicted = p.Expected.Nodes, new(int64)

	// Every database is tried first, so that one which the server lacks stops nothing half-way.
	builders := map[int]keyTaker{}
	var all []*builder
	for from, into := range p.databases {
		link, err := p.connect(ctx, into, p.options.LinkOptions)
		if err != nil {
			return nil, explainStop(err)
		}
		defer link.Close()
		if names := p.renamed[into]; len(names) > 0 {
			if err := tombstones.TryRenaming(ctx, link, names); err != nil {
				return nil, explainStop(err)
			}
		}
		b := newBuilder(p, link, into, done)
		builders[from], all = b, append(all, b)
	}
	err := p.file.hand(ctx, builders, p.longString != "" && takesSetRange(ctx, all[0].link, p.longString))

	changed := false
	for _, b := range all {
		b.clearUp(ctx)
		if err == nil && b.changed {
			err = b.link.Confirm(ctx)
		}
		changed = changed || b.changed
		done.LongestCommandMS = max(done.LongestCommandMS, b.link.LongestMS())
		done.Evicted = lazydelete.AddEvicted(done.Evicted, b.link)
	}
	if err != nil && !changed {
		return nil, explainStop(err)
	}
	done.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	return done, explainStop(err)
}

// takesSetRange tries the command with no text, which changes nothing.
func takesSetRange(ctx context.Context, link *conn.Link, key string) bool {
	return !conn.Refused(link.Ask(ctx, "SETRANGE", key, 0, "").Err())
}

// explainStop adds the next step to an error, if there is one.
func explainStop(cause error) error {
	switch {
	case errors.Is(cause, tombstones.ErrCannotRename):
		return fmt.Errorf("%w\nEach key is built as KEY:redisops-* and then renamed. Grant +renamenx and a key pattern that covers "+
			"those names, or connect past the proxy", cause)
	case errors.Is(cause, conn.ErrOtherServer):
		return fmt.Errorf("%w, so nothing was written to it; if it is the right one, run the restore again", cause)
	case errors.Is(cause, conn.ErrUnconfirmed), errors.Is(cause, conn.ErrLost):
		return fmt.Errorf("%w; run the restore again", cause)
	}
	return cause
}
