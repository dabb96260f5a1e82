package cmd

import (
	"context"
	"errors"
	"fmt"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

const sourcesHelp = `A SOURCE is a dump (plain, gzip or zstd), a directory of dumps, - for standard
input, or a server: host:port, redis://, rediss://, valkey://, valkeys://,
unix:// or sentinel://host:port,host:port/master-name. A cluster is found from
any one node. Several sources are summed as the shards of one deployment.`

var wantSources = wantArgs(1, -1, "a source: a dump file, a directory of dumps, - or a server such as localhost:6379")

// addScan adds the flags of every verb that reads all the keys of its sources.
func (v *verb) addScan() {
	q := &v.request
	v.addSelection()
	v.flags.DurationVar(&q.TimeLimit, "time-limit", 0, "stop after this long, such as 90s or 10m, with a partial result")
	v.flags.BoolVar(&q.AllowCopies, "allow-copies", false, "add up sources even if they look like copies of each other")
	v.addMaxLoad()
	v.addAllowEvictions()
	v.flags.BoolVar(&q.Servers.Replica, "replica", false, "read from replicas instead of primaries")
	v.flags.Var((*countValue)(&q.Servers.Sample), "sample", "read only about N keys of a server, and estimate the totals")
	v.addSnapshot()
	v.addConnection()
	v.addDumps()
}

// addSelection adds the flags that select keys, in the same way on every verb.
func (v *verb) addSelection() {
	flags, selection := v.flags, &v.request.Selection
	flags.StringVar(&selection.Match, "match", "", "only keys whose name matches this `glob`, such as 'shop:cart:*'")
	flags.StringVar(&selection.Pattern, "pattern", "", "only keys of this `pattern` from redisops memory, such as 'shop:cart:{int}'")
	flags.StringArrayVar(&selection.Declared, "declare", nil,
		"add a `pattern` of your own, such as 'cache:{any}:{rest}'; can be repeated")
	types := flags.StringSlice("type", nil, "only keys of these `types`: string, list, set, zset, hash, stream, array, module")
	flags.Var(databaseValue{&selection.DB}, "db", "only this database")
	flags.Var((*sizeValue)(&selection.MinBytes), "min-size", "only keys that take at least this much memory, such as 100kb")
	withTTL := flags.Bool("with-ttl", false, "only keys that have a TTL")
	withoutTTL := flags.Bool("without-ttl", false, "only keys that have no TTL")
	flags.Var((*durationValue)(&selection.Idle), "idle", "only keys not read or written for this long, such as 12h or 30d")
	v.refuseBoth("with-ttl", "without-ttl")
	v.completeWith(func(_ context.Context, q *run.Request) error {
		if *withTTL || *withoutTTL {
			q.Selection.Expires = withTTL
		}
		for _, name := range *types {
			t, err := keyspace.ParseType(name)
			if err != nil {
				return fmt.Errorf("--type: %w", err)
			}
			q.Selection.Types = append(q.Selection.Types, t)
		}
		return nil
	})
}

// overPolicy lets a flag that was given win over the policy's setting. The pointer
// leads into the verb's request, which has its policy by then.
func overPolicy[T any](v *verb, flag string, setting, given *T) {
	v.completeWith(func(context.Context, *run.Request) error {
		if v.flags.Changed(flag) {
			*setting = *given
		}
		return nil
	})
}

// addLimits adds the flags that say what a bigkey is.
func (v *verb) addLimits() {
	given, limits := keyspace.DefaultLimits(), &v.request.Policy.Design.Limits
	v.flags.Var((*sizeValue)(&given.StringBytes), "string-limit", "a string longer than this is a bigkey")
	v.flags.Var((*countValue)(&given.Elements), "element-limit", "a collection with more elements than this is a bigkey")
	v.flags.Var((*sizeValue)(&given.CollectionBytes), "collection-limit", "a collection that takes more memory than this is a bigkey")
	overPolicy(v, "string-limit", &limits.StringBytes, &given.StringBytes)
	overPolicy(v, "element-limit", &limits.Elements, &given.Elements)
	overPolicy(v, "collection-limit", &limits.CollectionBytes, &given.CollectionBytes)
}

// addThreshold adds --fail-on; what says which of the verb's results count.
func (v *verb) addThreshold(usual rule.Severity, what string) {
	v.request.Gate.FailOn = usual
	v.flags.Var((*severityValue)(&v.request.Gate.FailOn), "fail-on",
		"exit 1 on a finding of this severity or worse: critical, high, medium, low, info or never"+what)
}

// addFailOn is addThreshold for a verb that reads keys.
func (v *verb) addFailOn(usual rule.Severity, what string) {
	v.addThreshold(usual, what)
	v.flags.BoolVar(&v.request.Gate.AllowEmpty, "allow-empty", false, "with --fail-on: do not exit 3 when no key was read")
}

// addSizeGate adds the gate of a verb that fails only on request, and only on the size of keys.
func (v *verb) addSizeGate() { v.addFailOn(rule.Never, "; a bigkey is high") }

// addRulesGate adds the gate, and the formats, of a verb whose result is findings.
func (v *verb) addRulesGate() {
	v.addOutput(documentFormats(render.Prometheus, render.JUnit, render.SARIF)...)
	v.addRedact()
	v.addFailOn(rule.High, "")
	v.addBaseline()
}

// addBaseline adds the flags by which a gate accepts known findings, and rules that could not be checked.
func (v *verb) addBaseline() {
	v.flags.StringVar(&v.request.Gate.Baseline, "baseline", "", "fail only on findings that are new since this saved JSON `report`")
	allowSkipped := v.flags.Bool("allow-skipped", false, "do not exit 3 when the server refuses a command that rules need, or with --sample")
	overPolicy(v, "allow-skipped", &v.request.Policy.AllowSkipped, allowSkipped)
}

// addListSkipped adds --all to a verb that shows all its findings anyway.
func (v *verb) addListSkipped() *bool {
	return v.flags.Bool("all", false, "also list the rules that were not checked, and why")
}

// addRedact adds --redact to a verb that prints key names.
func (v *verb) addRedact() {
	v.flags.BoolVar(&v.request.Redact, "redact", false,
		"hide key names and private words, for a report that you share")
}

// addView adds the flags that say how much of a list of patterns people are shown.
func (v *verb) addView(allUsage string) *render.View {
	view, top := new(render.View), countValue(render.UsualPatterns)
	v.flags.Var(&top, "top", "how many rows the table shows; JSON and CSV hold all")
	v.flags.BoolVar(&view.All, "all", false, allUsage)
	v.refuseBoth("top", "all")
	v.completeWith(func(context.Context, *run.Request) error {
		if top == 0 {
			return errors.New("--top 0 would show nothing: use 1 or more, or --all")
		}
		view.Top = int(top)
		return nil
	})
	return view
}
