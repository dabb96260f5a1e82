// Package examples holds the inputs that the manual's examples read.
//
// shop.rdb is a small web shop with planted problems. Start at shop_test.go for
// what it holds. `go generate ./examples` makes it again, with the oldest
// installed server, which has to be Redis 6.2 for every later one to load it.
package examples

//go:generate env REDISOPS_WRITE_EXAMPLES=1 go test -run TestShopDumpHoldsTheShop -count 1 .
