package run

import (
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/live/facts"
	"redisops/internal/serverinfo"
	"redisops/traffic"
)

// busiestNode reads INFO once more after a scan. It is nil unless other clients kept a node busy meanwhile.
func (a *auditJob) busiestNode() (busiest *render.BusyNode) {
	if len(a.deployments) == 0 {
		return nil
	}
	costs := map[string]keyspace.ScanCost{}
	for _, shard := range a.report.Sources {
		if shard.Cost != nil {
			costs[shard.Name] = *shard.Cost
		}
	}
	for _, deployment := range a.deployments {
		var nodes []*serverinfo.Node // copies, since a second reading changes what the audit's rules judge
		for _, node := range a.input.Nodes {
			nodes = append(nodes, &serverinfo.Node{Name: node.Name, Info: node.Info})
		}
		facts.Resample(a.ctx, deployment, nodes) // a node that fails is not known to be busy
		for _, node := range nodes {
			glance := traffic.GlanceAt(node.Info, node.Later, costs[node.Name])
			if glance.Busy() && (busiest == nil || glance.Share > busiest.Share) {
				target := render.Target{Sources: []string{deployment.Address.String()}, Access: a.report.Target.Access}
				if len(a.Sources) == 1 {
					target = a.report.Target
				}
				busiest = &render.BusyNode{Node: node.Name, Glance: glance, Command: "redisops top " + target.String()}
			}
		}
	}
	return busiest
}
