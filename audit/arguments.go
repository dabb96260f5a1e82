package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/serverinfo"
)

// addToContainer gives the steps that add lines of a redis.conf to a container's settings.
func (v *view) addToContainer(lines []string) (steps []string) {
	if !v.node.Product.AtLeast(6, 0) {
		steps = say("Leave out of the next step any setting that %s does not have: it would not start.", v.node.Product.Series())
	}
	if edit := v.node.Container.Edit; edit.Form == serverinfo.EditLines {
		return append(steps, write("Write this at the end of "+spell(edit.Target)+":", lines...)...)
	}
	return append(steps, v.addArguments(lines)...)
}

// addArguments gives the step that adds lines of a redis.conf to a container's
// command, in the form that its file has that in.
func (v *view) addArguments(lines []string) []string {
	c := v.node.Container
	edit, target := c.Edit, spell(c.Edit.Target)
	var written []string
	switch edit.Form {
	case serverinfo.EditString:
		for _, line := range lines {
			written = append(written, shellWords(arguments(line), edit.Quote))
		}
		return write("Add this to the end of "+target+":", strings.Join(written, " "))
	case serverinfo.EditBlockList:
		for _, item := range listItems(lines) {
			written = append(written, "- "+item)
		}
		return write("Add these items to the end of "+target+":", written...)
	case serverinfo.EditFlowList:
		return write("Add these items to the end of "+target+", after a comma:", strings.Join(listItems(lines), ", "))
	}
	key, items := "args", listItems(lines)
	if !c.Kubernetes {
		key, items = "command", slices.Insert(items, 0, yamlString(edit.Program))
	}
	return write("Give this to the container at "+target+". If another fix gave it `"+key+"` already, add the new items to the end:",
		key+": ["+strings.Join(items, ", ")+"]")
}

var (
	// lineWord is a word of a line that advice writes: quoted by [word], a placeholder, or plain.
	lineWord    = regexp.MustCompile(`"(\\.|[^"\\])*"|\S*<[a-z]+ [a-z]+>|\S+`)
	plainInYAML = regexp.MustCompile(`^[\w./+@%-]+$`)
)

// arguments turns a line of a redis.conf into the arguments that mean the same.
func arguments(line string) []string {
	words := lineWord.FindAllString("--"+line, -1)
	for i, quoted := range words {
		if text, err := strconv.Unquote(quoted); err == nil {
			words[i] = text
		}
	}
	return words
}

func listItems(lines []string) (items []string) {
	for _, line := range lines {
		words := arguments(line)
		if strings.Contains(line, " password>") {
			// As an item of its own, a placeholder that is left in would become the password.
			words = []string{"--" + line}
		}
		for _, argument := range words {
			items = append(items, yamlString(argument))
		}
	}
	return items
}

// yamlString also doubles $, which Compose and Kubernetes both take for a variable.
func yamlString(text string) string { return strconv.Quote(strings.ReplaceAll(text, "$", "$$")) }

// shellWords writes arguments for a command in one string. A placeholder stays
// outside the quotes: as two arguments, the server refuses it.
func shellWords(arguments []string, quote string) string {
	var words []string
	for _, argument := range arguments {
		text, placeholder, found := strings.Cut(strings.ReplaceAll(argument, "$", "$$"), "<")
		if !plainInYAML.MatchString(text) && (text != "" || !found) {
			text = quote + text + quote
		}
		if found {
			text += "<" + placeholder
		}
		words = append(words, text)
	}
	return strings.Join(words, " ")
}

var afterReplacing = say("It takes effect when the container is replaced. Check first what a restart would lose.")

// changeContainerUser gives the steps that make a change to a user last in a container.
func (v *view) changeContainerUser(name, rules, whole string) []string {
	user := v.user(name)
	var steps []string
	switch {
	case !v.node.Product.AtLeast(6, 0) && !strings.Contains(rules, newPassword):
		return say("Move to Redis 6 or later first: this version has no users.")
	case user != nil && user.Place.File != "" && !user.InArguments:
		steps = extendLine(user, rules)
	case user != nil && user.Place.File != "":
		steps = write("Add these rules after the user's last one, at "+placeOf(user)+". Each is an argument of its own, in quotes:", rules)
	case name != defaultUser:
		steps = write("Add these rules after the last one of that user:", rules)
	case strings.Contains(rules, newPassword) && v.node.Settings["aclfile"].Value == "":
		steps = slices.Concat(v.keep(change{"requirepass", newPassword}),
			say("Take the password from a variable or a secret, so that it is not in the file."))
	case v.node.Settings["aclfile"].Value != "":
		steps = write("Write this in the ACL file:", "user default "+whole)
	default:
		// With nopass in it, this would undo the fix that sets requirepass.
		steps = slices.Concat(say("From the next step on, the user's rules hold the password, and requirepass is ignored. "+
			"If there is no password yet, set one first."),
			v.keepLines("user default "+strings.Replace(whole, "nopass", ">"+currentPassword, 1)))
	}
	return steps
}
