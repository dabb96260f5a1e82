package examples

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// shopClock is when the dump claims to have been saved. TTLs of minutes are
// believable from there, and still lie decades ahead for a server that loads it.
var shopClock = time.Date(2060, time.March, 1, 12, 0, 0, 0, time.UTC)

const (
	day       = 24 * time.Hour
	products  = 400
	customers = 600
)

var (
	materials = strings.Fields("oak linen copper wool slate cedar glass cotton steel clay")
	goods     = strings.Fields("lamp chair kettle blanket shelf vase desk rug mirror bowl")
	cities    = strings.Fields("Lisbon Oslo Kyoto Lagos Quito Perth Turin Austin")
)

// shop queues the commands that build the example keyspace, the same each time.
type shop struct {
	pipe   redis.Pipeliner
	random *rand.Rand
}

func fillShop(client *redis.Client) error {
	s := shop{pipe: client.Pipeline(), random: rand.New(rand.NewPCG(2060, 3))}
	s.catalogue()
	s.customers()
	s.sessions()
	s.bigKeys()
	s.badNames()
	s.jobQueue()
	s.orderEvents()
	s.do("SELECT", 1)
	s.pageCache()
	s.do("SELECT", 0)
	_, err := s.pipe.Exec(context.Background())
	return err
}

func (s *shop) do(args ...any) { s.pipe.Do(context.Background(), args...) }

func (s *shop) pick(words []string) string { return words[s.random.IntN(len(words))] }

func (s *shop) hex(digits int) string {
	return fmt.Sprintf("%016x%016x", s.random.Uint64(), s.random.Uint64())[:digits]
}

func (s *shop) uuid() string {
	return fmt.Sprintf("%s-%s-4%s-a%s-%s", s.hex(8), s.hex(4), s.hex(3), s.hex(3), s.hex(12))
}

func (s *shop) within(span time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(span)))
}

// expire gives key between a tenth and all of its lifetime still to live.
func (s *shop) expire(key string, lifetime time.Duration) {
	s.do("PEXPIREAT", key, shopClock.Add(lifetime/10+s.within(lifetime*9/10)).UnixMilli())
}

func (s *shop) productName() string { return s.pick(materials) + " " + s.pick(goods) }

func (s *shop) catalogue() {
	for id := 1; id <= products; id++ {
		s.do("HSET", fmt.Sprint("shop:product:", id), "name", s.productName(), "cents", 500+s.random.IntN(20000), "category", s.pick(goods))
		s.do("ZADD", "shop:ranking:bestsellers", s.random.IntN(900), id)
		s.do("SADD", "shop:category:"+s.pick(goods), id)
	}
	// Problem: one long field costs this hash its compact encoding.
	s.do("HSET", "shop:product:42", "description", strings.Repeat("Made by hand, and made to last. ", 12))
	// Problem: many small strings that bucket hashes would hold far more cheaply.
	for id := 1; id <= 2000; id++ {
		s.do("SET", fmt.Sprint("shop:stock:", 10000+id), s.random.IntN(250))
	}
	for ago := 1; ago <= 14; ago++ {
		date := shopClock.AddDate(0, 0, -ago).Format(time.DateOnly)
		for id := 1; id <= 20; id++ {
			key := fmt.Sprintf("stats:views:%s:%d", date, id)
			s.do("SET", key, s.random.IntN(5000))
			s.expire(key, 30*day)
		}
	}
}

func (s *shop) customers() {
	for id := 1; id <= customers; id++ {
		s.do("HSET", fmt.Sprint("shop:user:", id), "email", fmt.Sprintf("customer%d@example.com", id), "city", s.pick(cities), "orders", s.random.IntN(30))
	}
	for id := 1; id <= 250; id++ {
		key := fmt.Sprint("shop:cart:", id)
		if id%50 == 0 { // Problem: an older release kept carts as strings.
			s.do("SET", key, fmt.Sprintf(`{"%d":1}`, 1+s.random.IntN(products)))
		} else {
			for range 1 + s.random.IntN(6) {
				s.do("HSET", key, 1+s.random.IntN(products), 1+s.random.IntN(3))
			}
		}
		s.expire(key, 7*day)
	}
	for order := 9001; order <= 9012; order++ {
		key := fmt.Sprint("shop:lock:", order)
		s.do("SET", key, s.hex(16))
		if order > 9003 { // Problem: three locks are never released.
			s.expire(key, time.Minute)
		}
	}
}

func (s *shop) sessions() {
	for i := range 900 {
		key := "web:session:" + s.uuid()
		s.do("SET", key, fmt.Sprintf(`{"user":%d,"csrf":"%s","locale":"en","last_page":"/products/%d"}`, 1+s.random.IntN(customers), s.hex(32), 1+s.random.IntN(products)))
		if i%3 != 0 { // Problem: one session in three never expires.
			s.expire(key, 2*time.Hour)
		}
	}
}

func (s *shop) bigKeys() {
	// Problem: a string over 10 KB.
	items := make([]string, 3000)
	for i := range items {
		items[i] = fmt.Sprintf(`{"sku":%d,"name":"%s","in_stock":true,"currency":"EUR"}`, 10001+i, s.productName())
	}
	s.do("SET", "shop:feed:catalogue", "["+strings.Join(items, ",")+"]")

	// Problem: a hash over 1 MB, with few fields.
	for id := 1; id <= products; id++ {
		card := fmt.Sprintf(`<li class="review"><b>%s</b> Arrived on time and looks as pictured.</li>`, s.productName())
		s.do("HSET", "shop:reviews:rendered", fmt.Sprint("product:", id), strings.Repeat(card, 25+s.random.IntN(40)))
	}

	// Problem: a sorted set that is never trimmed, scored by time.
	for order := 1; order <= 9000; order++ {
		s.do("ZADD", "shop:orders:by-time", shopClock.Add(-time.Duration(9000-order)*time.Hour).Unix(), fmt.Sprint("order:", order))
	}

	// Problem: a list that is small in bytes, and too long.
	for range 6000 {
		s.do("RPUSH", "shop:views:recent", 1+s.random.IntN(products))
	}
}

// badNames are all problems.
func (s *shop) badNames() {
	s.do("SET", "maintenance", "off")
	s.do("SET", "shop:cart:undefined", "{}")
	s.do("SET", "shop:wishlist:[object Object]", "[]")
	s.do("SET", "shop:search:oak desk", "[12,40,311]")
	s.do("SET", "Shop:banner:spring", "Spring sale")
	for id := 1; id <= 30; id++ {
		s.do("SET", fmt.Sprint("tmp_import_", id), s.hex(24))
	}
	for id := 1; id <= 12; id++ {
		key := fmt.Sprintf("shop:reset:customer%d@example.com", id)
		s.do("SET", key, s.hex(32))
		s.expire(key, time.Hour)
	}
	for id := 1; id <= 8; id++ {
		name := fmt.Sprint("shop:coupon:", id)
		s.do("SET", fmt.Sprintf("\xac\xed\x00\x05t\x00%c%s", len(name), name), 5*id)
	}
}

// jobQueue has the keys of Sidekiq, which must never be evicted.
func (s *shop) jobQueue() {
	job := func(class, queue string) string {
		return fmt.Sprintf(`{"class":"%s","queue":"%s","args":[%d],"retry":true,"jid":"%s"}`, class, queue, 1+s.random.IntN(9000), s.hex(24))
	}
	s.do("SADD", "queues", "default", "mailers")
	for range 40 {
		s.do("LPUSH", "queue:default", job("SyncStockJob", "default"))
	}
	for range 300 {
		s.do("LPUSH", "queue:mailers", job("ReceiptMailJob", "mailers"))
	}
	for range 15 {
		s.do("ZADD", "retry", shopClock.Add(s.within(time.Hour)).Unix(), job("ReceiptMailJob", "mailers"))
		s.do("ZADD", "schedule", shopClock.Add(s.within(day)).Unix(), job("SyncStockJob", "default"))
	}
	s.do("MSET", "stat:processed", 184302, "stat:failed", 97)
	for ago := range 7 {
		key := "stat:processed:" + shopClock.AddDate(0, 0, -ago).Format(time.DateOnly)
		s.do("SET", key, 2000+s.random.IntN(900))
		s.expire(key, 5*365*day)
	}
}

func (s *shop) orderEvents() {
	const key, events = "shop:events:orders", 1500
	for i := range events {
		id := fmt.Sprint(shopClock.Add(-time.Duration(events-i)*3*time.Minute).UnixMilli(), "-0")
		s.do("XADD", key, id, "order", 7501+i, "state", s.pick([]string{"placed", "paid", "shipped"}))
	}
	s.do("XGROUP", "CREATE", key, "shipping", "$")
	// Problem: a consumer took 600 entries and never acknowledged them.
	s.do("XGROUP", "CREATE", key, "invoicing", "0")
	s.do("XREADGROUP", "GROUP", "invoicing", "worker-1", "COUNT", 600, "STREAMS", key, ">")
}

func (s *shop) pageCache() {
	for id := 1; id <= 120; id++ {
		key := fmt.Sprint("cache:page:", id)
		s.do("SET", key, "<main>"+strings.Repeat("<p>"+s.productName()+"</p>", 20+s.random.IntN(60))+"</main>")
		s.expire(key, 15*time.Minute)
	}
}
