package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/conn"
)

// servers is what a deployment's primaries say about themselves.
type servers struct {
	// name is the address as given, less its database.
	name            string
	runIDs, lineage []string
	// databases are those that hold keys. They and replicas hold only if told is set.
	databases []int
	replicas  int64
	told      bool
	cluster   bool
}

// surveyServers refuses a replica. It passes over a shard that is out of reach,
// which the scan then reports.
func surveyServers(ctx context.Context, deployment *conn.Deployment) (*servers, error) {
	address := deployment.Address
	address.DB = nil
	s := &servers{name: address.String(), told: true}
	var failures []error
	shards := deployment.Shards()
	for _, node := range shards {
		if err := s.ask(ctx, deployment, node); errors.Is(err, errReplica) {
			return nil, fmt.Errorf("%s %w", node.Addr, err)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", node.Addr, err))
		}
	}
	if len(failures) == len(shards) {
		return nil, errors.Join(append(failures, errors.New("no primary can be reached"))...)
	}
	slices.Sort(s.databases)
	s.databases = slices.Compact(s.databases)
	return s, ctx.Err()
}

func (s *servers) ask(ctx context.Context, deployment *conn.Deployment, node *conn.Node) error {
	connection, err := deployment.Dial(ctx, node)
	if err != nil {
		return err
	}
	defer connection.Close()
	if connection.Server.Role == conn.RoleReplica {
		return errReplica
	}
	lineage, err := lineageOf(ctx, connection)
	if err != nil {
		return err
	}
	replication, err := readInfo(ctx, connection, "replication")
	if err != nil {
		return err
	}
	keyspace, err := readInfo(ctx, connection, "keyspace")
	if connection.Server.RunID != "" {
		s.runIDs = append(s.runIDs, connection.Server.RunID)
	}
	s.lineage = append(s.lineage, lineage...)
	s.replicas += int64(len(replication.Replicas()))
	s.told = s.told && keyspace != nil && replication != nil
	s.cluster = connection.Server.Mode == conn.ModeCluster
	for _, database := range keyspace.Databases() {
		s.databases = append(s.databases, database.Index)
	}
	return err
}

// onlyDatabase is the one to act on when the user names none.
func (s *servers) onlyDatabase() (int, error) {
	switch {
	case len(s.databases) > 1:
		return 0, fmt.Errorf("databases %s all hold keys, and delete acts on one: name it with --db", listOf(s.databases))
	case len(s.databases) == 1:
		return s.databases[0], nil
	case !s.told && !s.cluster:
		return 0, errors.New("the server refuses INFO, so it is not known which databases hold keys: name one with --db")
	}
	return 0, nil
}

func listOf(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ", ")
}

// namedDatabase joins the two ways of naming a database. It is nil if neither does.
func namedDatabase(deployment *conn.Deployment, flag *int) (*int, error) {
	inURL := deployment.Address.DB
	if inURL != nil && flag != nil && *inURL != *flag {
		return nil, fmt.Errorf("the URL names database %d and --db names %d: drop one of them", *inURL, *flag)
	}
	return cmp.Or(flag, inURL), nil
}
