package serverinfo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Product is a server program and its version. The zero value is unknown.
type Product struct {
	Valkey bool
	// Version is major, minor and patch.
	Version [3]int
}

// ParseProduct reads a version such as "7.2", "redis-8.6.2" or "Valkey 9.1.0",
// and so also what [Product.String] writes. A bare version is Redis.
func ParseProduct(text string) (Product, error) {
	version, valkey := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "valkey")
	version = strings.TrimLeft(strings.TrimPrefix(version, "redis"), " -:v")
	version, _, _ = strings.Cut(version, "-") // as in 8.0.0-rc1
	product, parts := Product{Valkey: valkey}, strings.Split(version, ".")
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil || i == 0 && n == 0 || len(parts) < 2 || len(parts) > len(product.Version) {
			return Product{}, fmt.Errorf("%q is not a server version: write it like 7.2, redis-8.6.2 or valkey-9.1", text)
		}
		product.Version[i] = int(n)
	}
	return product, nil
}

// Known reports whether p names a version.
func (p Product) Known() bool { return p.Version[0] > 0 }

// AtLeast reports whether p has the features of Redis major.minor. Valkey counts
// as 7.2, where it branched off.
func (p Product) AtLeast(major, minor int) bool {
	version := p.Version[:2]
	if p.Valkey {
		version = []int{7, 2}
	}
	return slices.Compare(version, []int{major, minor}) >= 0
}

// String is like "Redis 7.4.7"; empty if unknown.
func (p Product) String() string {
	if !p.Known() {
		return ""
	}
	return fmt.Sprintf("%s.%d", p.Series(), p.Version[2])
}

// Series leaves out the patch number, as in "Redis 7.4".
func (p Product) Series() string {
	name := "Redis"
	if p.Valkey {
		name = "Valkey"
	}
	return fmt.Sprintf("%s %d.%d", name, p.Version[0], p.Version[1])
}

// MarshalText implements [encoding.TextMarshaler].
func (p Product) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Product) UnmarshalText(text []byte) (err error) {
	*p, err = ParseProduct(string(text))
	return err
}
