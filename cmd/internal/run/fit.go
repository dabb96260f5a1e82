package run

import (
	"fmt"

	"redisops/audit/conf"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

// AdoptConf sizes dumps under the settings in a redis.conf, or in saved output of
// CONFIG GET, where the request states no other.
func (q *Request) AdoptConf(path string) error {
	node, err := conf.Read(path, q.confOptions(Facts{}))
	if err != nil {
		return err
	}
	if node.Settings == nil {
		return fmt.Errorf("--conf %s has no settings: give a redis.conf, or the output of `CONFIG GET '*'`", path)
	}
	q.Dumps.Settings.Adopt(node.Settings)
	return nil
}

// sizeDumpsAsAudited gives the open dumps the settings of the one server that would
// load them: those of --conf, or else of the only target.
func (a *auditJob) sizeDumpsAsAudited() {
	var settings serverinfo.Settings
	if a.input.Conf != nil {
		settings = a.input.Conf.Settings
	} else if len(a.input.Nodes) == 1 {
		settings = a.input.Nodes[0].Settings
	}
	a.Dumps.Settings.Adopt(settings)
	for _, source := range a.pass.Sources {
		if dump, isDump := source.(*rdbparse.Dump); isDump {
			dump.UseSettings(a.Dumps.Settings)
		}
	}
}
