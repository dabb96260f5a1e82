package cmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"redisops/bigkey/inspect"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/values"
	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/lazydelete"
	"redisops/rdbparse"
)

// inspectSample is what a live key may cost unless --all is given: a fraction
// of a second of the server's time, and of a network's.
var inspectSample = values.SampleLimit{Elements: 100_000, Bytes: 32 << 20}

type inspectFlags struct {
	top, db countValue
	all     bool
	options inspect.Options
	output  outputFlags
	servers connection
	dumps   dumpFlags
}

func newInspectCommand(s *streams) *cobra.Command {
	f := &inspectFlags{top: 10}
	command := &cobra.Command{
		Use:   "inspect SOURCE KEY",
		Short: "What makes one key big",
		Long: `Look inside one key: the sizes of its elements, the largest of them, patterns
among field names, score ranges, consumer groups, what a string holds, and what
to do about it. Values are shown only with --values.

SOURCE is a dump, a directory of dumps, - or a server. A server is read in paced
chunks, and a key of over 100,000 elements or 32 MiB is sampled unless --all is
given. Write KEY as the other verbs print it.`,
		Example: `  redisops inspect dump.rdb shop:reviews:rendered
  redisops inspect redis://localhost:6379/2 shop:events:orders --format json
  redisops inspect localhost:6379 shop:orders:by-time --all --values
  redisops inspect dump.rdb -- '"\xac\xed\x00\x05t\x00\x04cart"'`,
		Args: wantArgs(2, 2, "a source and one key, as in `redisops inspect dump.rdb shop:cart:7`"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args[0], args[1]) },
	}
	flags := command.Flags()
	flags.Var(&f.db, "db", "look in this database (default: the first that has the key)")
	flags.BoolVar(&f.options.Values, "values", false, "show the start of the string, or of the largest elements")
	flags.BoolVar(&f.all, "all", false, "read all of a huge key on a server, instead of a sample")
	flags.Var(&f.top, "top", "how many elements, patterns and groups to list")
	registerLimits(command, &f.options.Limits)
	f.output.register(command, report.Table, report.JSON, report.HTML, report.Markdown)
	f.output.registerRedact(command)
	f.output.registerFailOn(command, rule.Never, "; a bigkey is "+bigkeySeverity.String())
	f.servers.registerLoad(command)
	flags.BoolVar(&f.servers.replica, "replica", false, "read from a replica, and spare the primary")
	f.servers.register(command)
	f.dumps.register(command)
	return command
}

// mostInspected bounds --top, since each listed element keeps the start of its data.
const mostInspected = 1000

// keySearch is one run of inspect.
type keySearch struct {
	*inspectFlags
	streams *streams
	report  *report.Report
	name    []byte
	// onlyDB is nil to look in every database.
	onlyDB *int
}

func (f *inspectFlags) run(command *cobra.Command, s *streams, source, spelled string) error {
	name, err := keyspace.ParseName(spelled)
	if err != nil {
		return err
	}
	if f.options.Top = int(f.top); f.top > mostInspected {
		return fmt.Errorf("--top is %d at most here: `redisops export` writes every element", mostInspected)
	}
	outputs, err := f.output.open(s, []string{source})
	if err != nil {
		return err
	}
	defer outputs.discard()

	search := &keySearch{inspectFlags: f, streams: s, report: newReport(command, []string{source}), name: name}
	if command.Flags().Changed("db") {
		search.onlyDB = new(int(f.db))
	}
	if isServer(source) {
		err = search.onServer(command.Context(), source)
	} else {
		err = search.inDumps(command.Context(), source)
	}
	if err != nil {
		return err
	}
	var worst rule.Severity
	if search.report.Inspection.Key.Big {
		worst = bigkeySeverity
	}
	return outputs.publish(search.report, worst)
}

func (k *keySearch) notFound() error {
	where := ""
	if k.onlyDB != nil {
		where = fmt.Sprintf(" in database %d", *k.onlyDB)
	}
	return fmt.Errorf("there is no key %s%s: KEY is an exact name, which `redisops keys %s --match GLOB` can find", keyspace.Spell(k.name), where, k.report.Target)
}

// renamed explains a key that is missing because it is being deleted.
func (k *keySearch) renamed(tombstone []byte, server string) error {
	return fmt.Errorf("an unfinished delete has renamed %s to %s: inspect that name, or finish with `redisops delete %s --resume`", keyspace.Spell(k.name), keyspace.Spell(tombstone), server)
}

// notOnServer looks for the tombstones that local journals could have made of the key.
func (k *keySearch) notOnServer(ctx context.Context, deployment *conn.Deployment, options live.ScanOptions) error {
	journalDir, err := lazydelete.DefaultJournalDir()
	if err != nil {
		return k.notFound()
	}
	for _, name := range lazydelete.PossibleTombstones(journalDir, k.name) {
		if located, err := live.LocateKey(ctx, deployment, []byte(name), k.onlyDB, options); err == nil {
			located.Close()
			return k.renamed([]byte(name), k.report.Target)
		}
	}
	return k.notFound()
}

func (k *keySearch) noteOthers(places []string) {
	if len(places) > 0 {
		k.report.Notes = append(k.report.Notes, "There is also a key of this name in "+strings.Join(places, ", ")+".")
	}
}

func otherDatabase(db int) string { return fmt.Sprintf("--db %d", db) }

// namesakes keeps the keys that a walk selects.
type namesakes []keyspace.Key

func (*namesakes) Needs() keyspace.Needs     { return keyspace.Needs{Every: keyspace.FieldsOfRow} }
func (n *namesakes) Observe(k *keyspace.Key) { *n = append(*n, k.Clone()) }

// inDumps reads on to the end, because only the checksum there vouches for the key.
func (k *keySearch) inDumps(ctx context.Context, path string) error {
	dumps, err := k.dumps.find(k.streams, []string{path})
	if err != nil {
		return err
	}
	k.options.Settings = k.dumps.options.Settings
	inspector := inspect.New(k.options)
	extraction := &rdbparse.Extraction{Sink: inspector, WithoutOwners: true, Choose: func(*keyspace.Key) bool { return !inspector.Done() }}
	var tombstone atomic.Pointer[[]byte] // dumps may be read side by side
	pass := extractionPass(extraction, dumps, keyspace.Filter{DB: k.onlyDB, Name: func(name []byte) bool {
		if t, ok := keyspace.ParseTombstone(name); ok && t.State != keyspace.Restoring && bytes.Equal(t.Key, k.name) {
			tombstone.Store(new(bytes.Clone(name)))
		}
		return bytes.Equal(name, k.name)
	}})
	pass.AllowCopies = true // nothing is summed

	var found namesakes
	reading := &scan{ctx: ctx, streams: k.streams, sources: &sources{unit: unitBytes}, pass: pass, report: k.report}
	switch _, err := reading.walk(&found); {
	case err != nil:
		return err
	case len(found) == 0 && !k.report.Complete:
		return cmp.Or(ctx.Err(), fmt.Errorf("the key is not whole in the part that could be read: %s", k.report.Gaps[0]))
	case len(found) == 0 && tombstone.Load() != nil:
		return k.renamed(*tombstone.Load(), "SERVER")
	case len(found) == 0:
		return k.notFound()
	}
	var others []string
	for _, other := range found[1:] {
		if other.Shard == found[0].Shard {
			others = append(others, otherDatabase(other.DB))
		} else {
			others = append(others, other.Shard.Name)
		}
	}
	k.noteOthers(others)
	k.report.Inspection = &report.Inspection{Result: *inspector.Result(&found[0], "")}
	return nil
}

func (k *keySearch) onServer(ctx context.Context, arg string) error {
	deployment, err := k.servers.deployment(ctx, k.streams, arg)
	if err != nil {
		return err
	}
	if named := deployment.Address.DB; named != nil && k.onlyDB != nil && *named != *k.onlyDB {
		return fmt.Errorf("%s names database %d, but --db names %d: keep one", deployment.Address, *named, *k.onlyDB)
	}
	k.onlyDB = cmp.Or(k.onlyDB, deployment.Address.DB)
	options := live.ScanOptions{MaxLoad: k.servers.maxLoad, Replica: k.servers.replica}
	located, err := live.LocateKey(ctx, deployment, k.name, k.onlyDB, options)
	if errors.Is(err, live.ErrNoKey) {
		return k.notOnServer(ctx, deployment, options)
	} else if err != nil {
		return err
	}

	k.options.Settings = located.Settings
	inspector, limit, progress := inspect.New(k.options), inspectSample, new(keyspace.Progress)
	if k.all {
		limit = values.SampleLimit{}
	}
	stopProgress := k.streams.showProgress("Reading", "elements", progress)
	sample, err := located.Read(ctx, limit, inspector, progress)
	stopProgress()
	located.Close()

	shard := located.Key.Shard
	if err != nil {
		shard.Gapf("reading the contents stopped: %v", cmp.Or(context.Cause(ctx), err))
	}
	for _, part := range sample.LeftOut {
		shard.Notef("Not checked: %s.", part)
	}
	k.report.AddSources(&keyspace.Summary{Shards: []*keyspace.Shard{shard}})
	var others []string
	for _, db := range located.OtherDatabases {
		others = append(others, otherDatabase(db))
	}
	k.noteOthers(others)
	k.report.Inspection = &report.Inspection{Result: *inspector.Result(&located.Key, sample.Method)}
	return nil
}
