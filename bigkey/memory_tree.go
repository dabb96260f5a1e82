package bigkey

import (
	"cmp"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// PrefixTree sums patterns by their prefixes, as du sums files by directory, down to
// the given depth. A prefix with only one way to go on is skipped.
func PrefixTree(rows []PatternRow, depth int) []*Prefix {
	paths := make([]prefixPath, len(rows))
	for i, row := range rows {
		paths[i] = prefixPath{[]string{row.Pattern}, row.Amount}
		if p, err := pattern.Parse(row.Pattern); err == nil {
			paths[i].prefixes = p.Prefixes()
		}
	}
	return treeLevel(paths, 0, depth)
}

// prefixPath is a row's prefixes, from the shortest to the whole pattern.
type prefixPath struct {
	prefixes []string
	amount   keyspace.Amount
}

func (p prefixPath) at(level int) string { return p.prefixes[min(level, len(p.prefixes)-1)] }

func treeLevel(paths []prefixPath, level, depth int) []*Prefix {
	groups := map[string][]prefixPath{}
	for _, path := range paths {
		groups[path.at(level)] = append(groups[path.at(level)], path)
	}
	nodes := make([]*Prefix, 0, len(groups))
	for _, group := range groups {
		shared := level
		for shared+1 < len(group[0].prefixes) && !slices.ContainsFunc(group, func(p prefixPath) bool { return p.at(shared+1) != group[0].at(shared+1) }) {
			shared++
		}
		node := &Prefix{Prefix: group[0].at(shared), Amount: keyspace.NoKeys()}
		for _, path := range group {
			node.Amount = node.Plus(path.amount)
		}
		if len(group) > 1 && depth > 1 {
			node.Children = treeLevel(group, shared+1, depth-1)
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b *Prefix) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), strings.Compare(a.Prefix, b.Prefix))
	})
	return nodes
}
