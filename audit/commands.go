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
			Trigger: "The default user is enabled and may run KEYS, FLUSHALL or FLUSHDB. Other users that may are listed as info. The ACL rules are read; the commands are never tried.",
			Why:     "One mistaken call blocks or empties the server, and FLUSHALL overwrites the snapshot as well. Key patterns restrain none of the three.",
			Fix:     "Deny them to the users that applications log in as; `-@dangerous +info` goes further. Keep a separate user for administration.",
		},
		grade: grade{low, medium}, judge: dangerousCommands,
	}, {
		Rule: rule.Rule{
			ID: "rename-command-hazard", Title: "A renamed command can break loading or replication",
			Trigger: "rename-command is applied to a write command on a server with an AOF or replication, or to CONFIG, or its new name is a pair of typographic quotes.",
			Why:     "An AOF that holds the old name stops the server from starting, a replica without the command silently keeps different data, and Sentinel cannot fail over without CONFIG.",
			Fix:     "Deny the command with an ACL rule instead. If it was ever called by its new name, rewrite the AOF before restarting without the line.",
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
		for _, command := range [][2]string{{"keys", "@read"}, {"flushall", "@write"}, {"flushdb", "@write"}} {
			if user.Enabled && user.MayRun(command[0], command[1], "@keyspace", "@slow", "@dangerous") && v.exists(command[0]) {
				open = append(open, command[0])
			}
		}
		if open == nil {
			continue
		}
		names := strings.ToUpper(strings.Join(open, ", "))
		line := fmt.Sprintf("user %s may run %s", word(user.Name), names)
		if user.Name != "default" {
			others = append(others, line)
			continue
		}
		v.report(finding{
			subject: "default", message: fmt.Sprintf("The default user may run %s.", names), evidence: []string{line},
			place: user.Place, commands: v.changeUser("default", "-"+strings.Join(open, " -")),
		})
	}
	if others != nil {
		v.report(finding{
			subject: "named users", grade: always(info), message: "Named users may run KEYS, FLUSHALL or FLUSHDB, which is right only for administrators.",
			evidence: others, commands: []string{"# for each one that an application uses:", "ACL SETUSER <name> -keys -flushall -flushdb"},
		})
	}
}

func renameHazard(v *view) {
	for _, rename := range v.node.Renames {
		v.part(func() {
			name := spell(strings.ToUpper(rename.Command))
			f := finding{
				subject: spell(rename.Command), place: rename.Place, evidence: []string{"rename-command " + name},
				commands: []string{"# on each server that runs with this file and has an AOF:", "BGREWRITEAOF", awaitRewrite, "# then, on all nodes, replace the line by -" + spell(rename.Command) + " in the rules of the application's user"},
			}
			switch {
			case rename.CurlyQuotes:
				f.message = name + " is renamed to a pair of typographic quotes, so it can still be called."
			case rename.Command == "config":
				f.message = "CONFIG is renamed or removed, which Sentinel and monitoring tools depend on."
			case isReplicated(rename.Command) && (v.aof() || v.confReplicates()):
				f.message = name + " is renamed or removed, yet the AOF or another node may use its usual name."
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
		if replicates := false; owner.knows(func() { replicates = owner.replicates() }) {
			return replicates
		}
	}
	return v.replicates()
}

// isReplicated reports whether a command can appear in an AOF or a replication stream.
func isReplicated(command string) bool {
	return slices.Contains(strings.Fields(replicatedCommands), command)
}

const replicatedCommands = `
	select multi exec eval evalsha script function publish spublish
	copy del delex delifeq expire expireat flushall flushdb migrate move persist pexpire pexpireat rename renamenx
	restore restore-asking sort swapdb trimslots unlink
	append bitfield bitop decr decrby getdel getex getset incr incrby incrbyfloat increx mset msetex msetnx
	pfadd pfdebug pfmerge psetex set setbit setex setnx setrange
	hdel hexpire hexpireat hgetdel hgetex hincrby hincrbyfloat hmset hpersist hpexpire hpexpireat hset hsetex hsetnx
	blmove blmpop blpop brpop brpoplpush linsert lmove lmpop lpop lpush lpushx lrem lset ltrim rpop rpoplpush rpush rpushx
	sadd sdiffstore sinterstore smove spop srem sunionstore
	bzmpop bzpopmax bzpopmin geoadd georadius georadiusbymember geosearchstore zadd zdiffstore zincrby zinterstore
	zmpop zpopmax zpopmin zrangestore zrem zremrangebylex zremrangebyrank zremrangebyscore zunionstore
	xack xackdel xadd xautoclaim xcfgset xclaim xdel xdelex xgroup xidmprecord xnack xreadgroup xsetid xtrim
	ardel ardelrange arinsert armset arring arseek arset vadd vrem vsetattr`
