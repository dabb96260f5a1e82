package serverinfo

import (
	"maps"
	"slices"
)

// IsSameServer reports whether two sets of facts come from one server process.
func (n *Node) IsSameServer(other *Node) bool {
	return n.Name == other.Name || n.Info["run_id"] != "" && n.Info["run_id"] == other.Info["run_id"]
}

// Absorb adds other's facts to n if both are saved output of one server: its
// settings and its INFO, or two samples of INFO. It reports whether they were.
func (n *Node) Absorb(other *Node) bool {
	if n.Origin != OriginSaved || other.Origin != OriginSaved {
		return false
	}
	switch {
	case n.has(InputInfo) && other.has(InputInfo):
		if !n.IsSameServer(other) || n.Later != nil {
			return false
		}
		first, _ := n.Info.Int("server_time_usec")
		second, _ := other.Info.Int("server_time_usec")
		if n.Later = other.Info; second < first {
			n.Info, n.Later = n.Later, n.Info
		}
	case n.has(InputConfig) && other.has(InputConfig), portsDiffer(n, other), portsDiffer(other, n):
		return false
	case other.Info != nil:
		n.Info = other.Info
	}
	if n.Settings == nil {
		n.Settings = other.Settings
	}
	// INFO states the version, so what was assumed about it no longer matters.
	if stated := n.Info.Product(); stated.Known() {
		n.Product, n.Notes = stated, nil
	} else {
		n.Notes = slices.Concat(n.Notes, other.Notes)
	}
	if n.Refused == nil {
		n.Refused = map[Input]string{}
	}
	maps.Copy(n.Refused, other.Refused)
	n.Name += " + " + other.Name
	return true
}

// has reports whether saved output holds the reply to INFO or CONFIG GET, be it an error.
func (n *Node) has(input Input) bool {
	return n.Refused[input] != "" || input == InputInfo && n.Info != nil || input == InputConfig && n.Settings != nil
}

func portsDiffer(settings, info *Node) bool {
	port, listening := settings.Settings["port"].Value, info.Info["tcp_port"]
	return port != "" && port != "0" && listening != "" && port != listening
}
