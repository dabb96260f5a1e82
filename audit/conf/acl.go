package conf

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// acl collects the users of "user" lines or of an ACL file.
type acl struct {
	users []serverinfo.User
	index map[string]int
}

func (p *parser) userLine(args []string) *objection {
	if len(args) == 0 {
		return &objection{reason: "needs a name"}
	}
	if strings.IndexAny(args[0], "><#!") == 0 {
		args[0] = serverinfo.SecretSet // the name was left out, and this is a password
	}
	user := serverinfo.NewUser(args[0], args[1:])
	user.Place, user.InArguments = p.place, p.inArguments
	if i, repeated := p.acl.index[user.Name]; repeated {
		p.acl.users[i] = user
		if p.since7 {
			return &objection{"repeats the name of an earlier user", "Put all of a user's rules on one line."}
		}
	} else {
		if p.acl.index == nil {
			p.acl.index = map[string]int{}
		}
		p.acl.index[user.Name] = len(p.acl.users)
		p.acl.users = append(p.acl.users, user)
	}
	return p.checkRules(args[1:])
}

// permissions is as much of a user or selector as decides whether a rule is valid.
type permissions struct {
	allKeys, allChannels bool
	passwordHashes       map[string]bool
}

func (p *parser) blankPermissions() *permissions {
	return &permissions{allChannels: p.node.Settings["acl-pubsub-default"].Value == "allchannels", passwordHashes: map[string]bool{}}
}

func (p *parser) checkRules(rules []string) *objection {
	user := p.blankPermissions()
	current := user
	for i, rule := range rules {
		if current == user && p.since7 && strings.HasPrefix(rule, "(") {
			current, rule = p.blankPermissions(), rule[1:]
		}
		words, closes := []string{rule}, false
		if current != user {
			rule, closes = strings.CutSuffix(rule, ")")
			words = strings.Fields(rule)
		}
		for _, word := range words {
			if reason := p.checkRule(current, word, current == user); reason != "" {
				return &objection{reason: fmt.Sprintf("has a rule, number %d after the name, that %s", i+1, reason)}
			}
		}
		if closes {
			current = user
		}
	}
	if current != user {
		return &objection{reason: "opens a selector and does not close it"}
	}
	return nil
}

// checkRule applies a rule, and returns why it is invalid or "".
func (p *parser) checkRule(to *permissions, rule string, ofUser bool) string {
	lower := strings.ToLower(rule)
	switch {
	case rule == "" || lower == "allcommands" || lower == "nocommands":
	case p.release.product.Valkey && (lower == "alldbs" || lower == "resetdbs" || strings.HasPrefix(lower, "db=")):
	case lower == "allkeys" || rule == "~*" || lower == "resetkeys":
		to.allKeys = lower != "resetkeys"
	case lower == "allchannels" || rule == "&*" || lower == "resetchannels":
		to.allChannels = lower != "resetchannels"
	case rule[0] == '~' || rule[0] == '%' && p.since7 && strings.HasPrefix(strings.TrimLeft(lower[1:], "rw"), "~"):
		if to.allKeys {
			return "adds a key pattern after all keys were granted (put resetkeys before it)"
		}
	case rule[0] == '&':
		if to.allChannels {
			return "adds a channel pattern after all channels were granted (put resetchannels before it)"
		}
	case rule[0] == '+' || rule[0] == '-':
		return p.checkCommandRule(lower)
	case !ofUser:
		return "is not allowed in a selector"
	default:
		return p.checkLoginRule(to, rule)
	}
	return ""
}

func (p *parser) checkLoginRule(to *permissions, rule string) string {
	lower, hash := strings.ToLower(rule), rule[1:]
	switch {
	case slices.Contains([]string{"on", "off", "sanitize-payload", "skip-sanitize-payload"}, lower) || lower == "clearselectors" && p.since7:
		return ""
	case lower == "reset":
		*to = *p.blankPermissions()
		return ""
	case lower == "nopass" || lower == "resetpass":
		clear(to.passwordHashes)
		return ""
	case rule[0] == '>' || rule[0] == '<':
		sum := sha256.Sum256([]byte(rule[1:]))
		hash = hex.EncodeToString(sum[:])
	case rule[0] != '#' && rule[0] != '!':
		return "is not an ACL rule (a password needs > before it)"
	case len(hash) != hex.EncodedLen(sha256.Size) || strings.Trim(hash, "0123456789abcdef") != "":
		return "is not a password hash of 64 lower-case hexadecimal digits"
	}
	adds := rule[0] == '>' || rule[0] == '#'
	if !adds && !to.passwordHashes[hash] {
		return "removes a password that the user does not have"
	}
	to.passwordHashes[hash] = adds
	return ""
}

func (p *parser) checkCommandRule(rule string) string {
	command, subcommand, hasSubcommand := strings.Cut(rule[1:], "|")
	subcommands, known := p.release.commands[command]
	switch {
	case known && hasSubcommand && (subcommand == "" || rule[0] == '-' && len(subcommands) == 0):
		return "cannot name a subcommand there"
	case !known || hasSubcommand && len(subcommands) > 0 && !slices.Contains(subcommands, subcommand):
		p.addDoubt(doubt{
			message:   fmt.Sprintf("A rule of this user names a command or category that %s does not have.", p.release),
			fix:       "Compare the rules with ACL CAT and COMMAND LIST.",
			forModule: true,
		})
	}
	return ""
}

// finishUsers settles who may log in. A definition of "default", and an ACL file
// even without one, take the place of requirepass.
func (p *parser) finishUsers(substitute string) {
	named := p.node.Settings["aclfile"]
	requirepass := p.node.Settings["requirepass"]
	switch {
	case named.Value != "" && len(p.acl.users) > 0:
		p.reportAt(named.Place, serverinfo.ProblemFatal, "aclfile is not allowed together with user lines.", "Move the user lines into the ACL file.")
		return
	case named.Value != "":
		requirepass = serverinfo.Setting{}
		if !p.readACLFile(named.Value, substitute) {
			return
		}
	case substitute != "":
		p.note("%s was not read, because no aclfile line names an ACL file.", substitute)
	}
	if _, defined := p.acl.index["default"]; !defined {
		if slices.ContainsFunc([]string{"requirepass", "user", "aclfile"}, func(name string) bool { return slices.Contains(p.spoiled, name) }) {
			return
		}
		p.acl.users = append(p.acl.users, serverinfo.DefaultUser(requirepass))
	}
	p.node.Users = p.acl.users
}

func (p *parser) readACLFile(named, substitute string) bool {
	if p.mounts != nil && substitute == "" {
		lines, _, err := p.readMounted(named)
		if err != nil {
			p.note("The ACL file %v, so the users are unknown. Give a copy with --aclfile.", err)
			return false
		}
		p.applyACLLines(lines)
		return true
	}
	path, read := substitute, func(path string) (content, error) { return readFile(path, maxBytes) }
	if path == "" {
		p.noteAssumedDir(named)
		path, read = p.files.resolve(named), p.files.read
	}
	p.node.Files = append(p.node.Files, path)
	c, err := read(path)
	if err != nil {
		p.note("The ACL file %s was not read (%v), so the users are unknown. Give a copy with --aclfile.", path, err)
		return false
	}
	p.applyACLLines(p.appendLines(nil, path, c))
	return true
}

func (p *parser) applyACLLines(lines []line) {
	for _, l := range lines {
		p.place = l.place
		// Unlike redis.conf, an ACL file has no quoting.
		words := strings.FieldsFunc(strings.Trim(l.text, " \t\r\n"), func(r rune) bool { return r == ' ' })
		switch {
		case len(words) == 0 || words[0][0] == '#' && p.release.product.AtLeast(8, 8):
		case words[0][0] == '#':
			p.report(serverinfo.ProblemFatal, "An ACL file may hold comments only from Redis 8.8.", "Remove the line.")
		case p.skipsVariable(words[0], words):
		case words[0] != "user":
			p.report(serverinfo.ProblemFatal, `Each line of an ACL file must begin with "user", in lower case.`, "")
		default:
			if objected := p.userLine(words[1:]); objected != nil {
				p.refuse("user", l.text, *objected)
			}
		}
	}
}
