package render

import (
	"path/filepath"
	"slices"
	"strings"

	"redisops/internal/keyspace"
)

// cards have room to say in words what the terminal marks with a star.
func (b *Bigkeys) cards(p *htmlPage, r *Report) []card {
	blocks := b.verdict()
	if len(b.Keys) > 0 {
		keys := keyTable(b.Keys, len(r.Sources) > 1, "status", "too big").withoutBlankColumns()
		if source := slices.Index(keys.columns, "source"); source >= 0 {
			folder := sharedFolder(r.Sources)
			for _, row := range keys.rows {
				row[source].text = strings.TrimPrefix(row[source].text, folder)
			}
		}
		blocks = append(blocks, keys)
	}
	return []card{{amongDetails, "Bigkeys", "Largest keys", func() { p.draw(append(blocks, b.nextSteps(r)...)...) }}}
}

// sharedFolder is empty unless all sources are dumps below the folder of the first.
func sharedFolder(sources []*keyspace.Shard) string {
	folder, _ := filepath.Split(sources[0].Name)
	if slices.ContainsFunc(sources, func(s *keyspace.Shard) bool { return s.Kind != keyspace.KindDump || !strings.HasPrefix(s.Name, folder) }) {
		return ""
	}
	return folder
}
