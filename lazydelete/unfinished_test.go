package lazydelete_test

import (
	"strings"
	"testing"

	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func TestKeyOfAnUnfinishedRunIsNotCalledMissing(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	request := o.withBackup(named("hash"))
	o.cutOff(request, server, proxy, "HSCAN")

	again := o.plan(named("hash", "nowhere"))
	if len(again.Gaps) != 1 || !strings.HasSuffix(again.Gaps[0], "(--resume finishes it): hash") {
		t.Errorf("gaps %q", again.Gaps)
	}
	same(t, "not found", 1, again.Description.NotFound)
	_, err := o.tryPlan(request)
	wantError(t, err, "unfinished backup", "--resume")
	_, err = o.tryRestore(restore.Request{File: request.Backup})
	wantError(t, err, "cut short", "--abandon")

	o.execute(o.resume(ResumeRequest{}))
	same(t, "gaps once it is finished", 0, len(o.plan(named("hash")).Gaps))
}
