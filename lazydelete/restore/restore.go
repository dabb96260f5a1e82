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
	"strings"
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
	// As names the keys that get the entries which `trim` cut off streams. A * in it stands for the stream's name.
	As string
	// AllowEvictions goes on where the keys do not fit.
	AllowEvictions bool
}

// fate is what is to become of one of the file's keys.
type fate uint8

const (
	restored fate = iota
	replaced
	merged
	// extended lists get an end back.
	extended
	expired
	// existing keys stay as they are.
	existing
)

// fateOf decides by kind, which is what TYPE answers for the key's name.
func (q *Request) fateOf(key *value.SavedKey, hasExpired bool, kind string) fate {
	exists := kind != "none"
	switch {
	case key.Part == value.Members && kind == key.Type.String():
		return merged
	case key.Part.IsListEnd() && kind == key.Type.String():
		return extended
	case hasExpired && !q.KeepExpired:
		return expired
	case key.Part.IsListEnd() && !exists:
		return extended
	case exists && (key.Part == value.Members || key.Part.IsListEnd() || !q.Replace):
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
	// uncompared marks those of which that is not known, and whyUncompared has the reasons for the first of them.
	uncompared    []bool
	whyUncompared map[int]string
	// shortened marks the lists that have lost more items since their end was cut off.
	shortened map[int]bool
	// longString, unless empty, is the temporary name of a string that is best sent in pieces.
	longString string
	// renamed are the first few keys that will be built, by database.
	renamed map[int][]string
}

// NewPlan reads the file to its end, refuses it if it is damaged, and compares its keys
// with the server's. It changes nothing.
func NewPlan(ctx context.Context, deployment *conn.Deployment, request Request, options *lazydelete.Options) (_ *Plan, err error) {
	p := &Plan{
		request: request, deployment: deployment, options: options,
		renamed: map[int][]string{}, whyUncompared: map[int]string{}, shortened: map[int]bool{},
	}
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
	p.file.entriesAs = request.As
	if err := cmp.Or(p.chooseDatabases(), p.checkParts()); err != nil {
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
		return fmt.Errorf("it has no keys of database %d, only of database %s: "+
			"name no database to restore them where they were, or add --into-db %[1]d", *named, wording.Numbers(chosen))
	}
	if into != nil && len(chosen) > 1 {
		return fmt.Errorf("it has keys of databases %s, and their names could clash in one database: choose one with --db", wording.Numbers(chosen))
	}
	p.databases = map[int]int{}
	for _, db := range chosen {
		p.databases[db] = *cmp.Or(into, &db)
	}
	return nil
}

func (p *Plan) holdsTTLs() bool { return p.Summary.Parts[value.TTL] > 0 }

func (p *Plan) checkParts() error {
	switch streams, as := p.Summary.Parts[value.Entries], p.request.As; {
	case p.holdsTTLs() && p.Summary.Parts[value.TTL] != p.Summary.Keys:
		return errors.New("it holds both TTL changes and values, so redisops did not write it")
	case streams == 0 && as != "":
		return errors.New("--as is only for entries that trim removed from a stream, and this file has none: leave it out")
	case streams > 0 && (as == "" || as == "*"):
		return errors.New("it has old entries of a stream, and they cannot be put back into the same stream: " +
			"name a new one, as in --as '*:restored', where * is the old name")
	case streams > 1 && !strings.Contains(as, "*"):
		return fmt.Errorf("it has entries of %d streams: put a * in --as, which stands for each stream's name", streams)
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
func (p *Plan) connect(ctx context.Context, db int, clientName string, options conn.LinkOptions) (*conn.Link, error) {
	link := conn.NewLink(p.deployment, db, clientName, options)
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
	if err := p.refuseOtherRuns(ctx); err != nil {
		return nil, err
	}
	done := p.newReceipt()
	done.Nodes, done.Evicted = p.Expected.Nodes, new(int64)

	// Every database is tried first, so that one which the server lacks stops nothing half-way.
	builders := map[int]keyTaker{}
	var all []*builder
	for from, into := range p.databases {
		link, err := p.connect(ctx, into, primaries.ClientName(p.file.run), p.options.LinkOptions)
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
		builders[from] = b
		all = append(all, b)
		if p.holdsTTLs() {
			builders[from] = newTTLUndoer(link, into, done)
		}
	}
	err := p.file.hand(ctx, builders, p.longString != "" && takesSetRange(ctx, all[0].link, p.longString))

	changed := false
	for _, b := range all {
		b.clearUp(ctx)
		b.changed = b.changed || done.TTLsUndone > 0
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

// refuseOtherRuns looks twice, since a server takes a moment to notice that a process has died.
func (p *Plan) refuseOtherRuns(ctx context.Context) (err error) {
	for _, pause := range []time.Duration{0, 300 * time.Millisecond} {
		if err := conn.Sleep(ctx, pause); err != nil {
			return err
		}
		switch alive, _ := primaries.LiveRuns(ctx, p.deployment); {
		case alive[p.file.run]:
			err = errors.New("another restore of this file is running on the server: wait for it to end")
		case p.Summary.CutOff && alive[p.Summary.Label]:
			err = errors.New("the run that writes this file is still running: stop it, or wait for it to end")
		default:
			return nil
		}
	}
	return err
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
