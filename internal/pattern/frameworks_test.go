package pattern

import (
	"slices"
	"strings"
	"testing"
)

func java(name string) string {
	return "\xac\xed\x00\x05t" + string([]byte{byte(len(name) >> 8), byte(len(name))}) + name
}

// frameworkNames holds templates of each framework's names.
var frameworkNames = map[string][]string{
	"Sidekiq": {
		"queues", "retry", "schedule", "dead", "processes", "queue:default", "stat:processed:<date>", "it-<hex24>",
		"web1:<int>:<hex12>", "web1:<int>:<hex12>:work", "web1:<int>:<hex12>-signals", "j|260817|9:05", "h|MyJob-17-9:5",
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
	"Rails": {"views/products/show:<md5>/products/<int>-20260215003938291333", "views/reviews/<int>-<ms>/<md5>"},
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
		"queue:mailers":                         {"Sidekiq", RoleQueue},
		"bull:mail:42:lock":                     {"BullMQ", RoleLock},
		java("spring:session:x:1"):              {"Spring Session", RoleSession},
		"sess:Zk3-9fQx_LmA07bTqW2uYc8RvN1eHs5D": {"express-session", RoleSession},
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
		if got := n.Owner(); got != want {
			t.Errorf("%q: got %+v, want %+v", name, got, want)
		}
	}
}
