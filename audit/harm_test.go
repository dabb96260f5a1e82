package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/audit"
	"redisops/internal/redistest"
)

// proof shows that a rule's finding predicts real harm, and that its fix works.
type proof struct {
	rule     string
	workload audit.Workload
	conf     []string
	// prepare brings the server into the state that the audit meets.
	prepare func(*lab)
	// byHand is the fix's manual step.
	byHand func(*lab)
	// harmed provokes the harm, and reports whether it came.
	harmed func(*lab) bool
}

// run uses two servers, because most harm destroys what the fix should save.
func (p proof) run(t *testing.T, build redistest.Build) {
	start := func() *lab {
		l := newLab(t, build, p.conf...)
		if p.prepare != nil {
			p.prepare(l)
		}
		return l
	}
	if ignored := start(); !p.harmed(ignored) {
		t.Error("the harm did not come")
	}

	mended := start()
	finding := worst(mended.audit(p.workload), p.rule)
	if finding == nil {
		t.Fatal("no finding")
	}
	mended.follow(finding.Commands, p.byHand)
	if after := worst(mended.audit(p.workload), p.rule); after != nil {
		t.Errorf("after %q there is still %+v", finding.Commands, after)
	}
	if p.harmed(mended) {
		t.Errorf("the harm came after %q", finding.Commands)
	}
}

func TestThePrintedFixRemovesHarmAndFinding(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		// Proofs mostly wait for their servers, so more run at once than there are cores.
		var proofs sync.WaitGroup
		for _, p := range slices.Concat(memoryProofs(), persistenceProofs(), accessProofs()) {
			proofs.Go(func() { t.Run(p.rule, func(t *testing.T) { p.run(t, build) }) })
		}
		proofs.Wait()
	})
}

func withOrder(l *lab) { l.Do("SET", "order", 1) }

// withReplicatedOrder writes second, since Redis 6.2 saves a snapshot to feed a replica.
func withReplicatedOrder(l *lab) {
	l.other = l.StartReplica("--appendonly", "yes")
	withOrder(l)
	l.other.AwaitSync(l.Server)
}

// asReplica makes the lab's server the replica of a new one.
func asReplica(l *lab) {
	l.other = l.Build.Start(l.t, "--repl-diskless-sync-delay", "0", "--maxmemory", "64mb")
	l.Do("REPLICAOF", "127.0.0.1", l.other.Port)
	l.AwaitSync(l.other)
}

func memoryProofs() []proof {
	refusesOOM := func(l *lab) bool { return l.refuses("OOM") }
	return []proof{{
		rule: "maxmemory-too-small", conf: []string{"maxmemory 512", "maxmemory-policy allkeys-lru"}, harmed: refusesOOM,
	}, {
		rule: "memory-near-limit", conf: []string{"maxmemory 4mb"},
		prepare: func(l *lab) { l.fill(5000) },
		harmed:  func(l *lab) bool { return !l.fill(4500) },
	}, {
		rule: "noeviction-on-cache", workload: audit.Cache, conf: []string{"maxmemory 4mb"},
		harmed: func(l *lab) bool { return !l.fill(5000, "EX", 3600) },
	}, {
		rule: "volatile-policy-without-ttl", workload: audit.Cache, conf: []string{"maxmemory 4mb", "maxmemory-policy volatile-lru"},
		prepare: func(l *lab) { l.fill(200) },
		harmed:  func(l *lab) bool { return !l.fill(5000) },
	}, {
		rule: "allkeys-policy-on-store", conf: []string{"maxmemory 4mb", "maxmemory-policy allkeys-lru"},
		harmed: func(l *lab) bool {
			l.fill(5000)
			return l.InfoField("evicted_keys") != "0"
		},
	}, {
		rule: "locks-or-queues-evictable", conf: []string{"maxmemory 4mb", "maxmemory-policy volatile-ttl", "maxmemory-samples 64"},
		prepare: func(l *lab) { l.Do("SET", "lock:invoice", "first owner", "NX", "EX", 300) },
		harmed: func(l *lab) bool {
			l.fill(6000, "EX", 3600)
			return !l.has("lock:invoice")
		},
	}, {
		rule: "repl-backlog-crowds-maxmemory", conf: []string{"maxmemory 6mb", "repl-backlog-size 16mb", "save ''"},
		prepare: func(l *lab) { l.other = l.StartReplica() },
		harmed: func(l *lab) bool {
			for range 70 {
				l.fill(100)
				l.other.AwaitSync(l.Server)
			}
			return refusesOOM(l)
		},
	}, {
		rule: "replica-memory-mismatch", conf: []string{"maxmemory 3mb", "maxmemory-policy allkeys-lru"},
		prepare: asReplica,
		harmed: func(l *lab) bool {
			(&lab{Server: l.other, t: l.t}).fill(4000)
			l.AwaitSync(l.other)
			l.Do("REPLICAOF", "NO", "ONE")
			_ = l.try("SET", "probe", 1) // it may be refused while keys are evicted
			return l.InfoField("evicted_keys") != "0"
		},
	}}
}

func persistenceProofs() []proof {
	lostInCrash := func(l *lab) bool {
		l.Restart()
		return !l.has("order")
	}
	lostInRestart := func(l *lab) bool {
		l.restartCleanly()
		return !l.has("order")
	}
	obstacle := func(l *lab) string { return filepath.Join(l.Dir, "dump.rdb") }
	failSnapshot := func(l *lab) {
		if err := os.Mkdir(obstacle(l), 0o700); err != nil {
			l.t.Fatal(err)
		}
		l.Do("BGSAVE")
		redistest.Eventually(l.t, "the snapshot has failed", func() bool { return l.InfoField("rdb_last_bgsave_status") == "err" })
	}
	return []proof{{
		rule: "no-persistence", conf: []string{`save ""`}, prepare: withOrder, harmed: lostInRestart,
	}, {
		rule: "rdb-only-loss-window", conf: []string{"save 3600 1"}, prepare: withOrder, harmed: lostInCrash,
	}, {
		rule: "aof-enable-by-restart", conf: []string{"save 3600 1"}, harmed: lostInRestart,
		prepare: func(l *lab) {
			withOrder(l)
			l.Do("SAVE")
			l.appendLine("appendonly yes")
		},
	}, {
		rule: "config-drift", conf: []string{`save ""`}, harmed: lostInRestart,
		prepare: func(l *lab) {
			withOrder(l)
			l.follow([]string{"CONFIG SET appendonly yes", "# wait until INFO persistence shows aof_rewrite_in_progress:0 aof_rewrite_scheduled:0"}, nil)
		},
	}, {
		rule: "master-without-persistence", conf: []string{`save ""`, "repl-diskless-sync-delay 0"}, prepare: withReplicatedOrder,
		harmed: func(l *lab) bool {
			l.Restart()
			l.Do("SET", "restarted", 1)
			replica := &lab{Server: l.other, t: l.t}
			redistest.Eventually(l.t, "the replica follows the new process", func() bool { return replica.try("GET", "restarted") == nil })
			return !replica.has("order")
		},
	}, {
		rule: "bgsave-failing", conf: []string{"save 3600 1"}, prepare: failSnapshot,
		byHand: func(l *lab) { _ = os.Remove(obstacle(l)) },
		harmed: func(l *lab) bool { return l.refuses("MISCONF") },
	}, {
		rule: "bgsave-error-blocks-writes", workload: audit.Cache, conf: []string{"save 3600 1"},
		harmed: func(l *lab) bool {
			failSnapshot(l)
			return l.refuses("MISCONF")
		},
	}}
}

func accessProofs() []proof {
	servesStrangers := func(l *lab) bool {
		stranger := redis.NewClient(&redis.Options{Addr: l.Addr, Protocol: 2, MaxRetries: -1, DisableIdentity: true})
		defer stranger.Close()
		return stranger.Set(l.t.Context(), "probe", 1, 0).Err() == nil
	}
	return []proof{{
		rule: "no-auth", conf: []string{"bind 127.0.0.1"}, harmed: servesStrangers,
	}, {
		rule: "requirepass-overridden", conf: []string{"requirepass secret", "user default on nopass ~* &* +@all"}, harmed: servesStrangers,
	}, {
		rule: "dangerous-commands-open", conf: []string{"save 3600 1"}, prepare: withOrder,
		harmed: func(l *lab) bool {
			_ = l.try("FLUSHALL")
			return !l.has("order")
		},
	}, {
		rule: "min-replicas-unmet", conf: []string{"min-replicas-to-write 1"},
		harmed: func(l *lab) bool { return l.refuses("NOREPLICAS") },
	}, {
		rule: "replica-writable", conf: []string{"replica-read-only no"}, prepare: asReplica,
		harmed: func(l *lab) bool { return !l.refuses("READONLY") },
	}}
}
