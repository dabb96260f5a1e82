package conf

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

// image is what a container image's name tells.
type image struct {
	// server says that it is named like an image of Redis or Valkey.
	server, valkey bool
	// official says that it is Docker's redis or the Valkey project's valkey. These
	// run the server in /data, with protected mode off and no redis.conf.
	official bool
	// variable says that a variable gives all of its name.
	variable bool
	tag      string
}

var (
	serverName = regexp.MustCompile(`(^|[-_.])(redis|valkey)` +
		`([-_]?(stack|server|cluster|bundle|master|primary|leader|slave|replica|follower|node|cache|alpine|\d+))*$`)
	officialImage = regexp.MustCompile(`^((index\.)?docker\.io/|registry-1\.docker\.io/)?((amd64|arm64v8|arm32v7)/)?redis$` +
		`|(^|/)library/redis$|(^|/)valkey/valkey$`)
	tagVersion = regexp.MustCompile(`^v?([1-9]\d?)(\.\d{1,3})?(\.\d{1,3})?($|-)`)
)

func imageOf(c *manifest.Container) image {
	name, _, _ := strings.Cut(strings.ToLower(c.Image), "@")
	var tag string
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, tag = name[:colon], name[colon+1:]
	}
	base := path.Base(name)
	if name == "" || strings.Contains(base, manifest.Hole) {
		base = strings.ToLower(c.Name)
	}
	i := image{server: serverName.MatchString(base), valkey: strings.Contains(base, "valkey")}
	i.variable = name == manifest.Hole
	i.official = !c.Built && officialImage.MatchString(name)
	if i.official || !c.Built && (base == "redis" || base == "valkey") { // other images count their own versions
		i.tag = tag
	}
	return i
}

// product returns the version in the tag, and whether that names its minor number.
// A tag such as 7 follows the newest release of its line.
func (i image) product() (product serverinfo.Product, pinned bool) {
	match := tagVersion.FindStringSubmatch(i.tag)
	if match == nil {
		return serverinfo.Product{}, false
	}
	product.Valkey = i.valkey
	for part, digits := range match[1:4] {
		product.Version[part], _ = strconv.Atoi(strings.TrimPrefix(digits, ".")) // 0 if it is left out
	}
	for _, r := range releases() {
		if match[2] == "" && r.product.Valkey == i.valkey && r.product.Version[0] == product.Version[0] {
			product = r.product
		}
	}
	return product, match[2] != ""
}
