package pattern

import (
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
)

func java(name string) string {
	return "\xac\xed\x00\x05t" + string([]byte{byte(len(name) >> 8), byte(len(name))}) + name
}

// frameworkNames holds templates of each framework's names.
var frameworkNames = map[string][]string{
	"Sidekiq": {
		"queues", "retry", "schedule", "dead", "processes", "queue:default", "stat:processed:<date>", "it-<hex24>",
		"web1:<int>:<hex12>", "web1:<int>:<hex12>:work", "web1:<int>:<hex12>-signals", "j|260817|9:05", "h|MyJob-17-9:5",
		"vm:4242:2b00aea07063", "vm:<int>:<hex12>:workers", "SyncJob-17-09:06",
	},
	"BullMQ": {
		"bull:mail:wait", "bull:mail:completed", "bull:mail:stalled-check", "bull:mail:<int>", "bull:mail:<int>:lock",
		"bull:mail:<int>:logs", "bull:{mail}:wait", "{app}:mail:wait",
	},
	"Celery": {"celery", "celery\x06\x163", "_kombu.binding.celery", "unacked_mutex", "celery-task-meta-<uuid>", "<uuid>.reply.celery.pidbox"},
	"RQ":     {"rq:job:<uuid>", "rq:queue:default", "rq:queues", "rq:worker:<md5>", "rq:wip:default", "rq:results:<uuid>"},
	"asynq": {
		"asynq:queues", "asynq:{default}:t:<uuid>", "asynq:{default}:pending", "asynq:{default}:processed:<date>",
		"asynq:{default}:unique:email:<md5>", "asynq:servers:{host:<int>:<uuid>}",
	},
	"Spring Session": {
		"spring:session:sessions:<uuid>", "spring:session:sessions:expires:<uuid>", "spring:session:expirations:<ms>",
		"spring:session:index:org.springframework.session.FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME:<user>",
		"spring:session:index:org.springframework.session.FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME:<email>",
	},
	"Spring Cache": {"employee::<int>", "products::SimpleKey []", "app::categories::SimpleKey []"},
	"Redisson": {
		"redisson__timeout__set:{orders}", "redisson__map_cache__last_access__set:{orders}", "{orders}:redisson_options",
		"redisson_delay_queue:{a:b:<int>}", "redisson_lock_queue:{<word>}", "redisson__timeout__set__{<word>}",
	},
	"Laravel": {
		"laravel_database_laravel_cache:<token>", "laravel_database_laravel_cache_:<token>", "laravel_database_laravel_cache_<token>",
		"laravel-database-laravel-cache-<token>", "laravel_database_laravel_cache_user_<int>", "laravel:<md5>:page",
		"laravel:<md5>:standard_ref", "laravel_cache:tag:<word>:entries", "queues:default:delayed",
	},
	"Django": {
		":1:<slug>", ":1:views.decorators.cache.cache_page..GET.<md5>.<md5>.en-us.UTC",
		":1:views.decorators.cache.cache_header..<md5>.ja.Asia/Tokyo", ":1:django.contrib.sessions.cache<base36>",
	},
	"Resque":                {"resque:queue:mail", "resque:failed", "resque:stat:processed", "resque:delayed:<ms>", "resque:worker:web1:<int>:mail"},
	"sidekiq-cron":          {"cron_jobs", "cron_job:daily report", "cron_job:daily report:enqueued", "cron_job:daily report:jid_history"},
	"Symfony":               {"app:\x00tags\x00<word>"},
	"Django Channels":       {"asgi:group:chat_<int>", "asgi::group:room", "asgispecific.<md5>!"},
	"rate-limiter-flexible": {"rlflx:<ip>", "rlflx:<int>"},
	"express-session":       {"sess:<url64>"},
	"Rails":                 {"views/products/show:<md5>/products/<int>-20260215003938291333", "views/reviews/<int>-<ms>/<md5>"},
}

func TestEachFrameworkIsAHandfulOfItsOwnRows(t *testing.T) {
	t.Parallel()
	for framework, templates := range frameworkNames {
		var names []string
		for _, template := range templates {
			names = append(names, slices.Compact(expand(seeded(), template, 2000))...)
		}
		m := mine(names)
		if rows := len(m.Rows()); rows != len(templates) {
			t.Errorf("%s: %d rows for %d shapes: %.1500q", framework, rows, len(templates), strings.Join(rowTexts(m), " "))
		}
		for _, row := range m.Rows() {
			if row.Owner.Framework != framework {
				t.Errorf("%s belongs to %q, want %s", row.Text, row.Owner.Framework, framework)
			}
		}
	}
}

func TestOwner(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]Owner{
		"queue:mailers":                         {Framework: "Sidekiq", Role: RoleQueue},
		"bull:mail:42:lock":                     {Framework: "BullMQ", Role: RoleLock},
		java("spring:session:x:1"):              {Framework: "Spring Session", Role: RoleSession},
		"sess:Zk3-9fQx_LmA07bTqW2uYc8RvN1eHs5D": {Framework: "express-session", Role: RoleSession},
		"SyncJob-17-09:06":                      {Framework: "Sidekiq"},
		"Billing::SyncJob-17-09:6":              {Framework: "Sidekiq"},
		"slot-17-09:06":                         {},
		"asgi::group:room":                      {Framework: "Django Channels"},
		"x7Gh2+Lq0a:\x00tags\x00product-7":      {Framework: "Symfony"},
		"app:product\x01tags\x01":               {Framework: "Symfony"},
		"rlflx:10.0.0.1":                        {Framework: "rate-limiter-flexible"},
		"web:session:7":                         {Role: RoleSession},
		"Cache:page:7:LOCK":                     {Role: RoleLock},
		"shop:blocklist:7":                      {},
		"shop:cart::7":                          {},
		"order:7:ab12cd":                        {},
		"bulletin:board:7":                      {},
		"views:today:7":                         {},
		"shop:unlocked:obsessions:731":          {},
	} {
		var n Name
		n.Read([]byte(name))
		if got := n.Owner(); got.Framework != want.Framework || got.Role != want.Role {
			t.Errorf("%q: got %+v, want %+v", name, got, want)
		}
	}
}

func TestWhatKeysHaveToDoWithJobs(t *testing.T) {
	t.Parallel()
	const id = "6f1c2d3e-0000-4000-8000-ab12cd34ab12"
	for want, names := range map[Jobs][]string{
		WaitingJobs: {
			"bull:mail:wait", "bull:{mail}:delayed", "{bull}:mail:active", "app:bull:mail:prioritized", "bull:mail:priority", "{app}:mail:wait",
			"queue:default", "schedule", "retry", "sidekiq:queue:low", "cron_job:default:report", "celery", "mail\x06\x163", "unacked",
			"rq:queue:high", "rq:scheduled:high", "rq:deferred:high", "asynq:{low}:pending", "asynq:{low}:g:mail", "queues:default",
			"shop_database_queues:{mail}:delayed", "resque:queue:mail", "resque:shop:queue:mail", "resque:delayed:1700000000",
			"redisson_delay_queue_timeout:{mail}", "{jobs:org.redisson.executor.RemoteExecutorService}:tasks",
		},
		AnyJobs: {
			"bull:mail:42", "bull:mail:order-7", "bull:mail:42:logs", "bull:mail:42:failed", "bull:mail:repeat:daily:1700000000000",
			"rq:job:" + id, "asynq:{low}:t:" + id, "shop_horizon:" + id,
		},
		FinishedJobs: {
			"bull:mail:completed", "bull:mail:failed", "dead", "rq:finished:high", "rq:failed:high", "asynq:{low}:archived",
			"asynq:{low}:completed", "resque:failed", "laravel_horizon:completed_jobs",
		},
		JobResults: {"celery-task-meta-" + id, "rq:results:" + id},
		QueueState: {"bull:mail:id", "bull:mail:42:lock", "queues", "_kombu.binding.celery", "rq:queues", "asynq:{low}:lease", "resque:queues"},
		NoJobs: {
			"bull:mail:events", "bull:mail:metrics:completed", "stat:failed", "resque:stat:failed", "asynq:{low}:failed", "sess:x",
			"shop:queue:7", "bulletin:board:7", "jobs:completed", "horizon:7", "redisson__timeout__set:{orders}",
		},
	} {
		for _, name := range names {
			owner := OwnerOf([]byte(name), keyspace.TypeUnknown)
			if owner.Jobs() != want {
				t.Errorf("%q is of kind %d, want %d", name, owner.Jobs(), want)
			}
			if owner.HoldsJobs() && (!owner.Managed() || owner.CleanUp()+owner.Retention() == "") {
				t.Errorf("%q holds jobs, and the advice is %q", name, owner.Advice())
			}
		}
	}
}

func TestATypeCanRefuteAPlainName(t *testing.T) {
	t.Parallel()
	if owner := OwnerOf([]byte("schedule"), keyspace.TypeHash); owner.Framework != "" || owner.Managed() || owner.Advice() != "" {
		t.Errorf("a hash named schedule belongs to %+v", owner)
	}
	if owner := OwnerOf([]byte("schedule"), keyspace.TypeZSet); !strings.Contains(owner.Advice(), "Sidekiq::ScheduledSet") {
		t.Errorf("the advice on Sidekiq's schedule is %q", owner.Advice())
	}
}
