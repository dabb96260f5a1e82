package live

import (
	"context"
	"errors"
	"slices"

	"redisops/internal/keyspace"
)

// Remeasure asks for one more field, FieldStream or FieldFrequency, of those keys
// that a scan of this deployment found, at the pace of a scan. It returns keys
// without the ones that are gone. A key whose node fails or refuses stays as it was.
func (d *Deployment) Remeasure(ctx context.Context, keys []keyspace.Key, field keyspace.Fields, maxLoad int) []keyspace.Key {
	var nodes []*Node
	places := map[string]map[int][]int{} // by node and database
	for i, k := range keys {
		if places[k.Shard.Name] == nil {
			places[k.Shard.Name] = map[int][]int{}
			if node := d.nodeAt(k.Shard.Name); node != nil {
				nodes = append(nodes, node)
			}
		}
		places[k.Shard.Name][k.DB] = append(places[k.Shard.Name][k.DB], i)
	}
	d.visit(ctx, nodes, func(n int, conn *Conn) error {
		err, pacer := conn.Prepare(ctx), NewPacer(maxLoad)
		for db, indexes := range places[nodes[n].Addr] {
			if err == nil {
				err = remeasure(ctx, conn, pacer, db, keys, indexes, field)
			}
		}
		return err
	})
	return slices.DeleteFunc(keys, func(k keyspace.Key) bool { return k.Shard == nil })
}

// remeasure clears the keys that are gone or have changed their type.
func remeasure(ctx context.Context, conn *Conn, pacer *Pacer, db int, keys []keyspace.Key, indexes []int, field keyspace.Fields) error {
	if err := conn.Select(ctx, db); err != nil {
		return err
	}
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = string(keys[index].Name)
	}
	measured, failures, err := Measure(ctx, conn, pacer, names, field)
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
