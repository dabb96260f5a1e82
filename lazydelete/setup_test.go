package lazydelete_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"redisops/internal/conn"
	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

// operator runs deletions against one address, from a machine with its own journals.
type operator struct {
	t       *testing.T
	ctx     context.Context
	address string
	options Options
}

func newOperator(t *testing.T, address string) *operator {
	return &operator{t: t, ctx: t.Context(), address: address, options: Options{LinkOptions: conn.LinkOptions{MaxLoad: 100, RetryFor: conn.DefaultRetryFor}, JournalDir: t.TempDir()}}
}

func (o *operator) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *operator) connect() (*conn.Deployment, *Options) {
	o.t.Helper()
	address, err := conn.ParseAddress(o.address)
	o.must(err)
	deployment, err := conn.Discover(o.t.Context(), address, conn.Options{Footprint: new(conn.Footprint)})
	o.must(err)
	options := o.options
	options.Progress = new(keyspace.Progress)
	return deployment, &options
}

// named is a request under which a collection of over 50 elements is large.
func named(names ...string) Request {
	request := matching("*")
	request.Filter.Match, request.Names = nil, func(take func(keylist.Row) error) (err error) {
		for i := 0; i < len(names) && err == nil; i++ {
			err = take(keylist.Row{Name: []byte(names[i])})
		}
		return err
	}
	return request
}

func matching(glob string) Request {
	limits := keyspace.DefaultLimits()
	limits.Elements = 50
	return Request{Filter: keyspace.Filter{Match: keyspace.NewGlob(glob)}, Method: Auto, Limits: limits, Top: 10}
}

func (o *operator) withBackup(request Request) Request {
	request.Backup = filepath.Join(o.t.TempDir(), "backup.resp")
	return request
}

func (o *operator) plan(request Request) *Plan {
	o.t.Helper()
	plan, err := o.tryPlan(request)
	o.must(err)
	return plan
}

func (o *operator) try(plan *Plan) (*Receipt, error) {
	defer plan.Close()
	return plan.Execute(o.ctx)
}

func (o *operator) execute(plan *Plan) *Receipt {
	o.t.Helper()
	receipt, err := o.try(plan)
	o.must(err)
	return receipt
}

func (o *operator) delete(request Request) *Receipt {
	o.t.Helper()
	return o.execute(o.plan(request))
}

// interrupt carries out a plan until the proxy sees text for the nth time.
func (o *operator) interrupt(plan *Plan, proxy *redistest.Proxy, text string, nth int) {
	o.t.Helper()
	ctx, cancel := context.WithCancel(o.t.Context())
	defer cancel()
	proxy.On(text, nth, func() redistest.Fault { cancel(); return redistest.Pass })
	defer plan.Close()
	if receipt, err := plan.Execute(ctx); err == nil || receipt.ResumeFlags == "" || receipt.Remaining == 0 {
		o.t.Fatalf("not interrupted: %+v, %v", receipt, err)
	}
}

// cutOff carries out a plan until the proxy sees text, and then loses the server, as if the operator's machine had died.
func (o *operator) cutOff(request Request, server *redistest.Server, proxy *redistest.Proxy, text string) {
	o.t.Helper()
	impatient := *o
	impatient.options.RetryFor = 0
	plan := impatient.plan(request)
	nowhere := fmt.Sprint("127.0.0.1:", redistest.FreePort(o.t))
	proxy.On(text, 1, func() redistest.Fault { proxy.SetTarget(nowhere); return redistest.DropRequest })
	if receipt, err := o.try(plan); !errors.Is(err, conn.ErrUnavailable) || receipt.ResumeFlags == "" {
		o.t.Fatalf("not cut off: %+v, %v", receipt, err)
	}
	proxy.SetTarget(server.Addr)
	awaitAlone(o.t, server)
}

func (o *operator) tryPlan(request Request) (*Plan, error) {
	deployment, options := o.connect()
	plan, err := NewPlan(o.t.Context(), deployment, request, options)
	if err == nil {
		o.t.Cleanup(plan.Close)
	}
	return plan, err
}

func (o *operator) resume(request ResumeRequest) *Plan {
	o.t.Helper()
	deployment, options := o.connect()
	request.Limits, request.Verb = matching("").Limits, cmp.Or(request.Verb, "delete")
	plan, err := Resume(o.t.Context(), deployment, request, options)
	o.must(err)
	o.t.Cleanup(plan.Close)
	return plan
}

func (o *operator) tryRestore(request restore.Request) (*restore.Receipt, error) {
	deployment, options := o.connect()
	plan, err := restore.NewPlan(o.ctx, deployment, request, options)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	return plan.Execute(o.ctx)
}

func (o *operator) restore(request restore.Request) *restore.Receipt {
	o.t.Helper()
	done, err := o.tryRestore(request)
	o.must(err)
	return done
}

func (o *operator) journals() []os.DirEntry {
	entries, err := os.ReadDir(o.options.JournalDir)
	o.must(err)
	return entries
}

// fill makes a collection of each type, named prefix + type, with n elements.
func fill(server *redistest.Server, prefix string, n int) {
	for _, kind := range []string{"hash", "set", "zset", "list", "stream"} {
		fillKey(server, prefix+kind, kind, n)
	}
}

func fillKey(server *redistest.Server, name, kind string, n int) {
	server.Do("EVAL", `for i = 1, tonumber(ARGV[2]) do
  local m = 'm' .. i
  if ARGV[1] == 'hash' then redis.call('HSET', KEYS[1], m, i)
  elseif ARGV[1] == 'set' then redis.call('SADD', KEYS[1], m)
  elseif ARGV[1] == 'zset' then redis.call('ZADD', KEYS[1], i / 7, m)
  elseif ARGV[1] == 'list' then redis.call('RPUSH', KEYS[1], m)
  else redis.call('XADD', KEYS[1], i .. '-1', 'f', m) end
end`, 1, name, kind, n)
	if kind == "stream" {
		server.Do("XGROUP", "CREATE", name, "a-idle", "$")
		server.Do("XGROUP", "CREATE", name, "b-busy", "0")
		server.Do("XREADGROUP", "GROUP", "b-busy", "worker", "STREAMS", name, ">")
	}
}

// digests describes every key on the servers by its value and by whether it expires.
func digests(servers ...*redistest.Server) map[string]string {
	all := map[string]string{}
	for _, server := range servers {
		names, _ := server.Do("KEYS", "*").StringSlice()
		for some := range slices.Chunk(names, 500) {
			args := []any{"DEBUG", "DIGEST-VALUE"}
			for _, name := range some {
				args = append(args, name)
			}
			values, _ := server.Do(args...).StringSlice()
			for i, name := range some {
				all[name] = values[i]
			}
		}
	}
	return all
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func reasons(left []LeftKey) (described []string) {
	for _, key := range left {
		described = append(described, fmt.Sprint(key.Key, " ", key.Reason))
	}
	slices.Sort(described)
	return described
}

// calls is how often the server has run a command since its statistics were reset.
func calls(server *redistest.Server, command string) int {
	count, _, _ := strings.Cut(strings.TrimPrefix(server.InfoField("cmdstat_"+command), "calls="), ",")
	n, _ := strconv.Atoi(count)
	return n
}

// asUser adds a user with all rights but the given ones, and returns its address.
func asUser(server *redistest.Server, rules ...any) string {
	server.Do(append([]any{"ACL", "SETUSER", "limited", "reset", "on", ">secret", "+@all"}, rules...)...)
	return "redis://limited:secret@" + server.Addr + "/0"
}
