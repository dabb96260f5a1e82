package conn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPort         = "6379"
	defaultSentinelPort = "26379"
	encodingAdvice      = "write any of / ? # % @ in a password as %2F %3F %23 %25 %40, or leave it out and set REDISCLI_AUTH"
)

// Address is a server argument, taken apart. Printing it shows no credentials.
type Address struct {
	// Endpoints holds one host:port or socket path, or the sentinels to ask.
	Endpoints []string
	// MasterName is set for a Sentinel group only.
	MasterName string
	TLS        bool
	// DB is nil unless the address names a database.
	DB *int

	credentials Credentials
}

// Credentials are an ACL user, empty for the default one, and a password.
type Credentials struct{ User, Password string }

// User returns the ACL user that the address names, if any.
func (a *Address) User() string { return a.credentials.User }

// IsAddress reports whether arg is meant as a server: it has a URL's scheme, or
// the form host:port. A file of the same name is for the caller to prefer.
func IsAddress(arg string) bool {
	if scheme, _, found := strings.Cut(arg, "://"); found {
		return !strings.ContainsAny(scheme, `/\`)
	}
	_, err := withPort(arg[strings.LastIndexByte(arg, '@')+1:], "")
	return err == nil
}

// ParseAddress reads host:port or a URL:
//
//	redis://[[user]:password@]host[:port][/db]      also rediss, valkey and valkeys
//	unix://[[user]:password@]/path[?db=N]
//	sentinel://[[user]:password@]host[:port],.../master-name[/db]
//
// No error quotes any part of arg, because a mistyped password can be anywhere in it.
func ParseAddress(arg string) (Address, error) {
	scheme, rest, found := strings.Cut(arg, "://")
	if !found {
		scheme, rest = "redis", arg
	}
	if strings.Contains(rest, "#") {
		return Address{}, errors.New("the server address has a #: " + encodingAdvice)
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	scheme = strings.ToLower(scheme)
	if strings.Contains(query, "@") || strings.Contains(path, "@") && (scheme != "unix" || authority != "" && !strings.HasSuffix(authority, "@")) {
		return Address{}, errors.New("the server address has an @ after its host: " + encodingAdvice)
	}

	var a Address
	hosts, err := a.readCredentials(authority)
	if err != nil {
		return Address{}, err
	}
	switch scheme {
	case "redis", "valkey", "rediss", "valkeys":
		a.TLS = scheme == "rediss" || scheme == "valkeys"
		err = a.readServer(hosts, path)
	case "unix":
		err = a.readSocket(hosts, path)
	case "sentinel":
		err = a.readSentinels(hosts, path)
	default:
		err = errors.New("the server address has an unknown scheme: use redis://, rediss://, valkey://, valkeys://, unix://, sentinel:// or host:port")
	}
	if err == nil {
		err = a.readQuery(query)
	}
	if err != nil {
		return Address{}, err
	}
	return a, nil
}

func (a *Address) readCredentials(authority string) (hosts string, err error) {
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return authority, nil
	}
	user, password, both := strings.Cut(authority[:at], ":")
	if !both {
		user, password = "", user // as redis-cli reads it
	}
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	if userErr != nil || passwordErr != nil {
		return "", errors.New("the user or password in the server address has a % that is not an escape: " + encodingAdvice)
	}
	a.credentials = Credentials{User: user, Password: password}
	return authority[at+1:], nil
}

func (a *Address) readServer(host, path string) error {
	if strings.Contains(host, ",") {
		return errors.New("the server address lists several hosts: name any one node of a cluster, or use sentinel://host:port,host:port/master-name")
	}
	endpoint, err := withPort(host, defaultPort)
	if err != nil {
		return err
	}
	a.Endpoints = []string{endpoint}
	return a.readDB(strings.TrimSuffix(path, "/"))
}

func (a *Address) readSocket(host, path string) error {
	path, err := url.PathUnescape(path)
	if host != "" || path == "" || err != nil {
		return errors.New("a socket address needs an absolute path, as in unix:///run/redis/redis.sock")
	}
	a.Endpoints = []string{"/" + path}
	return nil
}

func (a *Address) readSentinels(hosts, path string) error {
	for host := range strings.SplitSeq(hosts, ",") {
		endpoint, err := withPort(host, defaultSentinelPort)
		if err != nil {
			return err
		}
		a.Endpoints = append(a.Endpoints, endpoint)
	}
	name, db, _ := strings.Cut(path, "/")
	name, err := url.PathUnescape(name)
	if name == "" || err != nil {
		return errors.New("a Sentinel address needs the master's name, as in sentinel://host:26379,host:26379/mymaster")
	}
	a.MasterName = name
	return a.readDB(db)
}

func (a *Address) readQuery(query string) error {
	for parameter := range strings.SplitSeq(query, "&") {
		db, isDB := strings.CutPrefix(parameter, "db=")
		if !isDB && parameter != "" {
			return errors.New("the server address has a parameter other than db=N: use the connection flags instead (see --help)")
		}
		if err := a.readDB(db); err != nil {
			return err
		}
	}
	return nil
}

func (a *Address) readDB(text string) error {
	if text == "" {
		return nil
	}
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return errors.New("the database in the server address is not a number: write it as in redis://host:6379/2")
	}
	db := int(number)
	if a.DB != nil && *a.DB != db {
		return errors.New("the server address names two databases: keep one")
	}
	a.DB = &db
	return nil
}

// withPort checks a host and adds the fallback port if it has none.
func withPort(text, fallback string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":" + fallback)
	}
	if err != nil || host == "" || strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`/\?#@,[]`, r) }) {
		return "", errors.New("the server address has no valid host: write it as host:6379, or [::1]:6379 for IPv6")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", errors.New("the port in the server address is not a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}

// String returns the address without credentials, in a form that
// [ParseAddress] reads back.
func (a Address) String() string {
	text, dbPrefix := strings.Join(a.Endpoints, ","), "/"
	switch {
	case a.MasterName != "":
		text = "sentinel://" + text + "/" + url.PathEscape(a.MasterName)
	case slices.ContainsFunc(a.Endpoints, isSocket):
		text, dbPrefix = "unix://"+(&url.URL{Path: text}).EscapedPath(), "?db="
	case a.TLS:
		text = "rediss://" + text
	case a.DB != nil:
		text = "redis://" + text
	}
	if a.DB != nil {
		text += fmt.Sprint(dbPrefix, *a.DB)
	}
	return text
}

func isSocket(endpoint string) bool { return strings.HasPrefix(endpoint, "/") }

// Database returns the database that the address or else --db names, or nil if neither does.
func (a Address) Database(flag *int) (*int, error) {
	if a.DB != nil && flag != nil && *a.DB != *flag {
		return nil, fmt.Errorf("%s names database %d, but --db names %d: keep one", a, *a.DB, *flag)
	}
	return cmp.Or(a.DB, flag), nil
}
