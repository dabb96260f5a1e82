package cmd

import (
	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/lazydelete"
)

// addWriting adds the flags of a verb that changes the server that its first argument names.
func (v *verb) addWriting(yes, dryRun *bool, options *lazydelete.Options) {
	v.sourceArgs = 1
	v.flags.BoolVarP(yes, "yes", "y", false, "do not ask before changing anything")
	v.flags.BoolVar(dryRun, "dry-run", false, "show what would be done, and change nothing")
	v.addMaxLoad()
	v.flags.BoolVar(&options.IgnoreLag, "ignore-lag", false, "do not wait for replicas that fall behind")
	v.flags.DurationVar(&options.RetryFor, "retry-for", conn.DefaultRetryFor,
		"how long to keep trying during a failover, a slot move, a lost connection or replica lag")
	v.addOutput(render.Table, render.JSON)
	v.addConnection()
}
