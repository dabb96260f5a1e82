package watch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// A monitor's unread lines count towards maxmemory without limit, so one whose reader
// stalls can evict every key. A burst is MONITOR, WAIT and QUIT in one write: the server
// itself ends it when WAIT times out, whatever becomes of us. There is no other MONITOR here.
const (
	shortestBurst, longestBurst = 2 * time.Millisecond, 100 * time.Millisecond
	// overrun is how much longer a burst can be than was asked, since the server looks at the time between rounds of work.
	overrun = 5 * time.Millisecond
	// usualPeriod is the time from one burst to the next. Each takes a new connection.
	usualPeriod = 250 * time.Millisecond
	// A line has its time, database and address, and up to four bytes for each byte of the command.
	linePrefixBytes, escapeFactor = 64, 4
	// connectionBytes is the server's memory for one more client, and firstUseBytes that for
	// the latency histograms of AUTH, MONITOR, WAIT and QUIT.
	connectionBytes, firstUseBytes = 64 << 10, 4 * 24 << 10
	// mostBurstBytes holds where there is no maxmemory.
	mostBurstBytes = 32 << 20

	// A monitor costs the main thread up to so many seconds for each command and for each byte.
	costPerCommand, costPerByte = 8e-6, 8e-9
	// allowedCost is the part of the main thread that bursts may take, and the duties bound their part of the time.
	// At the least duty a burst has 3 ms of each period. Even if it overran by as much again,
	// and the server did nothing else meanwhile, its clients would lose under 3%.
	allowedCost, leastDuty, mostDuty = 0.01, 0.0125, 0.8
	// endingTime is how long after its length a burst must have ended.
	endingTime = 5 * time.Second
)

var burstCommands = []string{"monitor", "wait", "quit"}

// bursts samples one node's commands.
type bursts struct {
	*watcher
	count   int
	watched time.Duration
	// lineBytes is the highest rate of lines so far, in bytes a second. Scripts can make more than the input tells.
	lineBytes float64
	// hindrance says why the latest burst was not made. If it is final, none is tried again.
	hindrance activity.Reason
	final     bool
}

func (w *watcher) newBursts() *bursts {
	b := &bursts{watcher: w, final: true}
	quit, asked := w.node.Commands["quit"]
	reason, keyless := w.node.Missing[activity.KeyNames]
	switch {
	case w.node.Replica:
		b.hindrance.Text = "MONITOR is not safe on a replica, which cannot end it by itself"
	case w.conn.LacksRoomFor(append(w.conn.StreamGreeting(), burstCommands...)...):
		b.hindrance.Text = "MONITOR takes memory, and the server is nearly full; --monitor accepts that"
	case keyless:
		b.hindrance = reason
	case asked && quit == nil && !w.conn.Server.Before(7, 0):
		b.hindrance.Text = "MONITOR is not safe without QUIT, which this server lacks"
	default:
		b.final, b.hindrance.Text = false, "the window was too short for MONITOR"
	}
	return b
}

// next makes one burst if that is safe, and says how long to pause.
func (b *bursts) next(window context.Context) time.Duration {
	if b.final {
		return logInterval
	}
	if time.Since(b.flow.lastAt) > overrun {
		b.readFlow()
	}
	duty := b.flow.duty()
	length := min(time.Duration(duty*float64(usualPeriod)), longestBurst)
	safe := b.safeLength(b.Monitor)
	switch deadline, _ := window.Deadline(); {
	case b.node.Blocked:
		b.hindrance = blocked
		return usualPeriod
	case b.Monitor:
		length = max(min(length, safe), shortestBurst)
	case !b.flow.known:
		b.hindrance, b.final = activity.Reason{Text: "without INFO, MONITOR cannot be made safe: --monitor uses it all the same", Refused: true}, true
		return 0
	case safe < shortestBurst:
		b.hindrance.Text = b.tooLittleRoom()
		return usualPeriod
	case time.Until(deadline) < shortestBurst:
		return shortestBurst
	default:
		length = min(length, safe, time.Until(deadline))
	}
	b.run(length)
	// An uneven pause keeps the bursts out of step with periodic work.
	pause := max(time.Duration(float64(length)/duty), usualPeriod/2) - length
	return pause/2 + rand.N(pause)
}

func (b *bursts) tooLittleRoom() string {
	input, harm := keyspace.FormatSize(int64(b.flow.bytes)), "refuse writes"
	if b.flow.evicting {
		return "MONITOR could make the server evict more keys, since it is full; --monitor accepts that"
	}
	if b.flow.room.Limit == 0 {
		return fmt.Sprintf("MONITOR could take over %s of memory, with requests of up to %s and %s a second of input; --monitor accepts that",
			keyspace.FormatSize(mostBurstBytes), keyspace.FormatSize(b.flow.largestRequest), input)
	} else if b.flow.room.Evicts() {
		harm = "evict keys"
	}
	return fmt.Sprintf("MONITOR could make the server %s, since it has %s free and receives %s a second; --monitor accepts that",
		harm, keyspace.FormatSize(b.flow.free()), input)
}

// duty is the part of the time for which MONITOR may run.
func (f *flow) duty() float64 {
	if !f.known {
		return leastDuty
	}
	return min(max(allowedCost/(f.latestCommands*costPerCommand+f.latestBytes*costPerByte), leastDuty), mostDuty)
}

// safeLength is the longest burst that takes a quarter of the server's room at most, if
// nobody reads it. The rest is for a rise in the traffic, and for the server's copy of a line.
func (b *bursts) safeLength(anyRoom bool) time.Duration {
	overhead := int64(connectionBytes)
	if b.node.HistogramsBefore != nil && b.count == 0 && b.node.Before["cmdstat_monitor"] == "" {
		overhead += firstUseBytes
	}
	budget := min((b.flow.free()-overhead)/4, mostBurstBytes)
	if anyRoom {
		budget = mostBurstBytes
	}
	rate := max(b.flow.commands*linePrefixBytes+b.flow.bytes*escapeFactor, 2*b.lineBytes, 1)
	seconds := min(float64(budget-b.flow.largestRequest*escapeFactor)/rate, 1)
	return time.Duration(max(seconds, 0)*float64(time.Second)) - overrun
}

var noConnection = activity.Reason{Text: "MONITOR needs a second connection, and the server refused it", Refused: true}

func (b *bursts) run(length time.Duration) {
	length = length.Truncate(time.Millisecond) // never 0, which would wait for ever
	stream, err := b.deployment.DialStream(b.ctx, b.conn, ownName)
	if err != nil {
		b.hindrance, b.final = noConnection, true
		return
	}
	defer stream.Close()
	b.own.Connections++
	b.own.Errors += stream.Refusals
	for _, name := range append(b.conn.StreamGreeting(), burstCommands...) {
		b.own.Calls[name]++
	}
	lines := lineReader{known: b.node.Commands, sample: &b.sample}
	wait := []string{"WAIT", "1000000", strconv.FormatInt(length.Milliseconds(), 10)}
	if err = stream.Send(length+endingTime, []string{"MONITOR"}, wait, []string{"QUIT"}); err == nil {
		err = b.read(stream, &lines, burstCommands)
	}
	if b.final {
		return
	} else if lines.bytes == 0 { // as at maxclients
		b.hindrance, b.final = noConnection, true
		return
	}
	b.count++
	b.watched += length
	b.own.BytesOut += lines.bytes
	b.lineBytes = max(b.lineBytes, float64(lines.bytes)/(length+overrun).Seconds())
	b.final = !errors.Is(err, io.EOF) // a proxy may not pass QUIT on
	b.learnCommands(lines.unknown)
}

// read goes on until the server hangs up or refuses one of the commands.
func (b *bursts) read(stream *conn.Stream, lines *lineReader, commands []string) error {
	for {
		line, err := stream.ReadSlice('\n')
		lines.bytes += int64(len(line))
		switch {
		case len(line) == 0:
		case isMonitorLine(line):
			lines.read(line)
		case line[0] == '-' && len(commands) > 0:
			b.hindrance, b.final = refusal(commands[0], string(line)), true
			b.own.Errors++
			return nil
		case len(commands) > 0:
			commands = commands[1:]
		}
		for errors.Is(err, bufio.ErrBufferFull) { // the rest of a long line
			line, err = stream.ReadSlice('\n')
			lines.bytes += int64(len(line))
		}
		if err != nil {
			return err
		}
	}
}

func (b *bursts) finish() {
	if b.count == 0 {
		b.pass(b.hindrance)
		return
	}
	const leastCalls = 3 // two of many keys meet by chance
	hot := activity.Hottest(b.sample.calls, mostTracked, leastCalls, (*activity.Call).UsesKey)
	if b.sawTooLittle(hot) {
		b.pass(activity.Reason{Text: "MONITOR saw only " + wording.Plural(int64(len(b.sample.calls)), "call") + ", too few to compare keys"})
		b.pass(b.hindrance)
		return
	}
	keys := &b.node.Keys
	keys.Route, keys.Sample, keys.Hot = activity.ByMonitor, b.sample.calls, hot
	keys.Covered = min(1, b.watched.Seconds()/b.node.Elapsed.Seconds())
}

// sawTooLittle reports whether the sample is a few calls out of many, with no key that clearly leads.
func (b *bursts) sawTooLittle(hot []activity.HotKey) bool {
	const enoughCalls, clearLead, idleCalls = 100, 10, 20
	seen := int64(len(b.sample.calls))
	if seen >= enoughCalls || len(hot) > 0 && hot[0].Share*float64(seen) >= clearLead {
		return false
	}
	before, _ := b.node.Before.Int("total_commands_processed")
	after, known := b.node.After.Int("total_commands_processed")
	ran := after - before
	for _, calls := range b.node.Own.Calls {
		ran -= calls
	}
	return !known || ran > 4*seen+idleCalls
}
