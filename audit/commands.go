package audit

import (
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func commandChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "dangerous-commands-open", Title: "KEYS or FLUSHALL may be run",
			Trigger: "The default user may run KEYS, FLUSHALL or FLUSHDB (info for other users).",
			Why:     "One wrong call blocks or empties the server, and FLUSHALL overwrites the snapshot too.",
			Fix: "Deny them to the users of applications. " +
				"Do not deny all of @dangerous to the default user: replicas and Sentinels need some of it.",
		},
		grade: grade{low, medium}, judge: dangerousCommands,
	}, {
		Rule: rule.Rule{
			ID: "rename-command-hazard", Title: "A renamed command can break loading or replication",
			Trigger: "rename-command changes CONFIG or a replicated write command, or has typographic quotes.",
			Why:     "The AOF may not load, a replica may miss writes, and Sentinel cannot fail over without CONFIG.",
			Fix: "Deny the command with an ACL rule instead. " +
				"If anyone used the new name, rewrite the AOF before you restart without the line.",
		},
		grade: grade{low, medium}, scope: eachFile, judge: renameHazard,
	}}
}

// exists reports whether a command can be called by a name that anyone could guess.
func (v *view) exists(command string) bool {
	if v.node.Origin == serverinfo.OriginConf {
		return !slices.ContainsFunc(v.node.Renames, func(r serverinfo.Rename) bool { return r.Command == command && !r.CurlyQuotes })
	}
	return v.from(serverinfo.InputCommands) && v.node.Exists[command]
}

func dangerousCommands(v *view) {
	if exists := v.node.Exists; exists != nil && !exists["keys"] && !exists["flushall"] && !exists["flushdb"] {
		return
	}
	var others []string
	for _, user := range v.users() {
		var open []string
		for _, command := range []string{"keys", "flushall", "flushdb"} {
			if user.Enabled && mayRun(&user, command) && v.exists(command) {
				open = append(open, command)
			}
		}
		if open == nil {
			continue
		}
		names := strings.ToUpper(strings.Join(open, ", "))
		line := fmt.Sprintf("user %s may run %s", word(user.Name), names)
		if user.Name != defaultUser {
			others = append(others, line)
			continue
		}
		v.report(finding{
			subject: "default", message: fmt.Sprintf("The default user may run %s.", names), evidence: []string{line},
			place: user.Place, commands: v.denyToDefault(&user, open),
		})
	}
	if others != nil {
		v.report(finding{
			subject: "named users", grade: always(info),
			message:  "Named users may run KEYS, FLUSHALL or FLUSHDB, but only administrators should.",
			evidence: others,
			commands: slices.Concat(
				say("Take the next steps for each user of an application that does not need these commands."),
				v.changeUser("<user name>", "-keys -flushall -flushdb", "")),
		})
	}
}

// denyToDefault takes commands from the default user in a way that no restart
// undoes: a flush that the loader of the AOF may not run brings the keys back.
func (v *view) denyToDefault(user *serverinfo.User, commands []string) []string {
	mayFlush := func(u serverinfo.User) bool {
		return u.Name != defaultUser && u.Enabled && (mayRun(&u, "flushall") || mayRun(&u, "flushdb"))
	}
	mayHaveAOF := !v.surely(func() bool { return !v.aof() })
	if v.mayReplayAsDefault() && slices.ContainsFunc(v.node.Users, mayFlush) {
		return v.turnDefaultOff()
	}
	password := "nopass"
	if !user.NoPass {
		password = ">" + currentPassword
	}
	denials := "-" + strings.Join(commands, " -")
	steps := slices.Concat(
		say("Make sure that no application needs these commands: INFO commandstats counts their calls. "+
			"Some clear their cache with FLUSHDB."),
		v.changeUser(defaultUser, denials, fmt.Sprintf("on %s %s %s", password, allRights, denials)))
	if !v.mayReplayAsDefault() || !mayHaveAOF {
		return steps
	}
	if v.node.Container != nil { // there the change itself is a restart
		return slices.Concat(run("If the container already runs, rewrite its AOF, or the restart can undo earlier flushes:", "BGREWRITEAOF"),
			awaitRewrite, steps)
	}
	return slices.Concat(steps, run("Rewrite the AOF, or a restart can undo earlier flushes:", "BGREWRITEAOF"), awaitRewrite)
}

func renameHazard(v *view) {
	for _, rename := range v.node.Renames {
		v.part(func() {
			name := spell(strings.ToUpper(rename.Command))
			f := finding{
				subject: spell(rename.Command), place: rename.Place, evidence: []string{"rename-command " + name},
			}
			if isReplicated(rename.Command) {
				f.commands = slices.Concat(
					say("Stop every client that calls the command by its new name."),
					run("On each server that runs with this file and has an AOF, run:", "BGREWRITEAOF"), awaitRewrite)
			}
			f.commands = slices.Concat(f.commands,
				say("Deny the command to the named users of applications, with the ACL rule -%s.", spell(rename.Command)),
				say("Remove the rename-command line on all nodes. It takes effect at the next restart."))
			switch {
			case rename.CurlyQuotes:
				f.message = name + " is renamed to a pair of typographic quotes, so anyone can still call it."
			case rename.Command == "config":
				f.message = "CONFIG is renamed or removed, but Sentinel and monitoring tools need it."
			case isReplicated(rename.Command) && (v.aof() || v.confReplicates()):
				f.message = name + " is renamed or removed, but the AOF or another node may use its usual name."
			default:
				return
			}
			v.report(f)
		})
	}
}

// confReplicates is replicates for a file, which the server that runs it can answer best.
func (v *view) confReplicates() bool {
	if v.node == v.Conf {
		owner := v.of(v.confOwner())
		var replicates bool
		if owner.knows(func() { replicates = owner.replicates() }) {
			return replicates
		}
	}
	return v.replicates()
}
