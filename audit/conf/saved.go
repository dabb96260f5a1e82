package conf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"redisops/internal/serverinfo"
)

// A saved file holds the output of CONFIG GET, of INFO or of both, as redis-cli
// writes it, perhaps among prompts and warnings. CONFIG GET comes in these forms:
//
//	redirected          maxmemory ⏎ 0             (an empty value is a blank line)
//	redirected, -3      maxmemory 0
//	terminal            1) "maxmemory" ⏎ 2) "0"
//	terminal, -3        1# "maxmemory" => "0"
//	--json              {"maxmemory":"0"}  or, with -2,  ["maxmemory","0"]
//	--csv               "maxmemory","0"
var shapes = sync.OnceValue(func() (s struct{ item, entry, json, row, field, telling, refusal *regexp.Regexp }) {
	s.item = regexp.MustCompile(`^(\d+)\) +(".*)`)
	s.entry = regexp.MustCompile(`^\d+# +(".*)`)
	s.json = regexp.MustCompile(`^[\[{]\s*("|$)`)
	s.row = regexp.MustCompile(`^"[\w.-]+"([,;]"|\t"[^"]*"\t")`) // a spreadsheet may have changed the commas
	s.field = regexp.MustCompile(`^[a-zA-Z][\w.|-]*:`)
	s.telling = regexp.MustCompile(`^((redis_version|used_memory|connected_clients|rdb_changes_since_last_save|total_connections_received|connected_slaves):\d|db\d+:keys=|cmdstat_\S+:calls=)`)
	s.refusal = regexp.MustCompile(`^(?:\(error\) |error:"|ERROR,"|AUTH failed: )?((?:ERR|NOPERM|NOAUTH|WRONGPASS|DENIED|LOADING|BUSY) .*|Could not connect to .*)`)
	return s
})

// fullDump is fewer settings than CONFIG GET * lists on any version.
const fullDump = 120

// savedOutput collects what a file of redis-cli's output holds.
type savedOutput struct {
	lines    []string
	at       int
	settings serverinfo.Settings
	// names holds the settings as they were spelled, which tells versions apart.
	names    map[string]bool
	info     strings.Builder
	hasInfo  bool
	refusals []string
	// oneLinePairs and twoLinePairs count the unquoted settings so far, which tells RESP3 from RESP2.
	oneLinePairs, twoLinePairs int
	lastLineWhole              bool
}

func readSaved(text string, product serverinfo.Product) (*serverinfo.Node, error) {
	out := &savedOutput{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), settings: serverinfo.Settings{}, names: map[string]bool{}}
	out.lastLineWhole = strings.HasSuffix(text, "\n")
	for i, line := range out.lines {
		out.lines[i] = strings.TrimSpace(line)
	}
	for ; out.at < len(out.lines); out.at++ {
		if err := out.readLine(out.lines[out.at]); err != nil {
			return nil, fmt.Errorf("line %d: %w", min(out.at+1, len(out.lines)), err)
		}
	}
	return out.node(product)
}

func (o *savedOutput) readLine(line string) error {
	s := shapes()
	name, value, hasValue := strings.Cut(line, " ")
	switch {
	case line == "":
	case isSetting(strings.ToLower(name)) && hasValue:
		o.oneLinePairs++
		return o.set(name, value)
	case isSetting(strings.ToLower(name)):
		return o.readRawPair(name)
	case s.item.MatchString(line):
		return o.readItemPair()
	case s.entry.MatchString(line):
		return o.readQuotedPairs(s.entry.FindStringSubmatch(line)[1])
	case s.row.MatchString(line):
		return o.readQuotedPairs(line)
	case s.json.MatchString(line):
		return o.readJSON()
	case s.refusal.MatchString(line):
		// The server echoes a refused command's arguments.
		reply, _, _ := strings.Cut(s.refusal.FindStringSubmatch(line)[1], ", with args")
		o.refusals = append(o.refusals, strings.TrimSuffix(reply, `"`))
	case s.field.MatchString(line):
		if strings.HasPrefix(line, "redis_version:") && strings.Contains(o.info.String(), "redis_version:") {
			return errors.New("a second INFO reply begins here: save each server's output in a file of its own")
		}
		o.hasInfo = o.hasInfo || s.telling.MatchString(line)
		o.info.WriteString(line + "\n")
	case name == "#":
		// A heading tells a section without counters from one that was not saved.
		o.info.WriteString(line + "\n")
	}
	return nil
}

func (o *savedOutput) node(product serverinfo.Product) (*serverinfo.Node, error) {
	node := &serverinfo.Node{Origin: serverinfo.OriginSaved, Product: product, Refused: map[serverinfo.Input]string{}}
	if len(o.settings) > 0 {
		node.Settings = o.settings
	}
	if o.hasInfo {
		node.Info = serverinfo.ParseInfo(o.info.String())
	}
	for _, reply := range o.refusals {
		switch lower := strings.ToLower(reply); {
		case strings.Contains(lower, "config") && node.Settings == nil && !strings.HasPrefix(reply, "ERR AUTH") && !strings.HasPrefix(reply, "DENIED"):
			node.Refused[serverinfo.InputConfig] = reply
		case strings.Contains(lower, "info") && node.Info == nil:
			node.Refused[serverinfo.InputInfo] = reply
		}
	}
	switch {
	case node.Info.Product().Known():
		node.Product = node.Info.Product()
	case !product.Known() && len(o.names) >= fullDump:
		r := o.closestRelease()
		node.Product = r.product
		node.Notes = append(node.Notes, fmt.Sprintf("The saved settings look like those of %s. For another version, give --server-version or saved INFO.", r))
	case node.Settings != nil || node.Info != nil || len(node.Refused) > 0:
	case len(o.refusals) > 0:
		return nil, fmt.Errorf("the file holds only an error from redis-cli (%s): correct that and save the output again", o.refusals[len(o.refusals)-1])
	default:
		return nil, errors.New("no setting or INFO field was found in it: save the output of `redis-cli CONFIG GET '*'` or `redis-cli INFO everything`")
	}
	return node, nil
}

// closestRelease returns the oldest release that lacks the fewest of the listed names.
func (o *savedOutput) closestRelease() *release {
	var closest *release
	fewest := len(o.names) + 1
	for _, r := range releases() {
		lacking := 0
		for name := range o.names {
			if _, has := r.settings[name]; !has {
				lacking++
			}
		}
		if lacking < fewest {
			closest, fewest = r, lacking
		}
	}
	return closest
}
