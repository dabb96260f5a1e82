package audit

import (
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// isReplicated reports whether a command can appear in an AOF or a replication stream.
func isReplicated(command string) bool {
	return slices.Contains(strings.Fields("multi exec eval evalsha script function publish spublish "+writeCommands), command)
}

// writeCommands change data, or choose the database in which that happens.
const writeCommands = `select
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

// categoriesOf gives a command's ACL categories. For most writes it gives only
// @write: one command stands for each type, so a rule on a whole type is noticed.
func categoriesOf(command string) []string {
	switch command {
	case "select":
		return []string{"@connection", "@fast"}
	case "keys":
		return []string{"@read", "@keyspace", "@slow", "@dangerous"}
	case "flushall", "flushdb", "migrate", "restore", "restore-asking", "trimslots":
		return []string{"@write", "@keyspace", "@slow", "@dangerous"}
	case "swapdb":
		return []string{"@write", "@keyspace", "@fast", "@dangerous"}
	case "sort":
		return []string{"@write", "@slow", "@dangerous"}
	case "pfdebug":
		return []string{"@write", "@admin", "@slow", "@dangerous"}
	case "del":
		return []string{"@write", "@keyspace", "@slow"}
	case "pexpireat":
		return []string{"@write", "@keyspace", "@fast"}
	}
	if ofType, stands := typeCategories[command]; stands {
		return []string{"@write", ofType}
	}
	return []string{"@write"}
}

var typeCategories = map[string]string{
	"set": "@string", "hset": "@hash", "rpush": "@list", "sadd": "@set", "zadd": "@sortedset", "xadd": "@stream",
	"setbit": "@bitmap", "pfadd": "@hyperloglog", "geoadd": "@geo",
}

func mayRun(user *serverinfo.User, command string) bool {
	return user.MayRun(command, categoriesOf(command)...)
}

func mayWrite(user *serverinfo.User) bool {
	return slices.ContainsFunc(strings.Fields(writeCommands), func(command string) bool {
		return command != "select" && mayRun(user, command)
	})
}
