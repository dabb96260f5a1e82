// Package serverinfo holds what is known about a server, as plain data without
// secrets. Start at [Node]: a live server, a redis.conf and saved command output
// all fill one, and the audit judges it. [ParseInfo] reads INFO.
package serverinfo

import "time"

// Node is the facts about one server. Whatever was not learned is nil.
type Node struct {
	// Name is the server's address or the file's path.
	Name    string
	Origin  Origin
	Product Product
	// ProductAssumed says that nothing told a file's version, so Product is a guess.
	ProductAssumed bool
	// Notes say what was assumed, such as a file's version. Each is a sentence.
	Notes []string
	// Files are those that a configuration file names: its includes and its ACL file.
	Files []string

	Info     Info
	Settings Settings
	// Users is nil if unknown, as when a file names an aclfile that is not at
	// hand. Otherwise it includes "default", whether or not a line defines it.
	Users []User

	// Renames and Problems come only from a configuration file.
	Renames  []Rename
	Problems []Problem

	// Container is nil unless the facts come from a Compose file or a Kubernetes manifest.
	Container *Container
	// Unknown says, for each setting that a manifest leaves to a variable, a script or
	// a file that is not at hand, why Settings lacks it. See also [UnknownUsers].
	Unknown map[string]string

	// Later is a second reply of INFO, which shows what is happening now.
	Later Info
	// Cluster is the reply of CLUSTER INFO.
	Cluster Info
	// Sentinel marks a node that holds no data. Of the facts it has only Watches.
	Sentinel bool
	// Named marks the node of a cluster that the user gave the address of.
	Named bool
	// Slotless marks a cluster primary that serves no slots.
	Slotless bool
	// Primary is the Name of the node that this one replicates, if known.
	Primary string
	// Open says whether a connection without a password was served. It stands in
	// for Users when the server withholds them.
	Open *bool
	// Remote says that the server was reached at an address other than loopback.
	Remote bool
	// Exists says, of the commands that were asked about, which have their usual name.
	Exists  map[string]bool
	SlowLog []SlowCommand
	// Clients is nil unless they were listed; of very many, it may lack some. Subscribers may be known without it.
	Clients, Subscribers Clients
	Watches              []Watch

	// Refused holds the server's reply for each input that it withheld.
	Refused map[Input]string
}

// Origin says what a node's facts were read from.
type Origin string

// The origins.
const (
	OriginLive Origin = "server"
	OriginConf Origin = "conf"
	// OriginSaved is saved output of CONFIG GET, INFO or both.
	OriginSaved Origin = "saved"
)

// Input is a command that facts come from.
type Input string

// The inputs.
const (
	InputInfo     Input = "INFO"
	InputConfig   Input = "CONFIG GET"
	InputACL      Input = "ACL LIST"
	InputCommands Input = "COMMAND INFO"
	InputSlowLog  Input = "SLOWLOG GET"
	InputClients  Input = "CLIENT LIST"
	InputCluster  Input = "CLUSTER INFO"
	InputSentinel Input = "SENTINEL"
)

// SlowCommand is a slow log entry without its arguments, which hold keys and values.
type SlowCommand struct {
	// Name is the command's original name, never what it was renamed to; empty if unknown.
	Name string
	At   time.Time
	Took time.Duration
}

// Watch is one Sentinel's view of the Sentinels that watch a primary.
type Watch struct {
	Primary string
	Quorum  int64
	// Known counts the Sentinels that it has ever met, and Usable those that
	// answer. Both include itself.
	Known, Usable int64
}

// Rename is a rename-command line. The new name is a secret and is not kept.
type Rename struct {
	// Command is the original name, in lower case.
	Command string
	// Removed says that the new name is empty.
	Removed bool
	// CurlyQuotes says that the new name is a pair of typographic quotes, which
	// leaves the command callable.
	CurlyQuotes bool
	Place       Place
}

// Problem is a line of a configuration file that does not do what it says.
type Problem struct {
	Kind ProblemKind
	// Message is a sentence that names the cause. It never quotes a value.
	Message string
	// Fix is a sentence that says what to write instead; it may be empty.
	Fix   string
	Place Place
}

// ProblemKind says what the server does about a [Problem].
type ProblemKind uint8

// The kinds of problem.
const (
	// ProblemFatal keeps the server from starting.
	ProblemFatal ProblemKind = iota + 1
	// ProblemDroppedSave is a save line that the server silently leaves out.
	ProblemDroppedSave
	// ProblemUnknown is a name that only a module, a vendor's build or another
	// version could accept.
	ProblemUnknown
	// ProblemIgnored is any other line that is accepted and has no effect.
	ProblemIgnored
)
