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
			Trigger: "An enabled user has no password, or a well-known one (less severe if other machines may be unable to connect).",
			Why:     "Whoever reaches the port has all of that user's rights.",
			Fix: "Give the password to clients, replicas (masterauth) and Sentinels (auth-pass) first, then require it. " +
				"Bind only the addresses that you need: with a password, protected mode no longer keeps other machines out.",
		},
		grade: always(critical), judge: noAuth,
	}, {
		Rule: rule.Rule{
			ID: overridden, Title: "The password is not enforced",
			Trigger: "requirepass is set, but the default user has nopass (critical if other machines can connect).",
			Why:     "A `user default` line or an ACL file overrides requirepass, so the server asks for no password.",
			Fix:     "Put the password on the default user, in the line or file that defines it.",
		},
		grade: always(high), judge: passwordOverridden,
	}, {
		Rule: rule.Rule{
			ID: "admin-commands-enabled", Title: "Clients may debug the server or load code",
			Trigger: "enable-debug-command, enable-module-command or enable-protected-configs is yes (low for local).",
			Why:     "A client can crash the server, run code in it, or write files anywhere.",
			Fix:     "Set it to no. This needs a restart, so check first what a restart would lose.",
		},
		grade: always(high), judge: adminCommands,
	}}
}

// reach is who can connect to a server.
type reach uint8

const (
	thisMachine reach = iota
	// unlessProtected is other machines, but for a protected mode that the file does
	// not make sure of.
	unlessProtected
	otherMachines
)

func (v *view) reach() reach {
	if v.node.Remote {
		return otherMachines
	}
	tlsPort, _ := v.node.Settings.Int("tls-port") // absent from builds without TLS
	if v.number("port") == 0 && tlsPort == 0 {
		return thisMachine
	}
	addresses := strings.Fields(v.setting("bind"))
	modern := v.node.Product.AtLeast(7, 0) || !v.node.Product.Known()
	// An empty bind means every address before Redis 7, and none from then on.
	if !slices.ContainsFunc(addresses, isPublic) && (modern || len(addresses) > 0) {
		return thisMachine
	}
	// Before Redis 7, any bind line switches protected mode off.
	if !modern && len(addresses) > 0 || v.surely(func() bool { return !v.defaultIsOpen() }) || !v.on("protected-mode") || !v.defaultIsOpen() {
		return otherMachines
	}
	if v.protectedModeAssumed() || v.node.ProductAssumed && v.hasBindLine() {
		return unlessProtected
	}
	return thisMachine
}

func (v *view) hasBindLine() bool { return v.node.Settings["bind"].Place.File != "" }

// protectedModeAssumed reports whether a file leaves protected mode to the build,
// and no running server shows that it is on. Container images turn it off.
func (v *view) protectedModeAssumed() bool {
	const setting = "protected-mode"
	return v.node.Settings[setting].Default && (v.node != v.Conf || v.confOwner().Settings[setting].Value != "yes")
}

func isPublic(bound string) bool {
	bound = strings.TrimPrefix(bound, "-")
	address, err := netip.ParseAddr(bound)
	return !strings.EqualFold(bound, "localhost") && (err != nil || !address.IsLoopback())
}

func (v *view) passwordIgnored() bool { return v.setting("requirepass") != "" && v.defaultIsOpen() }

func noAuth(v *view) {
	users := v.node.Users
	if users == nil && v.node.Open != nil && *v.node.Open {
		users = []serverinfo.User{serverinfo.DefaultUser(serverinfo.Setting{})}
	}
	for _, user := range users {
		if user.Enabled && (user.Guessable() || user.NoPass && (user.Name != defaultUser || !v.surely(v.passwordIgnored))) {
			v.report(v.openUser(&user))
		}
	}
	// Only now is the rule marked as skipped for what is unknown, so that the findings above stay.
	v.users()
	v.leftOpen("requirepass")
}

func (v *view) openUser(user *serverinfo.User) finding {
	f := finding{
		subject: spell(user.Name), cite: []string{"bind", "protected-mode"}, place: user.Place,
		evidence: []string{fmt.Sprintf("user %s on nopass", word(user.Name))}, commands: v.requirePassword(user.Name),
	}
	weakness := "needs no password"
	if user.Guessable() {
		weakness, f.evidence = "has a well-known password", nil
		if user.Implicit {
			f.place = v.node.Settings["requirepass"].Place
		}
	}
	var who reach
	known := v.knows(func() { who = v.reach() })
	access := "and other machines can connect"
	switch {
	case user.MayOnly("ping", "hello", "auth", "quit"):
		f.grade, access = always(low), "but may only PING"
	case !known && v.node.Container != nil && !v.node.Container.Unpublished: // it may be critical, so no lower grade is right
		v.withheld(fmt.Sprintf("the user %s %s, and the file does not show whether other machines can connect: "+
			"set a strong password, or audit the running server", spell(user.Name), weakness))
	case !known:
		f.grade, access = always(medium), "and it is not known whether other machines can connect"
	case who == thisMachine:
		f.grade, access = always(low), "but only this machine can connect"
	case who == otherMachines && v.node.Container != nil && v.node.Container.Unpublished:
		f.grade, access = always(medium), "and other containers can connect. No port of it is published to other machines"
	case who == unlessProtected:
		f.first = low
		f.grade, access = always(medium), "and only protected mode keeps other machines out. The official container images turn it off"
		if !v.protectedModeAssumed() {
			access = "and only protected mode keeps other machines out. Before Redis 7, a bind line turns it off"
		}
		if v.hasBindLine() {
			f.grade = always(high)
		}
	}
	f.message = fmt.Sprintf("The user %s %s, %s.", spell(user.Name), weakness, access)
	return f
}

func passwordOverridden(v *view) {
	if v.surely(func() bool { return !v.defaultIsOpen() }) || !v.passwordIgnored() {
		return
	}
	f := finding{
		message: "requirepass is set, but the server lets clients in without a password.",
		cite:    []string{"requirepass", "bind", "protected-mode"}, evidence: []string{"user default on nopass"},
		commands: v.requirePassword(defaultUser),
	}
	if user := v.user(defaultUser); user != nil {
		f.place = user.Place
	}
	if v.surely(func() bool { return v.reach() == otherMachines }) {
		f.grade = always(critical)
	}
	v.report(f)
}

func adminCommands(v *view) {
	if v.node.Product.Known() && !v.node.Product.AtLeast(7, 0) {
		v.needs("these settings exist only from Redis 7")
		return
	}
	for _, guard := range [][2]string{
		{"enable-debug-command", "run DEBUG, which can crash the server"},
		{"enable-module-command", "load native code with MODULE LOAD"},
		{"enable-protected-configs", "choose where the server writes its files"},
	} {
		f := finding{subject: guard[0], cite: guard[:1], commands: v.setAtRestart(change{guard[0], "no"})}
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
