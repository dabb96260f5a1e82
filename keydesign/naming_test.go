package keydesign

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

const (
	someUUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
	someMD5  = "9e107d9d372bb6826bd81d3542a419d6"
)

func TestSingleNames(t *testing.T) {
	t.Parallel()
	for want, names := range map[string][]string{
		"": {
			"login:user:10", "user:userid:1:email", "user:username:ann:uid", "u:{42}:fr:m:9", "{shop}:cart:7", "{user:1}:cart", "api:v2:users",
			"2fa:code:7", "s3:bucket:logs", "cafe24:order:1", "shop:cafe24:menu", "oauth2:token:" + someUUID, "my-shop:line_item:7.json", "商店:购物车:7", "shop:café:1",
			"rate:ip:fc00::1", "rate:ip:fc00::", "rate:ip:FC00::1", "rate:ip:fe80::", "rate:net:fd00::/8", "rate:ip:ff02::1:hits", "rate:ip:64:ff9b::a00:1",
			"rate:ip:2001:db8::1", "rate:ip:::1", "rate:ip:::ffff:10.0.0.1", "log:at:2026-08-17T10:00:00Z", "web:page:https://example.com/a?b=%d0%9f&c=%20",
			`shop:model:App\Models\User:7`, "shop:filter:is_null", "shop:nullable:7", "shop:colour:none", "shop:product:vanilla", "shop:file:/dev/null",
			"geo:city:Manila", "shop:sale:50%", "shop:price:$5", "cdn:img:logo@2x.png", "npm:pkg:react@18.2.0", "jobs:worker:celery@web1.example.com",
			"shop:order:13812345678", "sms:sent:1700000000", "app:mobile:1700000000123", "shop:order:4111111111111112", "tz:offset:+0800", "app:token:x7Kq9Zp2Lm4Rt8Vw-nil",
			"shop:long:" + strings.Repeat("a-", 59),
		},
		"high name-segments":      {"leaderboard", "site_config", "user:1", "session:" + someMD5, someUUID, "42", "", "shop:cart_7", "{shop}:7", "ip:2001:db8::1"},
		"high name-empty-segment": {"shop:cart:", ":shop:cart:7", "shop:cart::7", "shop:feed::7", "shop:sales:2024::", "rate:ip:fc00::1:", "user:", ":"},
		"high name-id-first":      {"42:user:email", someUUID + ":cart:items", "{42}:cart:items", "2026-08-17:stats:views", "10.0.0.1:rate:login", "a1b2c3d4:cart:items"},
		"low name-id-second":      {"user:1:email", "stats:2026-08-17:views", "cart:" + someUUID + ":items"},
		"low name-singleton":      {"config:flags", "config:feature_flags", "api:v2"},
		"high name-separator":     {"shop.cart.7", "shop/cart/7", "shop|cart|7", "shop_cart_7", "user-7", "site_config_flags", "shop.cart:7"},
		"high name-forbidden-bytes": {
			"shop:item:oak desk", "shop:item:7 ", `shop:item:"7"`, "shop:item:it's", "shop:item:bob's'", "shop:item:b'nai", "shop:item:7\n", "shop:item:\x1b[0m", "shop:item:\xff\xfe",
			"shop:item:a\u00a0b", "shop:item:a\u200bb", "shop:item:“a”", "shop:item:\x00{\x01null",
		},
		"high name-java-serialised": {
			javaString("shop:user:1"), javaString("shop:user:" + strings.Repeat("x", 48)), "shop:" + javaString("user"), javaHeader + "sr\x00\x0ejava.lang.Long",
		},
		"high name-java-serialised, high name-segments": {javaString("user:1")},
		"medium name-too-long":                          {"shop:long:" + strings.Repeat("a-", 59) + "a"},
		"medium name-bug-trace": {
			"shop:cart:null", "shop:undefined:cart", "shop:cart:None", "shop:cart:NaN", "shop:cart:<nil>", "shop:cart:user_null", "shop:cart:{undefined}",
			"shop:cart:%s", "shop:cart:%d:items", "shop:cart:%(id)s", "shop:cart:%!s(int=7)", "shop:cart:${id}", "shop:cart:#{user.name}", "shop:cart:$userId",
			"shop:cart:{user_id}", "shop:cart:{{id}}", "shop:cart:Optional[7]", "shop:cart:com.shop.User@1b6d3586", "shop:cart:[Ljava.lang.String;",
		},
		"high name-bug-trace":                       {"shop:cart:b'7'", "b'shop':cart:7", "shop:cart:[object Object]", "shop:cart:<User object at 0x7f3a>"},
		"high name-segments, medium name-bug-trace": {"user:undefined"},
		"medium name-hash-tag":                      {"shop:cart:{}", "shop:cart:{7", "shop:{}:{7}"},
	} {
		for _, name := range names {
			if got := verdicts(onNames().lint(named(name))); got != want {
				t.Errorf("%q: got [%s], want [%s]", name, got, want)
			}
		}
	}
}

func TestWordsThatVaryLikeIDs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format string
		count  int
		want   string
	}{
		{"user:<word>", 2000, "high name-segments"},
		{"user:u<n>", 100, "high name-segments"},
		{"config:<word>", 80, "low name-singleton"},
		{"user:<word>:email", 2000, "low name-id-second"},
		{"<word>:cart:items", 2000, "medium name-id-first"},
		{"tenant<n>:cart:items", 100, "medium name-id-first"},
		{"user:username:<word>:uid", 2000, ""},
		{"u:{<word>}:fr:m:9", 2000, ""},
		{"{<word>}:cart:items", 10, ""},
		{"api:v<n>:users", 30, ""},
	} {
		if got := verdicts(onNames().lint(like(keyspace.Key{}, c.count, c.format))); got != c.want {
			t.Errorf("%d of %s: got [%s], want [%s]", c.count, c.format, got, c.want)
		}
	}
}

func TestFrameworksAreNotBlamedForTheirShape(t *testing.T) {
	t.Parallel()
	for framework, names := range map[string][]string{
		"Sidekiq": {"queues", "retry", "schedule", "dead", "processes", "queue:default", "stat:processed", "stat:processed:2026-08-17", "web1:4242:ab12cd",
			"web1:4242:ab12cd:work", "web1:4242:ab12cd-signals", "it-0a1b2c3d4e5f60718293a4b5", "j|260817|9:05", "h|MyJob-17-9:5",
			"SyncJob-17-09:06", "Billing::SyncJob-17-09:6", "vm:4242:2b00aea07063:workers"},
		"sidekiq-cron":          {"cron_jobs", "cron_job:Nightly report - 2am", "cron_job:Nightly report - 2am:enqueued"},
		"Resque":                {"resque:failed", "resque:queues", "resque:worker:web1:4242:mail,*", `resque:timestamps:{"class":"Job","args":null}`},
		"Symfony":               {"app:\x00tags\x00products", "app:category-7\x01tags\x01"},
		"Django Channels":       {"asgi::group:room", "asgi:group:chat_7", "asgispecific." + someMD5 + "!"},
		"rate-limiter-flexible": {"rlflx:10.0.0.1", "rlflx:7"},
		"BullMQ":                {"bull:mail:wait", "bull:mail:42", "bull:mail:42:lock", "bull:{mail}:wait", "{app}:mail:wait", "bull:mail:stalled-check"},
		"Celery": {"celery", "celery\x06\x163", "_kombu.binding.celery", "unacked", "unacked_index", "unacked_mutex", "celery-task-meta-" + someUUID,
			someUUID + ".reply.celery.pidbox", "_kombu.binding.emails", "emails"},
		"PHP":          {"PHPREDIS_SESSION:" + someMD5, "PHPREDIS_SESSION:" + someMD5 + "_LOCK"},
		"Rack::Attack": {"rack::attack:5996268:req/ip:10.0.0.1"},
		"RQ":           {"rq:job:" + someUUID, "rq:queues", "rq:workers", "rq:queue:default"},
		"asynq":        {"asynq:queues", "asynq:{default}:t:" + someUUID, "asynq:{default}:processed:2026-08-17", "asynq:servers:{host:123:" + someUUID + "}"},
		"Spring Session": {"spring:session:sessions:expires:" + someUUID, "spring:session:expirations:1619189220000",
			"spring:session:index:org.springframework.session.FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME:alice.longname@example.com"},
		"Spring Cache": {"employee::1", "products::SimpleKey []", "app::categories::SimpleKey []"},
		"Redisson":     {"orders", "redisson__timeout__set:{orders}", "{orders}:redisson_options", "redisson_delay_queue:{a:b:1}", "redisson__timeout__set__{x}"},
		"Laravel": {"laravel_database_laravel_cache:settings", "laravel-database-laravel-cache-user_7", "laravel:" + someMD5 + ":standard_ref", "queues:default:delayed",
			"shop_database_shop_cache_:settings", "shop-database-shop-cache-user_7", "shop_database_queues:default", "shop_horizon:" + someUUID},
		"Django": {":1:user_7", ":1:views.decorators.cache.cache_page..GET." + someMD5 + "." + someMD5 + ".en-us.UTC", ":1:django.contrib.sessions.cache" + someMD5},
		"Rails": {"views/products/show:" + someMD5 + "/products/2-20260215003938291333", "views/reviews/43-20260215003938291333/" + someMD5,
			"cache:views/reviews/43/" + someMD5, "_session_id:2::" + someMD5},
	} {
		linter, result := onNames().linter(named(names...))
		if len(result.Findings) > 0 {
			t.Errorf("%s: got [%s], first for %s", framework, verdicts(result), result.Findings[0].Examples)
		}
		if notes := linter.Notes(new(keyspace.Summary)); len(notes) != 1 || !strings.Contains(notes[0], framework) {
			t.Errorf("%s: the notes are %q", framework, notes)
		}
	}
	if got := verdicts(onNames().lint(named("spring:session:index:org.springframework.PRINCIPAL_NAME_INDEX_NAME:null"))); got != "medium name-bug-trace" {
		t.Errorf("a session index of nobody gave [%s]", got)
	}
	// What an application puts into a framework's key is still its own doing.
	if got := verdicts(onNames().lint(named("employee::null", ":1:reset:ann@example.com"))); got != "medium name-bug-trace, medium name-personal-data" {
		t.Errorf("got [%s]", got)
	}
}

func TestSuggestions(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"user:1": "app:user:1", "shop:cart_7": "shop:cart:7", "leaderboard": "app:leaderboard:main", "config:flags": "app:config:flags",
		"42:user:email": "user:email:42", "user:1:email": "user:email:1", "shop.cart.7": "shop:cart:7", "shop-cart-" + someUUID: "shop:cart:" + someUUID,
		"shop:cart::7": "shop:cart:7", "shop:cart:": "", "shop:item:it's  oak": "shop:item:its-oak", "shop:item:\xff\xfe": "shop:item:fffe",
		javaString("shop:user:1"): "shop:user:1", "shop:" + javaString("user"): "shop:user",
	} {
		if got := onNames().lint(named(name)).Findings[0].Suggestion; got != want {
			t.Errorf("%q: suggested %q, want %q", name, got, want)
		}
	}
}

func TestLongNamesShowTheirLengthAndTheLimit(t *testing.T) {
	t.Parallel()
	f := only(t, onNames().lint(like(keyspace.Key{}, 8, "web:page:<n>:"+strings.Repeat("x", 1024+128-len("web:page:1:")))), "name-too-long")
	if !strings.HasSuffix(f.Message, "up to 1,152 bytes (limit 128)") || len(f.Examples[0]) > exampleBytes+3 || f.ExampleNotes[0] != "1,152 bytes" || len(f.Suggestion) != len("web:page:")+32 {
		t.Errorf("got %+v", f)
	}
}

func TestPrefixesThatDifferInCase(t *testing.T) {
	t.Parallel()
	usual := like(keyspace.Key{}, 5, "shop:cart:<n>")
	for name, want := range map[string]string{"Shop:order:1": "shop:order:1", "shop:CART:1": "shop:cart:1", "SHOP:Cart:1": "shop:cart:1"} {
		if f := only(t, onNames().lint(usual, named(name)), "name-case-clash"); f.Suggestion != want || f.Examples[0] != name {
			t.Errorf("%s: got %+v", name, f)
		}
	}
	if got := verdicts(onNames().lint(usual, named("Mail:Cart:1", "shop:search:Oak", "shop:search:oak"))); got != "" {
		t.Errorf("got [%s]", got)
	}
}

func TestPersonalDataIsFoundAndMaskedEverywhere(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ before, secret, kind string }{
		{"reset:", "ann.lee@corp.example.org", emailAddress},
		{"reset:", "ann.lee%40corp.example.org", emailAddress},
		{"reset:", "13812345678@qq.com", emailAddress},
		{"pool:postgres://app:", "Hunter2-pw-xyzzy@db", urlPassword},
		{"otp:+", "14155550123", phoneNumber},
		{"otp:%2B", "14155550123", phoneNumber},
		{"phone:", "4155550123", phoneNumber},
		{"phone_", "415-555-0123", phoneNumber},
		{"sms:code:", "13812345678", phoneNumber},
		{"pay:", "4111111111111111", cardNumber},
		{"pay:", "4111-1111-1111-1111", cardNumber},
		{"ssn:", "078-05-1120", socialSecurity},
		{"kyc:", "11010519491231002X", residentID},
	} {
		text := c.before + c.secret
		padding := "a:b:" + strings.Repeat(":/", exampleBytes)[:exampleBytes-len("a:b:")-len(c.before)-7]
		for _, name := range []string{"shop:" + text, text, "7:my shop:" + text + ":x", javaString(text), padding + text} {
			result := onNames().lint(named(name))
			if !slices.ContainsFunc(result.Findings, func(f rule.Finding) bool { return f.Rule == "name-personal-data" && f.Subject == c.kind }) {
				t.Errorf("%q: got [%s], want a %s", name, verdicts(result), c.kind)
			}
			shown, err := json.Marshal(result)
			if err != nil || strings.Contains(string(shown), c.secret[:7]) || strings.Contains(string(shown), c.secret[len(c.secret)-6:]) {
				t.Errorf("%q is not masked: %s %v", name, shown, err)
			}
		}
	}
}

func TestIDsThatPassAChecksumByChance(t *testing.T) {
	t.Parallel()
	if got := verdicts(onNames().lint(like(keyspace.Key{}, 999, "shop:order:4111111111111<n>")[99:])); got != "" {
		t.Errorf("got [%s]", got)
	}
}

func TestAnotherSeparatorByPolicy(t *testing.T) {
	t.Parallel()
	for separator, valid := range map[string]string{".": "rate.ip.10.0.0.1", "::": "shop::cart::7", "-": "shop-cart-" + someUUID, "/": "shop/cart/7"} {
		r := onNames()
		r.config.Separator = separator
		if got := verdicts(r.lint(named(valid))); got != "" {
			t.Errorf("%s: got [%s]", valid, got)
		}
		if f := only(t, r.lint(named("shop:cart:7")), "name-separator"); f.Suggestion != strings.ReplaceAll("shop:cart:7", ":", separator) {
			t.Errorf("%s: suggested %q", separator, f.Suggestion)
		}
	}
}

func TestAllowedBusinesses(t *testing.T) {
	t.Parallel()
	r := onNames().declare("legacy:cart:{int}", Contract{})
	r.config.Businesses = []string{"shop"}
	if got := verdicts(r.lint(named("shop:cart:1", "{shop}:cart:1", "legacy:cart:1", "rq:queue:default"))); got != "" {
		t.Errorf("got [%s]", got)
	}
	if f := only(t, r.lint(named("SHOP:cart:1")), "policy-business"); f.Suggestion != "shop:cart:1" {
		t.Errorf("got %+v", f)
	}
}

func TestATeamStatesHowManySegmentsANameNeeds(t *testing.T) {
	t.Parallel()
	long := "page:" + strings.Repeat("long-", 40)
	for least, want := range map[int]map[string]string{
		1: {"leaderboard": "", "user_1": "", "42:user": "high name-id-first", "user:": "high name-empty-segment"},
		2: {
			"user:1": "", "config:flags": "", "user:1:email": "", "42:user": "high name-id-first",
			"leaderboard": "high name-segments", "user_1": "high name-separator", long: "medium name-too-long",
		},
		4: {"eu:shop:cart:1": "", "shop:cart:1": "high name-segments"},
	} {
		for name, verdict := range want {
			r := onNames()
			r.config.MinSegments = least
			if got := verdicts(r.lint(named(name))); got != verdict {
				t.Errorf("%s under %d: got [%s], want [%s]", name, least, got, verdict)
			}
		}
	}
}
