package conf

import (
	"path"
	"regexp"
	"slices"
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
	// likely says that it has Redis's port, or that the variable or folder it comes from is named after it.
	likely bool
	tag    string
}

var (
	serverName = regexp.MustCompile(`(^|[-_.])(redis|valkey)` +
		`([-_]?(stack|server|cluster|bundle|master|primary|leader|slave|replica|follower|node|cache|alpine|\d+))*$`)
	officialImage = regexp.MustCompile(`^((index\.)?docker\.io/|registry-1\.docker\.io/)?((amd64|arm64v8|arm32v7)/)?redis$` +
		`|(^|/)library/redis$|(^|/)valkey/valkey$`)
	mentionsProduct  = regexp.MustCompile(`redis|valkey`)
	namedAfterServer = regexp.MustCompile(`(?i)(redis|valkey)([_-](image|img|repo|repository))?[}:/ ]`)
	tagVersion       = regexp.MustCompile(`^v?([1-9]\d?)(\.\d{1,3})?(\.\d{1,3})?($|-)`)
)

func splitImage(reference string) (name, tag string) {
	name, _, _ = strings.Cut(strings.ToLower(reference), "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon], name[colon+1:]
	}
	return name, ""
}

func imageOf(c *manifest.Container) image {
	name, tag := splitImage(c.Image)
	base := path.Base(name)
	unnamed := name == "" || strings.Contains(base, manifest.Hole)
	if unnamed {
		usual, _ := splitImage(c.UsualImage)
		if base = path.Base(usual); !serverName.MatchString(base) {
			base = strings.ToLower(c.Name)
		}
	}
	i := image{server: serverName.MatchString(base), valkey: strings.Contains(base, "valkey")}
	i.variable = name == manifest.Hole
	i.likely = slices.Contains(c.Ports, "6379") || (unnamed || c.Built) && namedAfterServer.MatchString(c.ImageSource+" ")
	i.official = !c.Built && officialImage.MatchString(name)
	if i.official || !c.Built && (base == "redis" || base == "valkey") { // other images count their own versions
		i.tag = tag
	}
	return i
}

// whyUnknown says why an image is not known to be an official one.
func whyUnknown(c *manifest.Container) string {
	switch name, _ := splitImage(c.Image); {
	case c.Built:
		return "the image is built from a Dockerfile"
	case name == "":
		return "the file names no image"
	case strings.Contains(name, manifest.Hole):
		return "the image's name comes from a variable"
	}
	return "the image is not an official one"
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
