package audit

import (
	"fmt"
	"slices"

	"redisops/internal/serverinfo"
)

const (
	defaultUser = "default"
	allRights   = "~* &* +@all"
)

// users is nil, with the lack recorded, if they are unknown.
func (v *view) users() []serverinfo.User {
	switch {
	case v.node.Users != nil, v.leftOpen(serverinfo.UnknownUsers):
	case v.node.Origin == serverinfo.OriginConf:
		v.needsFlag("needs the ACL file that the configuration names", "--aclfile")
	default:
		v.from(serverinfo.InputACL)
	}
	return v.node.Users
}

// user is nil if the node is not known to have it.
func (v *view) user(name string) *serverinfo.User {
	if i := slices.IndexFunc(v.node.Users, func(u serverinfo.User) bool { return u.Name == name }); i >= 0 {
		return &v.node.Users[i]
	}
	return nil
}

// defaultIsOpen reports whether a client that sends no password is served.
func (v *view) defaultIsOpen() bool {
	if v.node.Users == nil && v.node.Open != nil {
		return *v.node.Open
	}
	return slices.ContainsFunc(v.users(), func(u serverinfo.User) bool { return u.Name == defaultUser && u.Enabled && u.NoPass })
}

func placeOf(user *serverinfo.User) string {
	return fmt.Sprintf("%s:%d", spell(user.Place.File), user.Place.Line)
}

func extendLine(user *serverinfo.User, rules string) []string {
	return write("Add this to the end of the user's line, "+placeOf(user)+":", rules)
}

// changeUser gives the steps that add ACL rules to a user and make them last. The name
// is quoted as for redis-cli. Only the default user can exist without a line in a file:
// whole is the full list of rules for that line, in case it must be written.
func (v *view) changeUser(name, rules, whole string) []string {
	if v.node.Container != nil {
		return slices.Concat(v.changeContainerUser(name, rules, whole), afterReplacing)
	}
	set := fmt.Sprintf("ACL SETUSER %s %s", name, rules)
	aclFile := v.node.Settings["aclfile"].Value
	if v.node.Origin == serverinfo.OriginLive && aclFile != "" {
		return v.runNow(set, "ACL SAVE")
	}
	if file := v.declared(); file != nil {
		return slices.Concat(v.runNow(set), file.changeContainerUser(name, rules, whole))
	}
	if user := v.user(name); user != nil && user.Place.File != "" {
		return slices.Concat(v.runNow(set), extendLine(user, rules))
	}
	file := v.settingsFile() + " or a file that it includes"
	if aclFile != "" {
		file = spell(aclFile)
	}
	steps := slices.Concat(v.runNow(set), write(fmt.Sprintf("Find the line \"user %s\" in %s, and add this to its end:", name, file), rules))
	if name == defaultUser {
		// A file is asked this too, since the fix of another finding may have added the line.
		const text = "Only if there is no such line, write this one. From then on it holds the password, and requirepass is ignored:"
		steps = append(steps, write(text, "user default "+whole)...)
	}
	return steps
}

// requirePassword gives those who log in the password before the server asks for it.
func (v *view) requirePassword(name string) []string {
	steps := say("Choose a password: ACL GENPASS makes one. Give it to every application and Sentinel (auth-pass) that "+
		"logs in as %s.", spell(name))
	if v.node.Container != nil {
		steps = append(steps, say("Give it to each replica of this server too, as masterauth.")...)
	} else if !v.surely(func() bool { return !v.replicates() }) {
		who := spell(name)
		if name == defaultUser {
			who += " (it has no masteruser)"
		}
		steps = slices.Concat(steps,
			run("On each replica that logs in to this server as "+who+", run:", "CONFIG SET masterauth "+newPassword),
			write("On each replica of that kind, write this at the end of its redis.conf:", "masterauth "+newPassword))
	}
	return append(steps, v.changeUser(word(name), "resetpass >"+newPassword, "on >"+newPassword+" "+allRights)...)
}

// turnDefaultOff leaves the default user with every right and no way to log in.
func (v *view) turnDefaultOff() []string {
	return slices.Concat(
		say("Do not go on until nothing logs in as default. "+
			"Give a named user to each application, replica (masteruser) and Sentinel (auth-user)."),
		v.changeUser(defaultUser, "off "+v.missingRights(), "off "+allRights))
}

// missingRights are the rules that give the default user everything.
func (v *view) missingRights() string {
	if user := v.user(defaultUser); user != nil && user.SomeDatabases {
		return allRights + " alldbs"
	}
	return allRights
}
