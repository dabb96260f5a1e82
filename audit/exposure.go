package audit

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

const overridden = "requirepass-overridden"

func exposureChecks() []check {
	return []check{{
		Rule: rule.Rule{
			ID: "no-auth", Title: "No password is needed, or an obvious one",
			Trigger: "An enabled user has nopass, or one of seven passwords that attackers try first, such as the sample file's. Low if only this machine can connect (bind, or protected mode) or the user may only PING; medium if the settings that decide it cannot be read.",
			Why:     "Whoever reaches the port has all of that user's rights.",
			Fix:     "Give clients, replicas (masterauth) and Sentinels (auth-pass) the password first, then require it. Bind only the addresses that need to be served.",
		},
		grade: always(critical), judge: noAuth,
	}, {
		Rule: rule.Rule{
			ID: overridden, Title: "The password is not enforced",
			Trigger: "requirepass is set, yet the default user has nopass. Critical if other machines can connect.",
			Why:     "A `user default` line, or an ACL file without one, wins over requirepass. The server is open while its settings show a password.",
			Fix:     "Put the password on the default user, in the line or file that defines it.",
		},
		grade: always(high), judge: passwordOverridden,
	}, {
		Rule: rule.Rule{
			ID: "admin-commands-enabled", Title: "Clients may debug the server or load code",
			Trigger: "enable-debug-command, enable-module-command or enable-protected-configs is yes. Low if it is local.",
			Why:     "A client can then crash the server, run native code in it, or make it write files anywhere.",
			Fix:     "Set it to no. It takes effect at the next restart; read first what that restart would lose.",
		},
		grade: always(high), judge: adminCommands,
	}}
}

// users is nil, with the lack recorded, if they are unknown.
func (v *view) users() []serverinfo.User {
	switch {
	case v.node.Users != nil:
	case v.node.Origin == serverinfo.OriginConf:
		v.needsFlag("needs the ACL file that the configuration names", "--aclfile")
	default:
		v.from(serverinfo.InputACL)
	}
	return v.node.Users
}

// defaultIsOpen reports whether a client that sends no password is served.
func (v *view) defaultIsOpen() bool {
	if v.node.Users == nil && v.node.Open != nil {
		return *v.node.Open
	}
	return slices.ContainsFunc(v.users(), func(u serverinfo.User) bool { return u.Name == "default" && u.Enabled && u.NoPass })
}

// reachable reports whether other machines may connect.
func (v *view) reachable() bool {
	if v.node.Remote {
		return true
	}
	tlsPort, _ := v.node.Settings.Int("tls-port") // absent from builds without TLS
	if v.number("port") == 0 && tlsPort == 0 {
		return false
	}
	addresses := strings.Fields(v.setting("bind"))
	modern := v.node.Product.AtLeast(7, 0) || !v.node.Product.Known()
	// An empty bind means every address before Redis 7, and none from then on.
	if !slices.ContainsFunc(addresses, isPublic) && (modern || len(addresses) > 0) {
		return false
	}
	// Before Redis 7, any bind line switches protected mode off.
	protected := v.on("protected-mode") && v.defaultIsOpen() && (modern || len(addresses) == 0)
	return !protected
}

func isPublic(bound string) bool {
	bound = strings.TrimPrefix(bound, "-")
	address, err := netip.ParseAddr(bound)
	return !strings.EqualFold(bound, "localhost") && (err != nil || !address.IsLoopback())
}

// changeUser gives the steps that add ACL rules to a user and make them last.
func (v *view) changeUser(name, rules string) []string {
	steps := append(v.setNow(), fmt.Sprintf("ACL SETUSER %s %s", word(name), rules))
	switch {
	case v.node.Origin == serverinfo.OriginLive && v.node.Settings["aclfile"].Value != "":
		return append(steps, "ACL SAVE")
	case v.node.Info["config_file"] != "" && !v.managed():
		return append(steps, "CONFIG REWRITE")
	}
	return append(steps, "# copy the user's line from ACL LIST to the ACL file, or else to redis.conf")
}

func (v *view) requirePassword(user string) []string {
	return append([]string{"# first give a <password> from ACL GENPASS to all who connect"}, v.changeUser(user, "resetpass ><password>")...)
}

func (v *view) passwordIgnored() bool { return v.setting("requirepass") != "" && v.defaultIsOpen() }

func noAuth(v *view) {
	users := v.node.Users
	if users == nil && v.node.Open != nil && *v.node.Open {
		users = []serverinfo.User{serverinfo.DefaultUser(serverinfo.Setting{})}
	}
	for _, user := range users {
		if user.Enabled && (user.Guessable() || user.NoPass && (user.Name != "default" || !v.surely(v.passwordIgnored))) {
			v.report(v.openUser(&user))
		}
	}
	v.users()
}

func (v *view) openUser(user *serverinfo.User) finding {
	f := finding{
		subject: spell(user.Name), cite: []string{"bind", "protected-mode"}, place: user.Place,
		evidence: []string{fmt.Sprintf("user %s on nopass", word(user.Name))}, commands: v.requirePassword(user.Name),
	}
	weakness := "needs no password"
	if user.Guessable() {
		weakness, f.evidence = "has a password that attackers try first", nil
		if user.Implicit {
			f.place, f.commands = v.node.Settings["requirepass"].Place, append(f.commands[:1], v.set(change{"requirepass", "<password>"})...)
		}
	}
	var reachable bool
	reach := "and other machines can connect"
	switch {
	case user.MayOnly("ping", "hello", "auth", "quit"):
		f.grade, reach = always(low), "but may do no more than PING"
	case !v.knows(func() { reachable = v.reachable() }):
		f.grade, reach = always(medium), "and whether other machines can connect is unknown"
	case !reachable:
		f.grade, reach = always(low), "but only this machine can connect"
	}
	f.message = fmt.Sprintf("The user %s %s, %s.", spell(user.Name), weakness, reach)
	return f
}

func passwordOverridden(v *view) {
	if v.surely(func() bool { return !v.defaultIsOpen() }) || !v.passwordIgnored() {
		return
	}
	f := finding{
		message: "requirepass is set, but the server lets clients in without a password.",
		cite:    []string{"requirepass", "bind", "protected-mode"}, evidence: []string{"user default on nopass"}, commands: v.requirePassword("default"),
	}
	if i := slices.IndexFunc(v.node.Users, func(u serverinfo.User) bool { return u.Name == "default" }); i >= 0 {
		f.place = v.node.Users[i].Place
	}
	if v.surely(v.reachable) {
		f.grade = always(critical)
	}
	v.report(f)
}

func adminCommands(v *view) {
	if v.node.Product.Known() && !v.node.Product.AtLeast(7, 0) {
		v.needs("these guards exist only from Redis 7")
		return
	}
	for _, guard := range [][2]string{
		{"enable-debug-command", "run DEBUG, which can crash the server"},
		{"enable-module-command", "load native code with MODULE LOAD"},
		{"enable-protected-configs", "choose where the server writes its files"},
	} {
		f := finding{subject: guard[0], cite: guard[:1], commands: v.edit(change{guard[0], "no"})}
		switch v.setting(guard[0]) {
		case "yes":
			f.message = "Any client may " + guard[1] + "."
		case "local":
			f.grade, f.message = always(low), "Clients on this machine may "+guard[1]+"."
		default:
			continue
		}
		v.report(f)
	}
}
