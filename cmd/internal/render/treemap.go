package render

import (
	"encoding/json"
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// treemapNode is the data of page/treemap.js.
type treemapNode struct {
	// Name is what the prefix adds to its parent's.
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	Keys   int64  `json:"keys"`
	Size   string `json:"size"`
	Detail string `json:"detail"`
	// Type gives the tile its colour: that of the largest pattern inside.
	Type     string         `json:"type,omitempty"`
	Command  string         `json:"command,omitempty"`
	Children []*treemapNode `json:"children,omitempty"`
}

const treemapDepth = 8

// treemap embeds the tree of the largest patterns for the script to draw.
func (p *htmlPage) treemap(m *Memory, r *Report) {
	shown := m.Patterns[:min(len(m.Patterns), p.rows)]
	rows := map[string]*bigkey.PatternRow{}
	for i := range shown {
		rows[shown[i].Pattern] = &shown[i]
	}
	var convert func(prefix *bigkey.Prefix, parent string) *treemapNode
	convert = func(prefix *bigkey.Prefix, parent string) *treemapNode {
		node := newTreemapNode(prefix.Amount, m.Total)
		if node.Name = strings.TrimPrefix(prefix.Prefix, parent); node.Name == "" {
			node.Name = prefix.Prefix
		}
		node.Name = shorten(node.Name, p.chars)
		for _, child := range prefix.Children {
			node.Children = append(node.Children, convert(child, prefix.Prefix))
		}
		if row := rows[prefix.Prefix]; row != nil && node.Children == nil {
			node.describePattern(row, r, p.chars)
		} else if node.Children != nil {
			node.Type = node.Children[0].Type
		}
		return node
	}
	root := convert(&bigkey.Prefix{Prefix: "All keys", Amount: m.Total}, "")
	for _, prefix := range bigkey.PrefixTree(shown, treemapDepth) {
		root.Children = append(root.Children, convert(prefix, ""))
	}
	if hidden := m.Patterns[len(shown):]; len(hidden) > 0 {
		rest := keyspace.NoKeys()
		for _, row := range hidden {
			rest = rest.Plus(row.Amount)
		}
		root.Children = append(root.Children, convert(&bigkey.Prefix{Prefix: wording.Plural(int64(len(hidden)), "more pattern"),
			Amount: rest}, ""))
	}
	// Marshal escapes "<", so no name can end the element. It cannot fail on these types.
	data, _ := json.Marshal(root)
	p.add(`<div class="treemap" role="group" aria-label="Treemap: Enter zooms in, Escape zooms out" hidden></div>`)
	p.add(`<script type="application/json" id="treemap-data">%s</script>`, markup(data))
}

func newTreemapNode(a, total keyspace.Amount) *treemapNode {
	node := &treemapNode{Keys: a.Keys, Size: sizeText(a), Detail: wording.Plural(a.Keys, "key")}
	if share := a.ShareOf(total); share != nil {
		node.Bytes, node.Detail = *a.Bytes, sizeText(a)+" · "+wording.Percent(*share)+" of memory · "+node.Detail
	}
	return node
}

func (n *treemapNode) describePattern(row *bigkey.PatternRow, r *Report, chars int) {
	if types := typeNames(row.Types); len(types) > 0 {
		n.Type, n.Detail = wording.Printable(types[0]), n.Detail+" · "+wording.Printable(strings.Join(types, ", "))
	}
	if row.NoTTLShare != nil {
		n.Detail += " · " + wording.Percent(*row.NoTTLShare) + " without a TTL"
	}
	if line := r.PatternCommand("bigkeys", row.Pattern); !row.Other && !r.Redacted && len(line) <= 2*chars {
		n.Command = wording.Printable(line)
	}
}
