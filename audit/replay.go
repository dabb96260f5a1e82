package audit

import (
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

func replayChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "aof-replay-denied", Title: "A restart would drop transactions and scripts",
			Trigger: "The AOF is on, and the default user, even if it is off, lacks a key pattern or write command that another user " +
				"has.",
			Why: "Redis 7.0 to 8.4 and Valkey load the AOF as the default user. " +
				"They drop each write of a transaction or script that this user may not run.",
			Fix: "Before any restart, give the default user every right, and keep it off so that nobody can log in with it.",
		},
		grade: grade{medium, critical}, judge: replayDenied,
	}}
}

// mayReplayAsDefault is false for versions that are known to load an AOF without
// asking the ACL rules.
func (v *view) mayReplayAsDefault() bool {
	product := v.node.Product
	return v.node.ProductAssumed || !product.Known() || product.AtLeast(7, 0) && !product.AtLeast(8, 6)
}

// replayLoss is what a server would drop when it loads its AOF.
type replayLoss struct {
	// ordinary says that everyday writes are among it.
	ordinary bool
	// dangerous lists the commands of @dangerous that are.
	dangerous []string
}

// replayLoss compares the default user's rights with those of all who can write.
func (v *view) replayLoss() (loss replayLoss) {
	if !v.mayReplayAsDefault() {
		return loss
	}
	writers := slices.DeleteFunc(slices.Clone(v.users()), func(u serverinfo.User) bool { return !u.Enabled || !mayWrite(&u) })
	if v.surely(v.isReplica) && len(writers) == 0 {
		writers = append(writers, serverinfo.DefaultUser(serverinfo.Setting{})) // its primary's users are other ones
	}
	loader := v.user(defaultUser)
	if loader == nil {
		return loss
	}
	for _, writer := range writers {
		loss.ordinary = loss.ordinary || !loader.ReachesKeysOf(&writer)
	}
	for command := range strings.FieldsSeq(writeCommands) {
		// The server itself writes these in place of others, whoever sent those.
		ofServer := slices.Contains([]string{"select", "del", "pexpireat"}, command)
		written := slices.ContainsFunc(writers, func(u serverinfo.User) bool { return ofServer || mayRun(&u, command) })
		switch {
		case !written || mayRun(loader, command):
		case slices.Contains(categoriesOf(command), "@dangerous"):
			loss.dangerous = append(loss.dangerous, strings.ToUpper(command))
		default:
			loss.ordinary = true
		}
	}
	return loss
}

// allowReplay gives the steps after which the whole AOF is loaded.
func (v *view) allowReplay() []string {
	if v.user(defaultUser).Enabled {
		return v.turnDefaultOff() // more rights for it would be more rights for its clients
	}
	return v.changeUser(defaultUser, v.missingRights(), "off "+allRights)
}

func replayDenied(v *view) {
	if !v.aof() {
		return
	}
	loss := v.replayLoss()
	if !loss.ordinary && loss.dangerous == nil {
		return
	}
	f := finding{
		message: "A restart would drop writes that were made in transactions and scripts: the default user may not run them.",
		cite:    []string{"appendonly"}, evidence: []string{"user default lacks some of " + allRights},
		place: v.user(defaultUser).Place, commands: v.allowReplay(),
	}
	if !loss.ordinary {
		f.grade = grade{low, medium}
		f.message = "A restart would undo some commands that were run in transactions and scripts, so flushed keys can come back."
		f.evidence = []string{"another user may run " + strings.Join(loss.dangerous, ", ") + ", and user default may not"}
	}
	if v.node.ProductAssumed {
		f.evidence = append(f.evidence, "this is so on Redis 7.0 to 8.4 and on Valkey: for another version, give --server-version")
	}
	v.report(f)
}
