package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/snapshot"
	"redisops/rdbparse"
)

// mostDumpsAtOnce keeps memory flat on a machine with many processors.
const mostDumpsAtOnce = 4

// IsServer reports whether an argument names a server. An existing file wins,
// since backups have names like dump-10:30.
func IsServer(arg string) bool {
	if _, err := os.Stat(arg); err == nil {
		return false
	}
	return conn.IsAddress(arg)
}

// partServers parts the servers among sources from the files.
func partServers(sources []string) (servers, paths []string) {
	for _, source := range sources {
		if IsServer(source) {
			servers = append(servers, source)
		} else {
			paths = append(paths, source)
		}
	}
	return servers, paths
}

// open turns sources into the shards of the pass. A database in a URL narrows the filter.
func (j *job) open(sources []string) error {
	servers, paths := partServers(sources)
	if len(paths) > 0 {
		if j.Servers.Sample > 0 && len(servers) > 0 {
			return errors.New("--sample is for servers, and dumps are always read whole: give only servers, or only dumps")
		} else if j.Servers.Sample > 0 {
			j.Notify("--sample is for servers: a dump is read whole.")
		}
		dumps, err := j.findDumps(paths)
		if err != nil {
			return suggestPort(err, paths[0])
		}
		for _, dump := range dumps {
			j.pass.Sources = append(j.pass.Sources, dump)
		}
		j.pass.Parallel = min(runtime.GOMAXPROCS(0), mostDumpsAtOnce)
	}
	return j.openServers(servers, len(sources) == 1, nil)
}

// A shardOpener returns the sources of a deployment's shards.
type shardOpener func(context.Context, *conn.Deployment) ([]keyspace.Source, error)

// openServers adds the shards of servers to the pass. Only snapshots feed an extraction.
func (j *job) openServers(servers []string, alone bool, extraction *rdbparse.Extraction) error {
	options := j.scanOptions()
	var shardsOf shardOpener = func(ctx context.Context, d *conn.Deployment) ([]keyspace.Source, error) {
		return live.Sources(ctx, d, options), nil
	}
	if j.Servers.Snapshot && len(servers) > 0 {
		j.unit = UnitBytes
		shardsOf = snapshot.NewTaker(snapshot.Options{
			OnlyReplicas: j.Servers.Replica, RAM: j.Servers.RAM, ByIdleTime: j.pass.Filter.Idle > 0,
			Dumps: j.Dumps, Extraction: extraction, Notify: j.Notify,
		}).Plan
	}
	j.serverOf = map[int]string{}
	for _, server := range servers {
		first := len(j.pass.Sources)
		if err := j.openServer(server, shardsOf, alone); err != nil {
			return err
		}
		for i := first; i < len(j.pass.Sources); i++ {
			j.serverOf[i] = server
		}
	}
	return nil
}

func (j *job) scanOptions() live.ScanOptions {
	options := live.ScanOptions{MaxLoad: j.Servers.MaxLoad, Replica: j.Servers.Replica}
	if j.Servers.Sample > 0 {
		options.Sample = live.NewKeySample(j.Servers.Sample)
	}
	return options
}

func (j *job) openServer(server string, shardsOf shardOpener, alone bool) error {
	address, err := conn.ParseAddress(server)
	if err != nil {
		return err
	}
	db, err := address.Database(j.pass.Filter.DB)
	if err != nil {
		return err
	}
	if alone {
		j.pass.Filter.DB = db
	} else if j.Servers.Snapshot && db != nil && j.pass.Filter.DB == nil {
		return fmt.Errorf("%s names a database, but with --snapshot that must be a flag: use --db %d", address, *db)
	}
	j.pass.Parallel = 0
	deployment, err := j.connect(server)
	if err != nil && alone {
		return err
	}
	if err != nil { // one dead shard of several leaves a partial result
		j.pass.Sources = append(j.pass.Sources, live.Unreadable(address.String(), err))
		return nil
	}
	if err := deployment.CheckDatabase(j.ctx, db); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	shards, err := shardsOf(j.ctx, deployment)
	j.pass.Sources = append(j.pass.Sources, shards...)
	return err
}

// connect finds the nodes behind a server.
func (j *job) connect(server string) (*conn.Deployment, error) {
	// A key or a file in the server's place must not be dialled as a host on the usual port.
	if !conn.IsAddress(server) {
		return nil, errors.New("the first argument must be a server: host:port, such as localhost:6379, or a URL")
	}
	address, err := conn.ParseAddress(server)
	if err != nil {
		return nil, err
	}
	deployment, err := conn.Discover(j.ctx, address, j.Servers.Options)
	if err != nil && j.ctx.Err() != nil {
		return nil, fmt.Errorf("%s had not answered yet: %w", address, context.Cause(j.ctx))
	}
	return deployment, err
}

func (j *job) findDumps(paths []string) ([]*rdbparse.Dump, error) {
	if slices.Contains(paths, rdbparse.StandardInput) && j.Stdin == nil {
		return nil, errors.New("- reads a dump from a pipe, but standard input is a terminal: name a dump file, or a server with --snapshot")
	}
	options := j.Dumps
	options.Stdin, j.unit = j.Stdin, UnitBytes
	return rdbparse.Open(paths, options)
}

// openForValues makes the pass read dumps and snapshots one after another, since they share the extraction's sink.
func (j *job) openForValues(extraction *rdbparse.Extraction) error {
	servers, paths := partServers(j.Sources)
	dumps, err := j.findDumps(paths)
	if err != nil {
		return err
	}
	for _, dump := range dumps {
		j.pass.Sources = append(j.pass.Sources, extraction.Source(dump))
	}
	err = j.openServers(servers, len(j.Sources) == 1, extraction)
	j.pass.Parallel = 1
	return err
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
