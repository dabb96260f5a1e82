package run

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"redisops/audit/conf"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

func (a *auditJob) addFiles(paths []string, options conf.Options) error {
	if err := a.checkStdin(paths...); err != nil {
		return err
	}
	nodes, notes, err := conf.ReadAll(paths, options)
	if err != nil {
		return err
	}
	a.report.Notes = append(a.report.Notes, notes...)
	for _, node := range nodes {
		if err := a.noteIncluded(node); err != nil {
			return err
		}
		a.noteUnread(node)
		if !a.absorb(node) {
			a.input.Nodes = append(a.input.Nodes, node)
		}
	}
	return nil
}

// noteUnread keeps a run from passing on files that lead to more than was read.
func (a *auditJob) noteUnread(node *serverinfo.Node) {
	if node.Container == nil {
		return
	}
	for _, reason := range node.Container.Unread {
		note, gap := strings.ToUpper(reason[:1])+reason[1:]+".", reason+"; --allow-skipped accepts that"
		switch {
		case slices.Contains(a.report.Notes, note) || slices.Contains(a.report.Gaps, gap):
		case a.Policy.AllowSkipped:
			a.report.Notes = append(a.report.Notes, note)
		default:
			a.report.AddGap(gap)
		}
	}
}

// absorb adds a file to the node of the same server, and reports whether there is one.
func (a *auditJob) absorb(node *serverinfo.Node) bool {
	for _, other := range slices.Backward(a.input.Nodes) {
		if other.Absorb(node) {
			return true
		}
	}
	return false
}

func (a *auditJob) checkStdin(paths ...string) error {
	isStdin := func(given string) bool { path, _ := conf.SplitName(given); return path == rdbparse.StandardInput }
	if a.Stdin == nil && slices.ContainsFunc(paths, isStdin) {
		return errors.New("- reads from a pipe, but standard input is a terminal: try `redis-cli config get '*' | redisops audit -`")
	}
	return nil
}

func (a *auditJob) noteIncluded(node *serverinfo.Node) error {
	for _, included := range node.Files {
		if err := a.Reading(included); err != nil {
			return err
		}
	}
	return nil
}

func (q *Request) confOptions(given Facts) conf.Options {
	options := conf.Options{Dir: given.StartDir, ACLFile: given.ACLFile, Stdin: q.Stdin}
	if q.Dumps.Server != nil {
		options.Product = *q.Dumps.Server
	}
	return options
}

// IncludedFiles lists, before a run, the files that its files of settings name. Those of
// a pipe, which can be read only once, come to [Request.Reading] instead.
func IncludedFiles(q Request, given Facts) (files []string) {
	for _, source := range append(slices.Clone(q.Sources), given.Conf) {
		path, _ := conf.SplitName(source)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || rdbparse.IsDump(path) {
			continue
		}
		nodes, _, _ := conf.ReadAll([]string{source}, q.confOptions(given)) // the run meets any error again
		for _, node := range nodes {
			files = append(files, node.Files...)
		}
	}
	return files
}

// addConf reads --conf as the running server's version would.
func (a *auditJob) addConf(path string, options conf.Options) (err error) {
	if err := a.checkMix(path != ""); err != nil || path == "" {
		return err
	}
	if len(a.input.Nodes) > 0 {
		options.Running = a.input.Nodes[0].Product
	}
	if err := a.checkStdin(path); err != nil {
		return err
	}
	if a.input.Conf, err = conf.Read(path, options); err != nil {
		return err
	}
	if !isConf(a.input.Conf) {
		return fmt.Errorf("--conf %s is saved command output, not a redis.conf: give it as a target", path)
	}
	a.noteUnread(a.input.Conf)
	return a.noteIncluded(a.input.Conf)
}

func isConf(node *serverinfo.Node) bool { return node.Origin == serverinfo.OriginConf }

// checkMix refuses targets that cannot be audited together.
func (a *auditJob) checkMix(hasConf bool) error {
	nodes := a.input.Nodes
	i := slices.IndexFunc(nodes, isConf)
	if i < 0 {
		return nil
	}
	kind := "a redis.conf"
	if nodes[i].Container != nil {
		kind = "from a Compose file or a manifest"
	}
	differs := func(node *serverinfo.Node) bool { return (node.Container == nil) != (nodes[i].Container == nil) }
	switch {
	case hasConf || slices.ContainsFunc(nodes, func(node *serverinfo.Node) bool { return !isConf(node) }):
		return fmt.Errorf("%s is %s, and a running server may have other settings: "+
			"audit it alone, or give it as --conf beside a server or its saved output", nodes[i].Name, kind)
	case slices.ContainsFunc(nodes, differs):
		return errors.New("a redis.conf and YAML files cannot be audited together: a container's redis.conf is found through its mount")
	case nodes[i].Container != nil && len(nodes) > 1 && slices.ContainsFunc(a.Sources, rdbparse.IsDump):
		return fmt.Errorf("a dump has the keys of one server: give it beside one of %s", conf.Names(nodes))
	}
	return nil
}
