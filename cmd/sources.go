package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
)

const sourcesHelp = `A SOURCE is a dump (plain, gzip or zstd), a directory of dumps, - for standard
input, or a server: host:port, redis://, rediss://, valkey://, valkeys://,
unix:// or sentinel://host:port,host:port/master-name. A cluster is found from
any one node. Several sources are summed as the shards of one deployment.`

var wantSources = wantArgs(1, -1, "a source: a dump file, a directory of dumps, - or a server such as localhost:6379")

// sourceFlags say how dumps are read and servers are reached.
type sourceFlags struct {
	servers connection
	dumps   dumpFlags
}

func (f *sourceFlags) register(command *cobra.Command) {
	f.servers.registerScan(command)
	f.servers.register(command)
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
	var paths, servers []string
	for _, arg := range args {
		if isServer(arg) {
			servers = append(servers, arg)
		} else {
			paths = append(paths, arg)
		}
	}
	opened := &sources{unit: "keys"}
	if len(paths) > 0 {
		if f.servers.sample > 0 && len(servers) > 0 {
			return nil, errors.New("--sample cannot sum servers with dumps, which are always read whole: name only one kind")
		} else if f.servers.sample > 0 {
			s.notef("--sample is for servers: a dump is read whole.")
		}
		var err error
		if opened, err = f.dumps.open(s, paths); err != nil {
			return nil, suggestPort(err, paths[0])
		}
	}
	for _, arg := range servers {
		address, options, err := f.servers.resolve(ctx, s, arg)
		if err != nil {
			return nil, err
		}
		if db := address.DB; db != nil && filter.DB != nil && *db != *filter.DB {
			return nil, fmt.Errorf("%s names database %d, but --db names %d: keep one", address, *db, *filter.DB)
		} else if db != nil && len(args) == 1 {
			filter.DB = db
		}
		deployment, err := discover(ctx, address, options)
		switch {
		case err == nil:
			if err := deployment.CheckDatabase(ctx, cmp.Or(address.DB, filter.DB)); err != nil {
				return nil, fmt.Errorf("%s: %w", address, err)
			}
			opened.shards = append(opened.shards, f.servers.sources(ctx, deployment)...)
		case len(args) == 1:
			return nil, err
		default: // one dead shard of several leaves a partial result
			opened.shards = append(opened.shards, live.Unreadable(address.String(), err))
		}
		opened.parallel = 0
	}
	return opened, nil
}

// suggestPort helps with a host name that was given without its port, and so taken for a file.
func suggestPort(err error, path string) error {
	if _, statErr := os.Stat(path); statErr == nil || path == "-" || strings.Contains(path, ".rdb") || !conn.IsAddress(path+":6379") {
		return err
	}
	if conn.IsAddress("localhost:" + path) {
		return fmt.Errorf("%w; for a server, add its host, as in localhost:%s", err, path)
	}
	return fmt.Errorf("%w; for a server, add its port, as in %s:6379", err, path)
}

func (s *sources) names() []string {
	names := make([]string, len(s.shards))
	for i, shard := range s.shards {
		names[i] = shard.Name()
	}
	return names
}
