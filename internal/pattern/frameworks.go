package pattern

import "redisops/internal/keyspace"

// keyKind is one kind of key of one framework. Whatever redisops says about a
// framework's keys comes from here.
type keyKind struct {
	// shapes are globs, apart by spaces, whose only special byte is *. They have
	// placeholders for ids.
	shapes string
	// words are the framework's own that its names hold beyond those in the shapes.
	words string
	role  Role
	jobs  Jobs
	// only is the type that the key must have, where the name is so plain that
	// an application may have chosen it too.
	only keyspace.Type
	// plain says that the key stands alone, so that it may be deleted or given a TTL by hand.
	plain bool
	// index says that the key lists entries which expire by themselves, while it does not.
	index bool
	// fromValues says that the application's values go into the name, although it has no role.
	fromValues bool
	// cleanUp and retention are whole sentences: how to remove what is there, and
	// how to keep it from growing again.
	cleanUp, retention string
}

// The frameworks that code refers to by name.
const (
	celery      = "Celery"
	redisson    = "Redisson"
	SpringCache = "Spring Cache"
	sidekiq     = "Sidekiq"
)

const (
	lockExpires = "It is a lock, which expires by itself."
	addWorkers  = "If jobs keep piling up, add workers or spread the jobs over several queues."
	// bullPrefixes are the default and its usual variants. Any other hides a job's
	// name among the application's own.
	bullPrefixes = "bull: {bull}: bullmq: {bullmq}: *:bull:"
	bullRemoveOn = "Set `removeOnComplete` and `removeOnFail` in the job options: by default every finished job is kept."
	// Sidekiq has no prefix, unless redis-namespace adds one.
	sidekiqPrefixes = " sidekiq: *:sidekiq:"
	laravelPrefixes = " laravel* *_database_ *-database-"
	horizonPrefixes = "laravel*horizon: *_horizon: horizon:"
	horizonTrim     = "Lower the minutes under `trim` in config/horizon.php; a running Horizon then removes older records."
)

// frameworks is searched from the top, and the first shape that fits counts.
var frameworks = []struct {
	name  string
	kinds []keyKind
}{
	{"BullMQ", []keyKind{ // and Bull, which has the same names
		{shapes: under(bullPrefixes, "*:lock") + " *:*:stalled-check", role: RoleLock, jobs: QueueState, cleanUp: lockExpires},
		{shapes: under(bullPrefixes, "*:metrics:*"), role: RoleQueue,
			retention: "Lower `metrics.maxDataPoints` in the worker's options."},
		{shapes: under(bullPrefixes, "*:events"), role: RoleQueue,
			cleanUp:   "Shorten it with `queue.trimEvents(length)`.",
			retention: "Set `streams.events.maxLen` in the queue's options (default 10,000 events)."},
		{shapes: under(bullPrefixes, "*:{int}:failed *:{uuid}:failed"), role: RoleQueue, jobs: AnyJobs,
			cleanUp: "Remove the parent job with `job.remove()`.", retention: bullRemoveOn},
		{shapes: under(bullPrefixes, "*:completed"), role: RoleQueue, jobs: FinishedJobs,
			cleanUp:   "Remove old jobs with `queue.clean(graceMs, limit, 'completed')` (in Bull, `queue.clean(graceMs, 'completed', limit)`).",
			retention: "Set `removeOnComplete` in the job options: by default every completed job is kept."},
		{shapes: under(bullPrefixes, "*:failed"), role: RoleQueue, jobs: FinishedJobs,
			cleanUp:   "Remove old jobs with `queue.clean(graceMs, limit, 'failed')` (in Bull, `queue.clean(graceMs, 'failed', limit)`).",
			retention: "Set `removeOnFail` in the job options: by default every failed job is kept."},
		{shapes: under(bullPrefixes, "*:repeat"), role: RoleQueue, jobs: WaitingJobs,
			cleanUp: "Remove a schedule with `queue.removeJobScheduler(id)` (in Bull, `queue.removeRepeatableByKey(key)`)."},
		{shapes: under(bullPrefixes, "*:wait *:paused *:active *:delayed *:prioritized *:priority *:waiting-children") +
			" {*}:*:wait {*}:*:delayed {*}:*:prioritized {*}:*:waiting-children", role: RoleQueue, jobs: WaitingJobs,
			cleanUp:   "To drop the jobs that have not run, call `queue.drain(true)` (in Bull, `queue.empty()`).",
			retention: addWorkers},
		{shapes: under(bullPrefixes, "*:id *:meta *:meta-paused *:marker *:pc *:stalled *:limiter *:de:*") + " {*}:*:marker",
			role: RoleQueue, jobs: QueueState,
			cleanUp: "Remove a queue that is no longer used, with all its jobs, with `queue.obliterate()`."},
		{shapes: under(bullPrefixes, "*:*"), words: "unsuccessful", role: RoleQueue, jobs: AnyJobs,
			cleanUp: "Remove finished jobs with `queue.clean(graceMs, limit, 'completed')`, and again with 'failed' " +
				"(in Bull, `queue.clean(graceMs, 'completed', limit)`).",
			retention: bullRemoveOn},
	}},
	{"Resque", []keyKind{
		{shapes: "resque:queue:* resque:*:queue:*", role: RoleQueue, jobs: WaitingJobs,
			cleanUp:   "To drop jobs that have not run, call `Resque.dequeue(JobClass)`, or `Resque.remove_queue(name)` for all.",
			retention: addWorkers},
		{shapes: "resque:delayed:* resque:delayed_queue_schedule resque:timestamps:*", jobs: WaitingJobs,
			cleanUp: "To drop delayed jobs, call `Resque.remove_delayed(JobClass, *args)`, or `Resque.reset_delayed_queue` for all."},
		{shapes: "resque:stat:* resque:*:stat:*", plain: true},
		{shapes: "resque:failed resque:*:failed resque:*_failed", jobs: FinishedJobs,
			cleanUp:   "Remove failed jobs with `Resque::Failure.clear`.",
			retention: "Resque keeps every failed job and has no setting for it, so clear them regularly."},
		{shapes: "resque:queues resque:*:queues resque:failed_queues resque:worker*", jobs: QueueState,
			cleanUp: "Remove an unused queue with `Resque.remove_queue(name)`. A worker that starts removes the records of dead ones."},
		{shapes: "resque:*"},
	}},
	{sidekiq, []keyKind{
		{shapes: under(sidekiqPrefixes, "queue:*"), role: RoleQueue, jobs: WaitingJobs, only: keyspace.TypeList,
			cleanUp:   "To drop the jobs that have not run, call `Sidekiq::Queue.new(name).clear`.",
			retention: addWorkers},
		{shapes: under(sidekiqPrefixes, "schedule"), role: RoleQueue, jobs: WaitingJobs, only: keyspace.TypeZSet,
			cleanUp:   "To drop jobs that should not run, call `Sidekiq::ScheduledSet.new.scan(text, &:delete)`.",
			retention: "Schedule fewer jobs far ahead; if jobs are overdue, check that a Sidekiq process is running."},
		{shapes: under(sidekiqPrefixes, "retry"), role: RoleQueue, jobs: WaitingJobs, only: keyspace.TypeZSet,
			cleanUp:   "To drop jobs that should not run again, call `Sidekiq::RetrySet.new.scan(text, &:delete)`.",
			retention: "Fix what makes its jobs fail, or lower `retry` in `sidekiq_options` (default 25 times)."},
		{shapes: under(sidekiqPrefixes, "dead"), role: RoleQueue, jobs: FinishedJobs, only: keyspace.TypeZSet,
			cleanUp:   "Remove dead jobs with `Sidekiq::DeadSet.new.clear`.",
			retention: "Lower `dead_max_jobs` (default 10,000 jobs) or `dead_timeout_in_seconds` (default 6 months)."},
		{shapes: under(sidekiqPrefixes, "queues processes"), jobs: QueueState, only: keyspace.TypeSet,
			cleanUp: "Remove an unused queue with `Sidekiq::Queue.new(name).clear`. Sidekiq removes the records of dead processes."},
		{shapes: "it-{hex} *:{int}:{shorthex}:work *:{int}:{shorthex}:workers *:{int}:{shorthex}-signals"},
		{shapes: under(sidekiqPrefixes, "stat:processed stat:failed stat:processed:{date} stat:failed:{date}") +
			" j|{int}|* h|*-{int}-{int}:{int}", plain: true},
	}},
	{"sidekiq-cron", []keyKind{
		{shapes: "cron_job:*:enqueued cron_job:*:jid_history",
			retention: "Set `cron_history_size` (default 10 runs)."},
		{shapes: "cron_jobs cron_jobs:* cron_job:*", jobs: WaitingJobs,
			cleanUp: "Remove a schedule with `Sidekiq::Cron::Job.destroy(name)`."},
	}},
	{celery, []keyKind{
		{shapes: "unacked_mutex", role: RoleLock, jobs: QueueState, cleanUp: lockExpires},
		{shapes: "unacked unacked_index", role: RoleQueue, jobs: WaitingJobs,
			cleanUp:   "Workers have taken these tasks and not finished them. They return to their queue after `visibility_timeout`.",
			retention: "Lower `worker_prefetch_multiplier`, and send fewer tasks with a distant `eta` or `countdown`."},
		{shapes: "celery *\x06\x16{int}", role: RoleQueue, jobs: WaitingJobs, only: keyspace.TypeList,
			cleanUp:   "To drop the tasks that have not run, use `celery -A APP purge -Q QUEUE`.",
			retention: addWorkers},
		{shapes: "celery-task-meta-*", jobs: JobResults, plain: true,
			cleanUp:   "Remove a result that has been read with `result.forget()`.",
			retention: "Lower `result_expires` (default 1 day), or set `task_ignore_result` where nobody reads the results."},
		{shapes: "celery-taskset-meta-* chord-unlock-*",
			cleanUp: "Remove a finished group with `GroupResult.delete()`.", retention: "Lower `result_expires` (default 1 day)."},
		{shapes: "_kombu.binding.*", jobs: QueueState,
			cleanUp: "It routes tasks to their queues. Stop the workers before you remove it: they write it again when they start."},
		{shapes: "*.celery.pidbox celeryev.{uuid}", plain: true},
	}},
	{"RQ", []keyKind{
		{shapes: "rq:queue:*", role: RoleQueue, jobs: WaitingJobs,
			cleanUp: "To drop the jobs that have not run, call `queue.empty()`.", retention: addWorkers},
		{shapes: "rq:wip:* rq:scheduled:* rq:deferred:*", role: RoleQueue, jobs: WaitingJobs,
			cleanUp: "To drop a job that has not finished, call `job.delete()`.", retention: addWorkers},
		{shapes: "rq:job:*", role: RoleQueue, jobs: AnyJobs, cleanUp: rqRemove, retention: rqTTLs},
		{shapes: "rq:finished:* rq:failed:* rq:canceled:*", jobs: FinishedJobs, cleanUp: rqRemove, retention: rqTTLs},
		{shapes: "rq:results:*", jobs: JobResults, cleanUp: rqRemove, retention: rqTTLs},
		{shapes: "rq:scheduler:scheduled_jobs", jobs: WaitingJobs, cleanUp: "To drop a job, call `scheduler.cancel(job)`."},
		{shapes: "rq:queues", jobs: QueueState, cleanUp: "Remove an unused queue with `queue.delete()`."},
		{shapes: "rq:*", words: "clean registries executions suspended"},
	}},
	{"asynq", []keyKind{
		{shapes: "asynq:{*}:unique:*", role: RoleLock, jobs: QueueState, cleanUp: lockExpires},
		{shapes: "asynq:{*}:t:*", role: RoleQueue, jobs: AnyJobs, cleanUp: asynqRemove, retention: asynqRetention},
		{shapes: "asynq:{*}:pending asynq:{*}:active asynq:{*}:scheduled asynq:{*}:retry", role: RoleQueue, jobs: WaitingJobs,
			cleanUp: "To drop tasks that have not run, call the Inspector's `DeleteAllPendingTasks`, " +
				"`DeleteAllScheduledTasks` or `DeleteAllRetryTasks`.",
			retention: addWorkers},
		{shapes: "asynq:{*}:g:* asynq:{*}:groups asynq:{*}:aggregation_sets", jobs: WaitingJobs,
			cleanUp: "To drop a group's tasks, call the Inspector's `DeleteAllAggregatingTasks`."},
		{shapes: "asynq:{*}:completed asynq:{*}:archived", jobs: FinishedJobs, cleanUp: asynqRemove, retention: asynqRetention},
		{shapes: "asynq:queues asynq:{*}:lease asynq:{*}:paused", jobs: QueueState,
			cleanUp: "Remove an unused queue with the Inspector's `DeleteQueue`."},
		{shapes: "asynq:{*}:processed* asynq:{*}:failed*", plain: true},
		{shapes: "asynq:*"},
	}},
	{"Spring Session", []keyKind{
		{shapes: "spring:session:index:* spring:session:sessions:*:idx spring:session:sessions:expirations", fromValues: true, index: true,
			words:   "springframework FindByIndexNameSessionRepository principal",
			cleanUp: "Remove a session with `sessionRepository.deleteById(id)`, which also takes it out of the indexes.",
			retention: "An expired session leaves the indexes only if the application is running and is told: " +
				"`notify-keyspace-events` must include `Egx`."},
		{shapes: "spring:session:*", role: RoleSession, plain: true, retention: "Set `spring.session.timeout` (default 30 minutes)."},
	}},
	{redisson, []keyKind{
		{shapes: "redisson_delay_queue*", role: RoleQueue, jobs: WaitingJobs,
			cleanUp:   "To drop entries that are not yet due, call `RDelayedQueue.remove(entry)`, or `clear()` for all.",
			retention: "Entries move on only while a client has the queue open with `getDelayedQueue`."},
		{shapes: "{*:org.redisson.executor.RemoteExecutorService}*", role: RoleQueue, jobs: WaitingJobs,
			cleanUp: "To drop a task, call `RExecutorService.cancelTask(id)`, or `delete()` for all.", retention: addWorkers},
		{shapes: "redisson_* {*}:redisson_options",
			cleanUp: "It belongs to the object that is named in its braces: call `clear()` or `delete()` on that object."},
	}},
	{"Laravel", []keyKind{
		{shapes: under(laravelPrefixes, "queues:*"), role: RoleQueue, jobs: WaitingJobs,
			cleanUp:   "To drop the jobs that have not run, use `php artisan queue:clear redis --queue=NAME` (with Horizon, `horizon:clear`).",
			retention: addWorkers},
		{shapes: under(horizonPrefixes, "completed_jobs failed_jobs recent_failed_jobs silenced_jobs failed:*"), jobs: FinishedJobs,
			cleanUp: "Remove a failed job with `php artisan horizon:forget ID`.", retention: horizonTrim},
		{shapes: under(horizonPrefixes, "{uuid} recent_jobs pending_jobs monitored_jobs") + " laravel*horizon:{int} *_horizon:{int}",
			jobs: AnyJobs, retention: horizonTrim},
		{shapes: "laravel*horizon:* *_horizon:*"},
		{shapes: "laravel*:standard_ref laravel*:forever_ref", index: true,
			cleanUp: "Remove a tag, with its entries, with `Cache::tags(name)->flush()`."},
		{shapes: "laravel*tag:*:entries *_database_*tag:*:entries", index: true,
			cleanUp:   "Remove the references to expired entries with `php artisan cache:prune-stale-tags`.",
			retention: "Schedule that command to run every hour."},
		{shapes: "laravel*cache* laravel:{hex}:* *_database_*_cache* *-database-*-cache*", role: RoleCache, plain: true,
			retention: "Give `Cache::put` and `Cache::remember` a lifetime: without one, an entry is kept for ever."},
		{shapes: "laravel_* laravel-* laravel:*", plain: true},
	}},
	{"Django Channels", []keyKind{
		{shapes: "asgi:group:* asgi::group:* asgi:*:group:*",
			cleanUp:   "Call `group_discard` when a consumer disconnects.",
			retention: "Lower `group_expiry` in the channel layer's CONFIG (default 1 day)."},
		{shapes: "asgispecific.* asgi:specific.*",
			retention: "Lower `capacity` (default 100 messages) or `expiry` (default 60 seconds) in the channel layer's CONFIG."},
	}},
	{"Django", []keyKind{
		{shapes: "*:{int}:django.contrib.sessions.*", role: RoleSession, plain: true,
			retention: "Set `SESSION_COOKIE_AGE` (default 2 weeks)."},
		{shapes: ":{int}:* *:{int}:views.decorators.cache.*", role: RoleCache, plain: true,
			retention: "Set `TIMEOUT` in `CACHES`, and do not pass `timeout=None`, which keeps an entry for ever."},
	}},
	{"Rails", []keyKind{
		{shapes: "views/*/* *:views/*/*{hex}* *:views/*:{hex}*", role: RoleCache, plain: true,
			retention: "Rails sets no TTL by default: give `config.cache_store` the option `expires_in`."},
		{shapes: "*_session_id:{int}::{hex}", role: RoleSession, plain: true,
			retention: "Give `config.session_store` the option `expire_after`."},
	}},
	{"Rack::Attack", []keyKind{{shapes: "rack::attack:*", role: RoleCache, plain: true}}},
	{"express-session", []keyKind{{shapes: "sess:*", role: RoleSession, plain: true,
		retention: "Set `cookie.maxAge`, or the store's `ttl` (default 1 day), and leave the store's `disableTTL` off."}}},
	{"rate-limiter-flexible", []keyKind{{shapes: "rlflx:*", plain: true, fromValues: true,
		cleanUp: "Remove a counter with `limiter.delete(key)`.", retention: "Set `duration` above 0: with 0, a counter is kept for ever."}}},
	{"PHP", []keyKind{
		{shapes: "PHPREDIS_SESSION:*_LOCK", role: RoleLock, plain: true},
		{shapes: "PHPREDIS_SESSION:*", role: RoleSession, plain: true, retention: "Set `session.gc_maxlifetime` (default 24 minutes)."},
	}},
}

const (
	rqRemove = "Remove finished jobs with `registry.remove(job_id, delete_job=True)`, " +
		"on the queue's `finished_job_registry` or `failed_job_registry`."
	rqTTLs         = "Lower `result_ttl` (default 500 seconds) and `failure_ttl` (default 1 year) where jobs are enqueued."
	asynqRemove    = "Remove finished tasks with the Inspector's `DeleteAllCompletedTasks` and `DeleteAllArchivedTasks`."
	asynqRetention = "Lower the option `asynq.Retention`. Archived tasks are kept for 90 days, up to 10,000 tasks in a queue."
)

// The kinds that no glob can tell, and that are recognised in code.
var (
	sidekiqProcess   = ownerOf(sidekiq, &keyKind{})
	sidekiqHistogram = ownerOf(sidekiq, &keyKind{plain: true})
	springCacheEntry = ownerOf(SpringCache, &keyKind{role: RoleCache, plain: true,
		retention: "Spring sets no TTL by default: set `spring.cache.redis.time-to-live`, or `entryTtl` for this cache."})
	redissonObject = ownerOf(redisson, &keyKind{
		cleanUp: "Other keys belong to it, so change it only through its Redisson object, or spread the data over several objects."})
	symfonyTag = ownerOf("Symfony", &keyKind{index: true,
		cleanUp: "Remove a tag, with its entries, with `$cache->invalidateTags([$tag])`. Without the tag's key, its entries can go stale."})
)
