package primaries

import (
	"context"
	"strings"

	"redisops/internal/conn"
)

const clientNamePrefix = "redisops-"

// ClientName is the name of a run's connections, by which [LiveRuns] finds it.
func ClientName(run string) string { return clientNamePrefix + run }

// LiveRuns lists the runs that have a connection to any primary, from whichever
// machine. It reports false if a primary refuses to list its clients.
func LiveRuns(ctx context.Context, deployment *conn.Deployment) (runs map[string]bool, told bool) {
	runs, told = map[string]bool{}, true
	for _, node := range deployment.Shards() {
		connection, err := deployment.Dial(ctx, node)
		if err != nil {
			continue
		}
		clients, err := connection.Do(ctx, "CLIENT", "LIST", "TYPE", "normal").Text()
		connection.Close()
		told = told && err == nil
		for field := range strings.FieldsSeq(clients) {
			if run, ok := strings.CutPrefix(field, "name="+clientNamePrefix); ok {
				runs[run] = true
			}
		}
	}
	return runs, told
}
