package audit_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"redisops/audit"
	"redisops/internal/redistest"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// staging brings a lab into a state in which a rule prints its advice.
type staging struct {
	rule string
	// variant tells apart the stagings of one rule.
	variant string
	// subject picks among the rule's findings; empty takes the worst.
	subject string
	// only picks the builds that can have the problem; nil is all.
	only func(redistest.Build) bool

	// conf is added to both nodes' files, and the next two to one each.
	conf, primaryConf, replicaConf []string
	// defaultUser, admin and app replace those users' rules.
	defaultUser, admin, app string
	// aclFile says that the users' file is an ACL file, and not an included one.
	aclFile            bool
	cluster, noReplica bool
	// quorum, if positive, adds three Sentinels.
	quorum  int
	prepare func(*lab)
	// pretend edits the primary's facts, for a state that takes too long to reach.
	pretend func(*testing.T, *serverinfo.Node) *serverinfo.Node

	// How the audit is run. The workload is a store unless it is given.
	workload                   audit.Workload
	withConf, scan, ramUnknown bool

	// chosen is the size or value that the reader chooses.
	chosen string
	// byHand does what the steps that begin with its keys ask for.
	byHand map[string]func(*lab)
	// leadsTo lists rules that the advice may wake, at a lower severity.
	leadsTo []string
	// harmed provokes what the finding predicts, and reports whether it came.
	harmed func(*lab) bool
}

func TestAdviceIsSafeToFollowAsPrinted(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		// Labs mostly wait for their servers, so more run at once than there are cores.
		var labs errgroup.Group
		labs.SetLimit(24)
		start := func(name string, test func(*testing.T)) {
			labs.Go(func() error {
				t.Run(name, test)
				return nil
			})
		}
		for _, s := range stagings() {
			if s.only != nil && !s.only(build) {
				continue
			}
			name := strings.TrimSpace(s.rule + " " + s.variant)
			start(name, func(t *testing.T) { s.followAdvice(t, build, false) })
			// A file is taken for one of the newest Redis, so its advice is most at risk on the oldest.
			if (!build.AtLeast(7, 0) || s.only != nil) && s.showsInFile(t) {
				start(name+" in a file", func(t *testing.T) { s.followAdvice(t, build, true) })
			}
			if s.harmed != nil && (build == redistest.Newest(t) || s.only != nil) {
				start(name+" ignored", func(t *testing.T) { s.ignoreAdvice(t, build) })
			}
		}
		_ = labs.Wait() // failures are the subtests'
	})
}

func TestEveryRuleWithCommandsIsStaged(t *testing.T) {
	t.Parallel()
	staged := map[string]bool{}
	for _, s := range stagings() {
		staged[s.rule] = true
	}
	eachFindingOfEachCase(t, func(f *rule.Finding) {
		if !staged[f.Rule] && slices.ContainsFunc(f.Steps(), hasTextToCopy) {
			staged[f.Rule] = true // once is enough
			t.Errorf("%s prints %q, which no test follows: add it to stagings", f.Rule, f.Commands)
		}
	})
}

func TestWhatIsOfferedForCopyingIsACommandOrASetting(t *testing.T) {
	t.Parallel()
	command, twoWords := regexp.MustCompile(`^[A-Z]+( |$)`), regexp.MustCompile(`^<[a-z]+ [a-z]+>$`)
	eachFindingOfEachCase(t, func(f *rule.Finding) {
		for _, step := range f.Steps() {
			if step.Text == "" || len(step.Commands) > 0 && len(step.Lines) > 0 {
				t.Errorf("%s does not say where to paste %+v", f.Rule, step)
			}
			for _, line := range step.Commands {
				if !command.MatchString(line) || line == "CONFIG REWRITE" {
					t.Errorf("%s prints %s", f.Rule, line)
				}
			}
		}
		for _, name := range placeholder.FindAllString(strings.Join(f.Commands, "\n"), -1) {
			if !twoWords.MatchString(name) {
				t.Errorf("%s has %s, which a server could take for a value", f.Rule, name)
			}
		}
	})
}

// eachFindingOfEachCase reaches every rule, since each must have a case.
func eachFindingOfEachCase(t *testing.T, visit func(*rule.Finding)) {
	for _, c := range allCases(t, healthy(t)) {
		for _, c.hit.Workload = range []audit.Workload{audit.Cache, audit.Store} {
			for _, f := range judge(c.hit).Findings {
				visit(&f)
			}
		}
	}
}

func hasTextToCopy(step rule.Step) bool { return len(step.Commands)+len(step.Lines) > 0 }

// onlyLooks reports whether advice changes nothing, and so leaves its finding.
func onlyLooks(f *rule.Finding) bool {
	return !slices.ContainsFunc(f.Steps(), func(step rule.Step) bool { return !strings.HasPrefix(step.Text, "See ") })
}

func (s *staging) find(result rule.Result, subject string) *rule.Finding {
	i := slices.IndexFunc(result.Findings, func(f rule.Finding) bool { return f.Rule == s.rule && (subject == "" || f.Subject == subject) })
	if i < 0 {
		return nil
	}
	return &result.Findings[i]
}

func (s *staging) showsInFile(t *testing.T) bool {
	if s.prepare != nil || s.pretend != nil || s.cluster {
		return false
	}
	return s.find(s.auditFile(t, s.writeConf(t, t.TempDir())), s.subject) != nil
}

// ignoreAdvice has a lab of its own, because most harm destroys what the advice should save.
func (s *staging) ignoreAdvice(t *testing.T, build redistest.Build) {
	if !s.harmed(newLab(t, build, s)) {
		t.Error("the harm did not come")
	}
}

func (s *staging) followAdvice(t *testing.T, build redistest.Build, fileAlone bool) {
	l := newLab(t, build, s)
	advise := func(pretend bool) rule.Result {
		if fileAlone {
			return s.auditFile(t, confPath(l.Server))
		}
		input := l.input(s.withConf)
		if pretend {
			input.Nodes[0] = s.pretend(t, input.Nodes[0])
		}
		return judge(input)
	}
	advised := advise(s.pretend != nil)
	finding := s.find(advised, s.subject)
	if finding == nil || len(finding.Commands) == 0 {
		t.Fatalf("no advice: %+v, %+v", finding, skipped(advised, s.rule))
	}
	t.Logf("following:\n%s", strings.Join(finding.Commands, "\n"))
	before, keys := judge(l.input(true)), l.keys()

	l.follow(finding)
	l.settle()
	l.expectKeys(keys)
	if left := s.find(advise(false), finding.Subject); left != nil && !onlyLooks(finding) {
		t.Errorf("the finding is still there: %+v", left)
	}
	l.expectNothingWorse(before, finding)
	l.expectApplicationsWork("{app}new:")

	keys = l.keys()
	l.settle()
	stopCleanly(t, l.replica)
	restartCleanly(t, l.Server)
	l.replica.Restart()
	l.settle()
	l.expectKeys(keys)
	if copied, want := l.replica.Do("DBSIZE").Val(), l.Do("DBSIZE").Val(); copied != want {
		t.Errorf("the replica has %v of %v keys", copied, want)
	}
	if back := s.find(advise(false), finding.Subject); back != nil && !onlyLooks(finding) {
		t.Errorf("the restart has brought the finding back: %+v", back)
	}
	l.expectApplicationsWork("{app}restarted:")
	if s.harmed != nil && s.harmed(l) {
		t.Error("the harm came all the same")
	}
}

// expectNothingWorse audits with the file, so it also fails on a change that was
// made only there, or only on the server.
func (l *lab) expectNothingWorse(before rule.Result, mended *rule.Finding) {
	for _, f := range judge(l.input(true)).Findings {
		wasThere := slices.ContainsFunc(before.Findings, func(old rule.Finding) bool {
			return old.Rule == f.Rule && old.Subject == f.Subject && old.Severity >= f.Severity
		})
		if !wasThere && (f.Severity >= mended.Severity || !slices.Contains(l.staging.leadsTo, f.Rule)) {
			l.t.Errorf("the advice has led to %s (%s): %s %q", f.Rule, f.Severity, f.Message, f.Evidence)
		}
	}
}

// keys lists the primary's keys, in order.
func (l *lab) keys() []string {
	names, cursor, err := l.Client.Scan(l.t.Context(), 0, "", 1_000_000).Result() // the admin may lack KEYS
	if err != nil || cursor != 0 {
		l.t.Fatalf("one SCAN did not list all keys: %v", err)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *lab) expectKeys(want []string) {
	l.t.Helper()
	if got := l.keys(); !slices.Equal(got, want) {
		l.t.Errorf("keys have gone or come back: %s", cmp.Diff(want, got))
	}
}

func (l *lab) expectApplicationsWork(prefix string) {
	if _, err := writeInEveryWay(l.t, logIn(l.t, l.Server, "app", secret), prefix); err != nil {
		l.t.Errorf("the user app: %v", err)
	}
	if l.defaultUnused {
		return
	}
	if _, err := writeInEveryWay(l.t, logIn(l.t, l.Server, "", l.defaultPassword), prefix+"default:"); err != nil {
		l.t.Errorf("the default user: %v", err)
	}
}
