package bench

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A shape is a seeded keyspace.
type shape struct {
	name string
	fill func(*filler)
}

var (
	tiny  = shape{"tiny", fillTiny}
	mixed = shape{"mixed", fillMixed}
	large = shape{"large", fillLarge}
	giant = shape{"giant", fillGiant}

	tinyFlat         = shape{"tiny-flat", fillTinyFlat}
	smallCollections = shape{"small-collections", fillSmallCollections}

	// Every verb is compared with its peer on mainShapes.
	mainShapes  = []shape{tiny, mixed, large, giant}
	otherShapes = []shape{
		tinyFlat, smallCollections,
		{"many-databases", fillManyDatabases}, {"long-names", fillLongNames}, {"compressed-names", fillCompressedNames},
	}
)

// farExpiry is in the year 2096, so that a kept dump never loses keys.
const farExpiry = 4_000_000_000

func (f *filler) expiry() int { return farExpiry + f.IntN(30*86400) }

// fillTiny makes 4M short strings, a quarter of them with a TTL.
func fillTiny(f *filler) {
	for i := range 4_000_000 {
		switch i % 4 {
		case 0:
			f.send("SET", "web:session:"+f.hex(32), f.hex(32), "EXAT", f.expiry())
		case 1:
			f.send("SET", fmt.Sprintf("stats:views:2026-%02d-%02d:%d", 1+f.IntN(12), 1+f.IntN(28), i), f.IntN(1e6))
		case 2:
			f.send("SET", fmt.Sprintf("user:profile:%d:email", i), f.word()+f.hex(8)+"@"+f.word()+".example")
		default:
			f.send("SET", "shop:order:"+strconv.Itoa(i), f.hex(40))
		}
	}
}

// fillTinyFlat makes 3M counters and flags whose names have no colon, most of them with a TTL.
func fillTinyFlat(f *filler) {
	for i := range 3_000_000 {
		switch i % 3 {
		case 0:
			f.send("SET", f.uuid(), 1, "PXAT", 1000*f.expiry()+f.IntN(1000))
		case 1:
			f.send("SET", "Seen_"+f.word()+"_"+strconv.Itoa(i), f.IntN(1e9), "EXAT", f.expiry())
		default:
			f.send("SET", "u"+strconv.Itoa(i)+"."+f.word(), f.word())
		}
	}
}

func fillSmallCollections(f *filler) {
	for i := range 750_000 {
		id := strconv.Itoa(i)
		f.send("HSET", "game:player:"+id, "level", f.IntN(99), "name", f.word())
		f.send("SADD", "game:friends:"+id, f.IntN(1e6), f.IntN(1e6), f.IntN(1e6))
		f.send("ZADD", "game:scores:"+id, f.Float64(), f.word(), f.Float64(), f.hex(6))
		f.send("RPUSH", "game:inbox:"+id, f.word(), f.word(), f.word())
	}
}

func fillManyDatabases(f *filler) {
	for i := range 1_000_000 {
		if i%62_500 == 0 {
			f.send("SELECT", i/62_500)
		}
		f.send("SET", fmt.Sprintf("%s:%s:%d", f.word(), f.word(), i), f.hex(48), "EXAT", f.expiry())
	}
}

func fillLongNames(f *filler) {
	for i := range 500_000 {
		f.send("SET", fmt.Sprintf("api:response:https://%s.example/v2/%s/%d/%s?token=%s&trace=%s",
			f.word(), f.word(), i, f.uuid(), f.hex(64), f.hex(96)), f.hex(16))
	}
}

func fillCompressedNames(f *filler) {
	for i := range 1_000_000 {
		f.send("SET", strings.Repeat("com.example.shop.", 4)+f.word()+":"+strconv.Itoa(i), strings.Repeat(f.word(), 20))
	}
}

// fillMixed makes 1M keys: 60% JSON strings, the rest collections of which one
// in 500 is too long for a compact encoding.
func fillMixed(f *filler) {
	for i := range 1_000_000 {
		length := 2 + f.IntN(14)
		if f.IntN(500) == 0 {
			length = 600 + f.IntN(600)
		}
		id := strconv.Itoa(i)
		switch i % 10 {
		case 0, 1:
			f.send("SET", "web:session:"+f.uuid(), f.json(100+f.IntN(300)), "EXAT", f.expiry())
		case 2, 3, 4, 5:
			f.send("SET", "cache:product:"+id, f.json(100+f.IntN(600)))
		case 6:
			f.collection("HSET", "shop:cart:"+id, length, func(n int) []any { return []any{"item" + strconv.Itoa(n), f.word() + f.hex(8)} })
		case 7:
			f.collection("RPUSH", "feed:user:"+id+":recent", length, func(int) []any { return []any{f.word() + f.hex(12)} })
		case 8:
			f.collection("SADD", "tags:product:"+id, length, func(n int) []any { return []any{f.word() + strconv.Itoa(n)} })
		default:
			f.collection("ZADD", "rank:board:"+id, length, func(int) []any { return []any{f.IntN(1e6), f.hex(12)} })
		}
	}
}

// fillLarge makes 50,000 JSON values of 2 to 40 KB.
func fillLarge(f *filler) {
	for i := range 50_000 {
		f.send("SET", "cache:page:"+strconv.Itoa(i), f.json(2000+f.IntN(1+f.IntN(38_000))))
	}
}

// giantLength is the number of elements in each key of the giant shape.
const giantLength = 2_000_000

// fillGiant makes big:hash:1, big:set:1, big:zset:1, big:list:1 and big:stream:1.
func fillGiant(f *filler) {
	for _, kind := range giantKinds {
		f.giantKey(kind, "big:"+kind+":1")
	}
}

var giantKinds = []string{"hash", "set", "zset", "list", "stream"}

func (f *filler) giantKey(kind, key string) {
	switch kind {
	case "hash":
		f.collection("HSET", key, giantLength, func(int) []any { return []any{f.hex(16), f.hex(32)} })
	case "set":
		f.collection("SADD", key, giantLength, func(int) []any { return []any{f.hex(16)} })
	case "zset":
		f.collection("ZADD", key, giantLength, func(int) []any { return []any{f.IntN(1e9), f.hex(16)} })
	case "list":
		f.collection("RPUSH", key, giantLength, func(int) []any { return []any{f.hex(32)} })
	case "stream":
		for i := range giantLength {
			f.send("XADD", key, strconv.Itoa(1_700_000_000_000+7*i)+"-0", "event", f.word(), "user", f.hex(16))
		}
	}
}

// random makes the content of keys.
type random struct{ *rand.Rand }

func (r random) hex(length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = "0123456789abcdef"[r.IntN(16)]
	}
	return string(text)
}

func (r random) uuid() string {
	return r.hex(8) + "-" + r.hex(4) + "-4" + r.hex(3) + "-a" + r.hex(3) + "-" + r.hex(12)
}

var words = strings.Fields("amber basket canvas denim ember fabric garden harbour indigo jacket kettle lantern marble nickel " +
	"olive pepper quartz ribbon saddle timber umber velvet walnut yarn zinc")

func (r random) word() string { return words[r.IntN(len(words))] }

// json returns a document of about size bytes that compresses as real ones do.
func (r random) json(size int) string {
	doc := []byte(`{"items":[`)
	for len(doc) < size {
		doc = fmt.Appendf(doc, `{"id":%d,"sku":"%s","name":"%s %s","price":%d.%02d},`, r.IntN(1e7), r.hex(12), r.word(), r.word(), r.IntN(500), r.IntN(100))
	}
	return string(doc[:len(doc)-1]) + "]}"
}
