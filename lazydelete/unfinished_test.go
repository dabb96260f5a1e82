package lazydelete

import (
	"strings"
	"testing"
)

func TestKeyOfAnUnfinishedRunIsNotCalledMissing(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	request := o.withBackup(named("hash"))
	o.interrupt(o.plan(request), proxy, "HSCAN", 1)
	awaitAlone(t, server)

	again := o.plan(named("hash", "nowhere"))
	if len(again.Gaps) != 1 || !strings.HasSuffix(again.Gaps[0], "--resume finishes: hash") {
		t.Errorf("gaps %q", again.Gaps)
	}
	same(t, "not found", 1, again.Description.NotFound)
	wantError(t, checkBackupPath(request.Backup), "unfinished backup", "--resume")
	_, err := o.tryRestore(RestoreRequest{File: request.Backup})
	wantError(t, err, "unfinished backup", "--abandon")

	o.execute(o.resume(ResumeRequest{}))
	same(t, "gaps once it is finished", 0, len(o.plan(named("hash")).Gaps))
}
