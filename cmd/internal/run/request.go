// Package run carries out the verbs: each is one function from a [Request] to a report.
//
// Start at [Bigkeys], the shortest. Every verb fills the report of a job (job.go),
// and every job ends in the one gate (gate.go), which gives the verdict. Runs share
// nothing, so any number may go on side by side.
package run

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"time"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/rdbparse"
)

// Request is what all verbs are asked; each takes its own options beside it.
// Begin with [NewRequest].
type Request struct {
	// Sources are dumps, directories of dumps, servers, or - for Stdin.
	Sources   []string
	Selection keyspace.Selection
	Policy    policy.Policy
	Gate      Gate
	Servers   Servers
	Dumps     rdbparse.Options
	// TimeLimit stops the reading, with a partial result; 0 is none.
	TimeLimit time.Duration
	// AllowCopies sums sources even if they look like copies of one data set.
	AllowCopies bool
	Redact      bool
	// Name is what the report calls the deployment, in place of its sources.
	Name  string
	Typed Typed

	// Stdin is nil if it is a terminal, or not for this run to read.
	Stdin io.Reader
	// Progress shows how far some work is, until stop is called.
	Progress func(label, unit string, progress *keyspace.Progress) (stop func())
	// Notify passes on a remark that should not wait for the report.
	Notify func(remark string)
	// Reading is told of a file that an input names. Its error ends the run.
	Reading func(path string) error
}

// UnitBytes is the unit of progress in files. Any other is a plural noun.
const UnitBytes = "bytes"

// Servers says how servers are reached and read.
type Servers struct {
	conn.Options
	// MaxLoad is the most of each server's main thread to take, in percent.
	MaxLoad int
	// Replica reads from replicas, and spares the primaries.
	Replica bool
	// Sample reads only about this many keys; 0 reads all.
	Sample int64
	// Snapshot reads each shard as a dump over replication.
	Snapshot bool
	// RAM is the memory that each node may use, for the snapshot's fork; 0 if not known.
	RAM int64
}

// Typed holds flags as they would be typed, for the commands that a report suggests.
type Typed struct {
	// Access reaches the servers, as --tls does. It holds neither --user nor a password.
	Access []string
	// Audit makes `audit` judge as this run does.
	Audit []string
	// Policy names the policy, if it was not found by itself.
	Policy []string
	// Sizes says which server a dump's keys are sized for.
	Sizes []string
}

// NewRequest returns a silent request with the usual settings, which fails on nothing.
func NewRequest(sources ...string) Request {
	return Request{
		Sources: sources, Policy: policy.Default(), Gate: Gate{FailOn: rule.Never},
		Servers:  Servers{Options: conn.Options{Timeout: conn.DefaultTimeout}, MaxLoad: conn.DefaultMaxLoad},
		Progress: NoProgress, Notify: func(string) {}, Reading: func(string) error { return nil },
	}
}

// NoProgress is a [Request.Progress] that shows nothing.
func NoProgress(string, string, *keyspace.Progress) (stop func()) { return func() {} }

func (q *Request) limits() keyspace.Limits { return q.Policy.Design.Limits }

// peek returns the start of an input, which may be nil, without taking it.
func peek(in *io.Reader, bytes int) []byte {
	if *in == nil {
		return nil
	}
	buffered := bufio.NewReader(*in)
	*in = buffered
	start, _ := buffered.Peek(bytes) // whoever reads on meets any error again
	return start
}

// newReport starts the report of a verb.
func (q *Request) newReport(verb string) *render.Report {
	r := render.New(verb, Version())
	r.Name, r.Policy, r.FailOn = q.Name, q.Policy.Path, q.Gate.FailOn
	r.Declarations = slices.Concat(q.Selection.DeclareFlags(), q.Typed.Policy)
	r.Target, r.ReadFlags, r.NamesID = q.targetOf(q.Sources), q.readFlags(), q.Selection.NamesID()
	return r
}

const allowCopies = "--allow-copies"

// readFlags make another verb read as gently, and measure in the same way, as this run does.
func (q *Request) readFlags() []string {
	flags := slices.Concat(q.limits().Flags(), q.Typed.Sizes)
	if q.Servers.MaxLoad != conn.DefaultMaxLoad {
		flags = append(flags, "--max-load "+strconv.Itoa(q.Servers.MaxLoad))
	}
	if q.Servers.Replica {
		flags = append(flags, "--replica")
	}
	if q.AllowCopies {
		flags = append(flags, allowCopies)
	}
	return flags
}

// targetOf names some of the sources for a suggested command.
func (q *Request) targetOf(sources []string) (target render.Target) {
	for _, source := range sources {
		target.Sources = append(target.Sources, HidePasswords(source, q.Sources))
	}
	if i := slices.IndexFunc(sources, IsServer); i >= 0 {
		// A URL's user went with its password, and wins over --user.
		address, _ := conn.ParseAddress(sources[i]) // connecting meets any error again
		if user := cmp.Or(address.User(), q.Servers.Credentials.User); user != "" {
			target.Access = []string{"--user " + keyspace.ShellWord(user)}
		}
		target.Access = append(target.Access, q.Typed.Access...)
	}
	return target
}
