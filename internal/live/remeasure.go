package live

import (
	"context"
	"errors"
	"slices"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// Remeasure asks for one more field, FieldStream or FieldFrequency, of those keys
// that a scan of this deployment found, at the pace of a scan. It returns keys
// without the ones that are gone. A key whose node fails or refuses stays as it was.
func Remeasure(ctx context.Context, d *conn.Deployment, keys []keyspace.Key, field keyspace.Fields, maxLoad int) []keyspace.Key {
	var nodes []*conn.Node
	places := map[string]map[int][]int{} // by node and database
	for i, k := range keys {
		if places[k.Shard.Name] == nil {
			places[k.Shard.Name] = map[int][]int{}
			if node := d.NodeAt(k.Shard.Name); node != nil {
				nodes = append(nodes, node)
			}
		}
		places[k.Shard.Name][k.DB] = append(places[k.Shard.Name][k.DB], i)
	}
	d.Visit(ctx, nodes, func(n int, connection *conn.Conn) error {
		err, pacer := connection.Prepare(ctx), conn.NewPacer(maxLoad)
		for db, indexes := range places[nodes[n].Addr] {
			if err == nil {
				err = remeasure(ctx, connection, pacer, db, keys, indexes, field)
			}
		}
		return err
	})
	return slices.DeleteFunc(keys, func(k keyspace.Key) bool { return k.Shard == nil })
}

// remeasure clears the keys that are gone or have changed their type.
func remeasure(
	ctx context.Context, connection *conn.Conn, pacer *conn.Pacer, db int, keys []keyspace.Key, indexes []int, field keyspace.Fields,
) error {
	if err := connection.Select(ctx, db); err != nil {
		return err
	}
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = string(keys[index].Name)
	}
	measured, failures, err := Measure(ctx, connection, pacer, names, field)
	if err != nil {
		return err
	}
	for i, index := range indexes {
		k, again := &keys[index], &measured[i]
		if errors.Is(failures[i], ErrNoKey) || again.Known.Has(keyspace.FieldType) && again.Type != k.Type {
			*k = keyspace.Key{}
		} else if again.Known.Has(field) {
			k.Stream, k.Frequency, k.Known = again.Stream, again.Frequency, k.Known|field
		}
	}
	return nil
}
