package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/memmodel"
	"redisops/internal/value"
)

// LocatedKey is a key, with a paced connection to the node that holds it.
type LocatedKey struct {
	// Key has the fields of a row that the server tells, and a Shard for the node.
	Key keyspace.Key
	// OtherDatabases also have a key of this name.
	OtherDatabases []int
	// Settings are the server's encoding limits, if it tells them.
	Settings memmodel.Settings

	session *conn.Session
	start   time.Time
}

// LocateKey finds a key on the node that owns its slot: in the database that the
// address or db names, or else in the first that has it. If none has, the error
// is [ErrNoKey]. The caller closes the result.
func LocateKey(ctx context.Context, d *conn.Deployment, name []byte, db *int, options ScanOptions) (*LocatedKey, error) {
	source := &nodeSource{deployment: d, shard: d.ShardFor(keyspace.Slot(name))}
	if source.node = source.shard; source.shard == nil {
		return nil, fmt.Errorf("no node serves the key's slot, %d: see `redis-cli --cluster check`", keyspace.Slot(name))
	}
	var err error
	if options.Replica && source.shard.Role != conn.RoleReplica {
		if source.node, err = d.ChooseReplica(ctx, source.shard); err != nil {
			return nil, err
		}
	}
	l := &LocatedKey{start: time.Now()}
	if l.session, err = conn.OpenSession(ctx, d, source.node, cmp.Or(options.MaxLoad, conn.DefaultMaxLoad)); err != nil {
		return nil, source.explainUnreachable(ctx, err)
	}
	if err := l.describe(ctx, source, string(name), source.onlyDB(db)); err != nil {
		l.session.Conn.Close()
		return nil, explainKeyError(err)
	}
	return l, nil
}

func (l *LocatedKey) describe(ctx context.Context, source *nodeSource, name string, db *int) error {
	state, err := readServerState(ctx, l.session, &keyspace.Needs{})
	if err != nil {
		return err
	}
	connection := l.session.Conn
	shard := &keyspace.Shard{Name: source.Name(), Kind: keyspace.KindServer, Scanned: 1}
	source.describe(shard, connection, state)
	if err := l.search(ctx, connection, name, db); err != nil {
		return err
	}
	l.Key.Shard = shard
	if !l.Key.Known.Has(keyspace.FieldType) {
		return errors.New("this user may not run TYPE: grant +type, or read a dump")
	}
	if !l.Key.Known.Has(keyspace.FieldBytes | keyspace.FieldEncoding | keyspace.FieldExpiry) {
		shard.Notef("What is shown as unknown was not checked: grant +memory|usage +object|encoding +pttl.")
	}

	limits := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "*-max-*")
	if err := connection.Exec(ctx, limits); err != nil {
		return err
	}
	for setting, text := range limits.Val() {
		_ = l.Settings.Set(setting, text) // most are not encoding limits
	}
	return connection.Select(ctx, l.Key.DB)
}

func (l *LocatedKey) search(ctx context.Context, connection *conn.Conn, name string, only *int) error {
	databaseList, err := listDatabases(ctx, connection, only)
	if err != nil {
		return err
	}
	missing, fields := ErrNoKey, keyspace.FieldsOfRow
	if databaseList.othersHidden {
		missing = errOtherDatabasesHidden
	}
	for _, db := range databaseList.databases {
		if err := connection.Select(ctx, db.Index); conn.Refused(err) {
			missing = errOtherDatabasesHidden
			continue
		} else if err != nil {
			return err
		}
		keys, failures, err := Measure(ctx, connection, l.session.Pacer, []string{name}, fields)
		switch {
		case err != nil:
			return err
		case errors.Is(failures[0], ErrNoKey):
		case failures[0] != nil:
			return failures[0]
		case fields == keyspace.FieldsOfRow:
			l.Key, fields = keys[0], keyspace.FieldType
		default:
			l.OtherDatabases = append(l.OtherDatabases, db.Index)
		}
	}
	if fields == keyspace.FieldsOfRow {
		return missing
	}
	return nil
}

var errOtherDatabasesHidden = errors.New("the key is not in database 0, and the others could not be searched: grant +info +select")

// explainKeyError adds the next step to a server's answer about one key.
func explainKeyError(err error) error {
	if _, isPlain := errors.AsType[*conn.NoDatabaseError](err); isPlain || !conn.IsReply(err) {
		return err
	}
	switch code := conn.ErrorCode(err); {
	case conn.KeyDenied(err):
		return errors.New("the key lies outside this user's key patterns: grant a pattern that covers it, or read a dump")
	case conn.Refused(err):
		return fmt.Errorf("the server refuses a command (%w): grant it, or read a dump", err)
	case code == "MOVED":
		return fmt.Errorf("another node owns the key's slot (%w): name that node, or run without --single-node", err)
	case code == "ASK":
		return fmt.Errorf("the key's slot is moving to another node (%w): run again when the resharding has ended", err)
	}
	return err
}

// Read is [values.Reader.ReadSample] on the key. Progress counts elements.
func (l *LocatedKey) Read(ctx context.Context, limit values.SampleLimit, sink value.Sink, progress *keyspace.Progress) (values.Sample, error) {
	reader := &values.Reader{Progress: progress, Room: l.session.Room, Send: func(ctx context.Context, cmds []*redis.Cmd) error {
		batch := make([]redis.Cmder, len(cmds))
		for i, cmd := range cmds {
			batch[i] = cmd
		}
		return l.session.RunOnce(ctx, batch)
	}}
	if limit == (values.SampleLimit{}) {
		progress.Total.Store(l.Key.Length)
	}
	sample, err := reader.ReadSample(ctx, &l.Key, limit, sink)
	return sample, explainKeyError(err)
}

// Close ends the connection, and notes in the key's shard what was taken from the server.
func (l *LocatedKey) Close() { l.Key.Shard.Cost = l.session.Close(l.start) }
