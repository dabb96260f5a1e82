package serverinfo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Client is one line of CLIENT LIST.
type Client struct {
	ID int64 `json:"id"`
	// Name is what the client calls itself. The server allows only printable ASCII without spaces.
	Name    string     `json:"name,omitempty"`
	Address string     `json:"address"`
	Kind    ClientKind `json:"kind"`
	// Bytes is all of its memory, and Unread the replies that wait to be read. A large reply
	// may share its memory with a key: Valkey 9 counts that in both, and Redis 8.8 only in Unread.
	Bytes  int64     `json:"bytes"`
	Unread int64     `json:"unread_bytes"`
	Use    ClientUse `json:"-"`
}

// ClientUse is what a client has done.
type ClientUse struct {
	// Command is the latest that it ran.
	Command string
	// Age and Idle are in seconds.
	Age, Idle int64
	// Unfinished is the bytes of requests that have not run yet.
	Unfinished int64
	// Counted says that the server counts Commands and BytesOut, as Redis 8 and Valkey do.
	Counted            bool
	Commands, BytesOut int64
}

// ClientKind says what a client does.
type ClientKind string

// The kinds of client.
const (
	ClientOrdinary   ClientKind = "client"
	ClientMonitor    ClientKind = "monitor"
	ClientSubscriber ClientKind = "subscriber"
	ClientReplica    ClientKind = "replica"
	// ClientPrimary is a replica's link to its primary.
	ClientPrimary ClientKind = "primary"
)

// Clients are the largest first.
type Clients []Client

// ParseClients reads the reply of CLIENT LIST. It copies what it keeps, so that the reply can be freed.
func ParseClients(reply string) Clients {
	clients := Clients{}
	fields := map[string]string{}
	for line := range strings.Lines(reply) {
		clear(fields)
		for field := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(fields[name], 10, 64)
			return n
		}
		if fields["id"] != "" {
			clients = append(clients, Client{
				ID: number("id"), Name: strings.Clone(fields["name"]), Address: strings.Clone(fields["addr"]), Kind: kindOfClient(fields["flags"]),
				Bytes: number("tot-mem"), Unread: number("omem"),
				Use: ClientUse{
					Command: strings.Clone(fields["cmd"]), Age: number("age"), Idle: number("idle"),
					Unfinished: number("qbuf") + number("argv-mem") + number("multi-mem"),
					Counted:    fields["tot-cmds"] != "", Commands: number("tot-cmds"), BytesOut: number("tot-net-out"),
				},
			})
		}
	}
	slices.SortStableFunc(clients, func(a, b Client) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return clients
}

func kindOfClient(flags string) ClientKind {
	switch {
	case strings.Contains(flags, "O"):
		return ClientMonitor
	case strings.Contains(flags, "S"):
		return ClientReplica
	case strings.Contains(flags, "M"):
		return ClientPrimary
	case strings.Contains(flags, "P"):
		return ClientSubscriber
	}
	return ClientOrdinary
}

// Of returns the clients of one kind.
func (c Clients) Of(kind ClientKind) Clients {
	return slices.DeleteFunc(slices.Clone(c), func(client Client) bool { return client.Kind != kind })
}

// WithoutReplicas returns those whose memory INFO counts under mem_clients_normal.
func (c Clients) WithoutReplicas() Clients {
	return slices.DeleteFunc(slices.Clone(c), func(client Client) bool { return client.Kind == ClientReplica })
}

// Bytes is the memory of them all.
func (c Clients) Bytes() (bytes int64) {
	for _, client := range c {
		bytes += client.Bytes
	}
	return bytes
}

// Outstanding returns the few that each hold 1 MiB or more, and a tenth of what all do.
func (c Clients) Outstanding() Clients {
	const most, leastBytes = 5, 1 << 20
	least := max(leastBytes, c.Bytes()/10)
	return slices.DeleteFunc(slices.Clone(c[:min(len(c), most)]), func(client Client) bool { return client.Bytes < least })
}

// KillCommand closes the client's connection.
func (c *Client) KillCommand() string { return "CLIENT KILL ID " + strconv.FormatInt(c.ID, 10) }

// NotableBuffers is the least memory, in bytes, for which clients or scripts are worth a look.
const NotableBuffers = 4 << 20

// ClientLineBytes is about the most that one line of CLIENT LIST takes.
const ClientLineBytes = 500

// ClientsHoldMuch reports whether INFO's sections on clients and memory show buffers of
// [NotableBuffers]. They can miss them: their figures lag by up to a second, and Valkey 9.1
// may leave a monitor out of mem_clients_normal.
func (i Info) ClientsHoldMuch() bool {
	replicas, _ := i.Int("mem_clients_slaves")
	return i.ClientBytes()+replicas >= NotableBuffers
}

// ClientsAreFew reports whether listing them costs the server next to nothing.
func (i Info) ClientsAreFew() bool {
	const few = 64
	connected, known := i.Int("connected_clients")
	return known && connected <= few
}

// ClientBytes is the least that clients other than replicas hold, or held in the last seconds.
func (i Info) ClientBytes() int64 {
	all, _ := i.Int("mem_clients_normal")
	if replicas, _ := i.Int("connected_slaves"); replicas > 0 {
		return all // the largest buffer may be a replica's
	}
	largest, _ := i.Int("client_recent_max_output_buffer")
	return max(all, largest)
}

// ScriptBytes is the part of used_memory that cached scripts and functions take. Redis
// counts the Lua engines in it from 7.4 on; earlier versions and Valkey do not.
func (i Info) ScriptBytes(product Product) (bytes int64, known bool) {
	bytes, known = i.Int("used_memory_scripts")
	if !product.Valkey && product.AtLeast(7, 4) {
		engines, _ := i.Int("used_memory_vm_total")
		bytes += engines
	}
	return bytes, known
}

// MayHaveSubscribers is false if INFO shows that nobody listens to any channel.
func (i Info) MayHaveSubscribers() bool {
	shardChannels, _ := i.Int("pubsubshard_channels")
	return i["pubsub_channels"] != "0" || i["pubsub_patterns"] != "0" || shardChannels > 0
}
