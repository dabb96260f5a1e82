package audit

import (
	"cmp"
	"slices"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// around is the deployment that a node belongs to. The containers of a manifest
// need not be related, so each is a deployment of its own.
func (d *deployment) around(node *serverinfo.Node) *deployment {
	if node.Container == nil || d.Conf != nil {
		return d
	}
	own := &deployment{Input: d.Input, servers: []*serverinfo.Node{node}}
	own.useLimits(node)
	return own
}

// useLimits takes from a container what the user has not said.
func (d *deployment) useLimits(node *serverinfo.Node) {
	if node != nil && node.Container != nil {
		d.RAM, d.Cores = cmp.Or(d.RAM, node.Container.RAM), cmp.Or(d.Cores, node.Container.Cores)
	}
}

// declared is a view of the container that the node is, or would restart as; nil if there is none.
func (v *view) declared() *view {
	switch {
	case v.node.Container != nil:
		return v
	case v.Conf == nil || v.Conf.Container == nil || v.Conf.Unknown[serverinfo.UnknownLines] != "":
		// Where a script may start the server, an argument is not known to reach it.
	case v.node == v.confOwner():
		return v.of(v.Conf)
	}
	return nil
}

// leftOpen reports whether a manifest does not tell a setting, and records the lack.
// That makes the result partial, except for a secret, which belongs in no file.
func (v *view) leftOpen(name string) bool {
	reason, unknown := v.node.Unknown[name]
	switch {
	case !unknown:
	case serverinfo.IsSecret(name) && reason != v.node.Unknown[serverinfo.UnknownLines]:
		v.needs(reason)
	default:
		v.withheld(reason)
	}
	return unknown
}

// nameContainer says in each finding which container it is about. The subject has
// the name too, so that a baseline accepts a finding for that container alone.
func (v *view) nameContainer() {
	c := v.node.Container
	if c == nil {
		return
	}
	for i := range v.findings {
		f := &v.findings[i]
		if f.Location == nil || f.Location.Line == 0 {
			f.Location = &rule.Location{File: c.Place.File, Line: c.Place.Line}
		}
		if v.Conf != nil {
			continue // it is the running server's file, and the findings are compared with that server's
		}
		f.Nodes = []string{v.node.Name}
		if f.Subject != "" {
			f.Subject = ": " + f.Subject
		}
		f.Subject = c.Name + f.Subject
	}
}

// fleetingStorage says where a container has its data files, and when they are
// lost; both are empty if they last, or if that is not known.
func (v *view) fleetingStorage() (where, when string) {
	c := v.node.Container
	switch {
	case c == nil:
	case c.Storage == serverinfo.StorageMemory && c.Kubernetes:
		return "in an emptyDir in memory", "when the pod is replaced, which every rollout does"
	case c.Storage == serverinfo.StorageMemory:
		return "in a tmpfs", "whenever the container stops"
	case c.Storage == serverinfo.StorageScratch && c.Kubernetes:
		return "in a volume that lasts only as long as the pod", "when the pod is replaced, which every rollout does"
	case c.Storage == serverinfo.StorageNone && c.Kubernetes:
		return "on no volume", "whenever the container restarts"
	case c.Storage == serverinfo.StorageScratch, c.Storage == serverinfo.StorageNone:
		return "on no named volume", "when the container is removed, for example by `docker compose down`"
	}
	return "", ""
}

// onContainerRestart is onRestart, unless the data files go with their container.
func onContainerRestart(v *view) string {
	file := v.declared()
	if file == nil || file.cannotStart() {
		return onRestart(v)
	}
	where, when := file.fleetingStorage()
	if where == "" || !v.surely(v.persists) {
		return onRestart(v)
	}
	text := "Everything " + when + ": the data files are " + where + "."
	if v.surely(v.isReplica) {
		return lostOnReplica + text
	}
	if v != file && v.surely(func() bool { return v.restartsEmpty(file) }) {
		return text + " Even with a volume it would start empty: see " + aofByRestart + "."
	}
	return text
}

// containerDir is the rule on a temporary directory, for a container whose storage is known.
func containerDir(v *view) {
	where, when := v.fleetingStorage()
	if where == "" || !v.persists() {
		return
	}
	c, dir := v.node.Container, v.setting("dir")
	mount := []string{
		rule.Say("Put a named volume there, in the service's volumes, in place of any other mount at that path:"),
		rule.FileLine("- " + yamlString("<volume name>:"+dir)),
		rule.Say("Declare it under volumes at the top level of the file:"), rule.FileLine("<volume name>: {}"),
	}
	if c.Kubernetes {
		mount = write("Give the pod a PersistentVolumeClaim (in a StatefulSet, under volumeClaimTemplates). "+
			"Put it in the container's volumeMounts, in place of any other mount at that path:",
			"- {name: <volume name>, mountPath: "+yamlString(dir)+"}")
	}
	v.report(finding{
		message: "The data files are " + where + ", so they are lost " + when + ".",
		fix:     "Mount a lasting volume at the server's dir. The new volume starts empty, so copy the files into it first.",
		cite:    []string{"dir"}, place: c.StoragePlace,
		commands: slices.Concat(
			run("If the container already runs and holds data, stop all writers, and run in it:", "BGSAVE"), awaitSnapshot,
			say("Copy all of %s out of the running container, and into the new volume.", spell(dir)), mount),
	})
}
