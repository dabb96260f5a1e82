package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

func examplePath(workload audit.Workload) string {
	return filepath.Join(redistest.ProjectRoot(), "examples", string(workload)+".conf")
}

// startExample runs an example in a directory of its own, with "x" for every password.
func startExample(t *testing.T, build redistest.Build, workload audit.Workload) *redistest.Server {
	const hashOfX = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
	filledIn := strings.NewReplacer(strings.Repeat("0", 64), hashOfX, "dir /var/lib/redis", "")
	dir := t.TempDir()
	file := writeFile(t, filepath.Join(dir, "redis.conf"), filledIn.Replace(string(must(os.ReadFile(examplePath(workload)))(t))))
	server := must(build.Launch(t, dir, file))(t)
	server.Client = logIn(t, server, "admin", "x")
	return server
}

func logIn(t *testing.T, server *redistest.Server, user, password string) *redis.Client {
	options := *server.Client.Options()
	client := redis.NewClient(&redis.Options{
		Addr: options.Addr, Username: user, Password: password,
		Protocol: 2, MaxRetries: -1, DisableIdentity: true, ReadTimeout: options.ReadTimeout,
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// writeInEveryWay writes keys that begin with prefix: alone, in a transaction and
// from a script. It returns their names.
func writeInEveryWay(t *testing.T, client *redis.Client, prefix string) ([]string, error) {
	ctx, keys := t.Context(), []string{prefix + "plain", prefix + "multi:1", prefix + "multi:2", prefix + "script:1", prefix + "script:2"}
	if err := client.Set(ctx, keys[0], 1, 0).Err(); err != nil {
		return nil, err
	}
	_, err := client.TxPipelined(ctx, func(multi redis.Pipeliner) error {
		multi.Set(ctx, keys[1], 1, 0)
		multi.HSet(ctx, keys[2], "field", 1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return keys, client.Eval(ctx, `redis.call('SET', KEYS[1], 1) return redis.call('RPUSH', KEYS[2], 1)`, keys[3:]).Err()
}

// stopCleanly stops a server as a service manager does.
func stopCleanly(t *testing.T, server *redistest.Server) {
	server.Signal(os.Interrupt)
	select {
	case <-server.Exited():
	case <-time.After(time.Minute):
		t.Fatalf("the server does not stop:\n%s", server.Log())
	}
}

func restartCleanly(t *testing.T, server *redistest.Server) {
	stopCleanly(t, server)
	server.Restart()
}

func TestTheExamplesShowNothingAboveLowAsFilesAndAsServers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		for _, workload := range []audit.Workload{audit.Cache, audit.Store} {
			if workload == audit.Cache && !build.AtLeast(7, 0) {
				continue
			}
			server := edited(t, gather(t, "redis://admin:x@"+startExample(t, build, workload).Addr)[0], "dir /var/lib/redis")
			server.SlowLog = nil
			for _, node := range []*serverinfo.Node{server,
				must(conf.Read(examplePath(workload), conf.Options{Product: server.Product}))(t)} {
				result := judge(audit.Input{Nodes: []*serverinfo.Node{node}, Workload: workload, RAM: 4 << 30})
				if result.Fails(medium) || result.Refused() {
					t.Errorf("%s %s: %+v", workload, node.Origin, result)
				}
			}
		}
	})
}

func TestTheExampleStoreKeepsTransactionsAndScriptsOverARestart(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := startExample(t, build, audit.Store)
		written := must(writeInEveryWay(t, logIn(t, server, "app", "x"), "order:"))(t)
		restartCleanly(t, server)
		replica := server.StartReplica("--masteruser", "replica", "--masterauth", "x")
		slices.Sort(written)
		for _, node := range []*redistest.Server{server, replica} {
			if kept := slices.Sorted(slices.Values(must(node.Do("KEYS", "*").StringSlice())(t))); !slices.Equal(kept, written) {
				t.Errorf("wrote %q, and %q are left", written, kept)
			}
		}
		if logIn(t, server, "", "").Ping(t.Context()).Err() == nil || logIn(t, server, "default", "x").Ping(t.Context()).Err() == nil {
			t.Error("the default user can log in")
		}
	})
}
