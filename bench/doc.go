// Package bench times whole redisops processes beside their peers, in one run
// and on the same inputs. It holds only benchmarks: run them with `make bench`,
// or some of them with `make bench ONLY=Bigkeys`.
//
// Generated dumps are kept in .bench, or in $REDISOPS_BENCH_DIR.
package bench
