package traffic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// longCall is in seconds: clients notice a wait of this length.
const longCall = 0.1

func commandChecks() []check {
	both := []activity.Part{activity.Counters, activity.SlowLog}
	return []check{{
		Rule: rule.Rule{
			ID: "keys-command-running", Title: "A client is running KEYS", Severity: rule.Medium,
			Trigger: "KEYS ran in the window. High if it took 10 ms a call, or 5% of the main thread.",
			Why:     "KEYS reads the whole database in one step, while every other client waits.",
			Fix:     "Change the client to use SCAN, or to keep the names that it looks for in a set. Then deny KEYS to its user.",
		},
		needs: []activity.Part{activity.Counters}, judge: keysCommand,
	}, {
		Rule: rule.Rule{
			ID: "long-script", Title: "A script blocks other clients", Severity: rule.Medium,
			Trigger: "A script or function ran for 100 ms, or scripts take 1 ms a call and 25% of the main thread. " +
				"High from 1 s a call or 50% of the main thread, and critical if the server answers BUSY.",
			Why: "No other command runs until a script ends, and after 5 s every client gets the error BUSY.",
			Fix: "Do less in one call: pass a limit, and call the script again until it is done.",
		},
		needs: both, judge: longScripts,
	}, {
		Rule: rule.Rule{
			ID: "costly-command", Title: "A command blocks other clients", Severity: rule.Medium,
			Trigger: "A command ran for 100 ms, or takes 1 ms a call and 25% of the main thread, and no other rule explains it. " +
				"High from 1 s a call or 50% of the main thread.",
			Why: "The server runs one command at a time, so every other client waits that long.",
			Fix: "Work on fewer elements in one call, and use UNLINK in place of DEL. `redisops bigkeys` finds the keys that make a command slow.",
		},
		needs: both, judge: costlyCommands,
	}}
}

func keysCommand(a *analysis, n *node) []rule.Finding {
	w := n.work["keys"]
	if w == nil {
		return nil
	}
	each := w.whole / float64(w.calls)
	return one(rule.Finding{
		Severity: highIf(each >= 0.01 || n.share("keys") >= 0.05),
		Message: fmt.Sprintf("KEYS ran %s, %s each, and took %s of the main thread",
			wording.Plural(w.calls, "time"), duration(each), wording.Percent(n.share("keys"))),
	})
}

func longScripts(a *analysis, n *node) []rule.Finding {
	if n.Blocked {
		return one(rule.Finding{
			Subject: "busy", Severity: rule.Critical, Message: "A script or module blocks the server, which answers BUSY to its clients",
			Commands: []string{
				rule.Say("End it, which works only if it has not written yet. For a function, use FUNCTION KILL."), "SCRIPT KILL",
			},
			Fix: "End the script or wait for it. One that has written can be ended only by SHUTDOWN NOSAVE, which loses all that is not saved.",
		})
	}
	return a.holdUps(n, activity.IsScript)
}

func costlyCommands(a *analysis, n *node) []rule.Finding {
	explained := wholeReads(a, n)
	return a.holdUps(n, func(command string) bool {
		isExplained := slices.ContainsFunc(explained, func(f rule.Finding) bool { return f.Subject == command })
		return !activity.IsScript(command) && command != "keys" && !isExplained
	})
}

// holdUps finds, among some commands, those that had one long call or many costly ones.
func (a *analysis) holdUps(n *node, among func(command string) bool) (findings []rule.Finding) {
	longest := map[string]activity.LogEntry{}
	for command := range n.work {
		longest[command] = activity.LogEntry{}
	}
	for _, entry := range n.Log {
		if entry.Kind == activity.Slow && !entry.Earlier && entry.Amount > longest[entry.Command].Amount {
			longest[entry.Command] = entry
		}
	}
	for _, command := range slices.Sorted(maps.Keys(longest)) {
		entry, share, w := longest[command], n.share(command), n.work[command]
		seconds := float64(entry.Amount) / 1e6
		f := rule.Finding{Subject: command, Severity: highIf(seconds >= 1 || share >= 0.5)}
		switch name := strings.ToUpper(command); {
		case !among(command):
			continue
		case share >= 0.25 && w.whole/float64(w.calls) >= 0.001:
			f.Message = fmt.Sprintf("%s takes %s of the main thread, at %s a call", name, wording.Percent(share), duration(w.whole/float64(w.calls)))
			f.Pattern = a.useOf(n, command).patterns.majority()
		case seconds >= longCall:
			f.Message = fmt.Sprintf("One %s blocked all other clients for %s", name, duration(seconds))
			f.Pattern = a.patternOfCall(&entry.Call)
		default:
			continue
		}
		if entry.HasKey && !entry.Key.Cut && a.patternOfCall(&entry.Call) == f.Pattern {
			f.Examples = []string{spell(entry.Key)}
		}
		findings = append(findings, f)
	}
	return findings
}
