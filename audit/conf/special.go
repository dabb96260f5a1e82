package conf

import (
	"slices"
	"strconv"
	"strings"
)

// parseValue returns a setting's new value as CONFIG GET would print it. The
// settings named here have a grammar of their own, which the table cannot tell.
func (p *parser) parseValue(name string, d definition, args []string) (string, *objection) {
	switch name {
	case "client-output-buffer-limit":
		return p.parseBufferLimits(args)
	case "replicaof", "slaveof":
		return p.parsePrimary(args)
	case "bind":
		const maxAddresses = 16
		if len(args) > maxAddresses {
			return "", &objection{reason: "takes at most 16 addresses"}
		}
	case "oom-score-adj-values":
		return parseNumbers(args, len(args) == 3, -2000, 2000, "takes three numbers from -2000 to 2000")
	case "latency-tracking-info-percentiles":
		if slices.Equal(args, []string{""}) {
			return "", nil
		}
		return parseNumbers(args, len(args) > 0, 0, 100, "takes numbers from 0 to 100")
	case "unixsocketperm":
		d.kind = kindOctal
	}
	value, objected := d.parse(args)
	if objected != nil {
		return "", objected
	}
	switch name {
	case "hz":
		const lowest, highest = 1, 500
		return strconv.FormatInt(min(max(leadingInt(value), lowest), highest), 10), nil
	case "dbfilename", "appendfilename", "appenddirname":
		if strings.ContainsAny(value, `/\`) {
			return "", &objection{"must be a bare name, not a path", "Put the folder in a dir line."}
		}
	case "dir":
		if value == "" {
			return "", &objection{reason: "is empty"}
		}
	case "notify-keyspace-events":
		if strings.Trim(value, "AKEg$lshzxetmdnocaSTIV") != "" {
			return "", &objection{reason: "has a letter that names no class of events"}
		}
	}
	return value, nil
}

func parseNumbers(args []string, rightCount bool, lowest, highest float64, reason string) (string, *objection) {
	outside := func(arg string) bool {
		n, err := strconv.ParseFloat(arg, 64)
		return err != nil || n < lowest || n > highest
	}
	if !rightCount || slices.ContainsFunc(args, outside) {
		return "", &objection{reason: reason}
	}
	return strings.Join(args, " "), nil
}

func (p *parser) parsePrimary(args []string) (string, *objection) {
	if len(args) != 2 {
		return "", &objection{reason: "takes a host and a port, separated by a space"}
	}
	if strings.EqualFold(args[0], "no") && strings.EqualFold(args[1], "one") {
		return "", nil
	}
	port, err := strconv.ParseUint(args[1], 10, 16)
	if err != nil {
		return "", &objection{reason: "needs a port from 0 to 65535"}
	}
	return args[0] + " " + strconv.FormatUint(port, 10), nil
}

// parseBufferLimits changes the classes that the line names and keeps the others.
func (p *parser) parseBufferLimits(args []string) (string, *objection) {
	const name, perClass = "client-output-buffer-limit", 4
	if len(args) == 0 || len(args)%perClass != 0 || len(args) > perClass && !p.since7 {
		return "", &objection{reason: "takes a class, a hard limit, a soft limit and seconds"}
	}
	limits := strings.Fields(p.node.Settings[name].Value)
	for class := range slices.Chunk(args, perClass) {
		at := slices.Index(limits, strings.Replace(strings.ToLower(class[0]), "replica", "slave", 1))
		if at < 0 || at%perClass != 0 {
			return "", &objection{reason: "knows only the classes normal, replica and pubsub"}
		}
		hard, hardOK := sizeInBytes(class[1])
		soft, softOK := sizeInBytes(class[2])
		_, err := strconv.Atoi(class[3])
		seconds := leadingInt(class[3])
		// 6.2 takes a limit that it cannot read for 0.
		if seconds < 0 || p.since7 && (!hardOK || !softOK || err != nil) {
			return "", &objection{reason: "needs two sizes and a number of seconds after the class"}
		}
		copy(limits[at+1:], []string{strconv.FormatUint(hard, 10), strconv.FormatUint(soft, 10), strconv.FormatInt(seconds, 10)})
	}
	return strings.Join(limits, " "), nil
}
