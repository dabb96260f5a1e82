package render

import (
	"strings"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// treemapNode is the data of page/treemap.js.
type treemapNode struct {
	Name string `json:"name"`
	// Label is what the name adds to its parent's, if that is shorter.
	Label  string `json:"label,omitempty"`
	Bytes  int64  `json:"bytes"`
	Keys   int64  `json:"keys"`
	Size   string `json:"size"`
	Detail string `json:"detail"`
	// Type gives the tile its colour: that of the largest pattern inside.
	Type string `json:"type,omitempty"`
	// Offers is the number of a pattern's commands in the page's [offerData].
	Offers   int            `json:"offers,omitempty"`
	Children []*treemapNode `json:"children,omitempty"`
}

const treemapDepth = 8

// treemap embeds the tree of the largest patterns for the script to draw.
func (p *htmlPage) treemap(m *Memory) {
	shown := m.Patterns[:min(len(m.Patterns), p.rows)]
	rows := map[string]*bigkey.PatternRow{}
	for i := range shown {
		rows[shown[i].Pattern] = &shown[i]
	}
	var convert func(prefix *bigkey.Prefix, parent string) *treemapNode
	convert = func(prefix *bigkey.Prefix, parent string) *treemapNode {
		node := newTreemapNode(prefix.Amount, m.Total)
		node.Name = shorten(prefix.Prefix, longestName)
		if rest, continues := strings.CutPrefix(prefix.Prefix, parent); continues && parent != "" {
			node.Label = shorten(rest, longestName)
		}
		for _, child := range prefix.Children {
			node.Children = append(node.Children, convert(child, prefix.Prefix))
		}
		if row := rows[prefix.Prefix]; row != nil && node.Children == nil && row.Keys == prefix.Keys {
			node.describePattern(row)
			node.Offers = p.offersOfPattern(row.Pattern)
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
	p.add(`<noscript><p class="faint">The map needs JavaScript. The table of patterns below has the same figures.</p></noscript>`)
	p.add(`<div class="treemap" role="group" aria-label="Map of memory: arrows move, Enter zooms in, Escape zooms out" hidden></div>`)
	embedData(p, "treemap-data", root)
}

func newTreemapNode(a, total keyspace.Amount) *treemapNode {
	node := &treemapNode{Keys: a.Keys, Size: sizeText(a), Detail: wording.Plural(a.Keys, "key")}
	if share := a.ShareOf(total); share != nil {
		node.Bytes, node.Detail = *a.Bytes, sizeText(a)+" · "+wording.Percent(*share)+" of the keys' memory · "+node.Detail
	}
	return node
}

func (n *treemapNode) describePattern(row *bigkey.PatternRow) {
	if types := typeNames(row.Types); len(types) > 0 {
		n.Type, n.Detail = wording.Printable(types[0]), n.Detail+" · "+wording.Printable(strings.Join(types, ", "))
	}
	if row.NoTTLShare != nil {
		n.Detail += " · " + wording.Percent(*row.NoTTLShare) + " without a TTL"
	}
}
