package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
)

const sourcesHelp = `A SOURCE is a dump (plain, gzip or zstd), a directory of dumps, - for standard
input, or a server: host:port, redis://, rediss://, valkey://, valkeys://,
unix:// or sentinel://host:port,host:port/master-name. A cluster is found from
any one node. Several sources are summed as the shards of one deployment.`

var wantSources = wantArgs(1, -1, "a source: a dump file, a directory of dumps, - or a server such as localhost:6379")

// sourceFlags say how dumps are read and servers are reached.
type sourceFlags struct {
	dumps dumpFlags
}

func (f *sourceFlags) register(command *cobra.Command) {
	f.dumps.register(command)
}

// sources are the opened shards of one deployment.
type sources struct {
	shards []keyspace.Source
	// parallel bounds how many shards are read at once.
	parallel int
	// unit is what the shards count their progress in.
	unit string
}

// open turns arguments into shards. A database in a URL narrows the filter.
func (f *sourceFlags) open(ctx context.Context, s *streams, args []string, filter *keyspace.Filter) (*sources, error) {
	return f.dumps.open(s, args)
}

func (s *sources) close() {}

func (s *sources) names() []string {
	names := make([]string, len(s.shards))
	for i, shard := range s.shards {
		names[i] = shard.Name()
	}
	return names
}
