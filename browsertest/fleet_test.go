package browsertest

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const hostileWord = `</title></svg><img/src=x/onerror=window.attacked=true>`

// writeFleet runs a fleet on four nights, in which one pattern grows, and returns its folder.
func writeFleet(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, text []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("redis.conf", []byte("maxmemory 10mb\n"))
	write("fleet.toml", fmt.Appendf(nil, `
		[defaults]
		source = "dump.rdb"
		fail_on = "never"
		[[deployment]]
		name = "calm"
		owner = %q
		[[deployment]]
		name = "grows"
		conf = "redis.conf"
		[[deployment]]
		name = "gone"
		source = "<b>gone.rdb"`, hostileWord))
	for night := range 4 {
		sizes := map[string]int{hostileWord: 20_000}
		for i := range 50 * (night + 1) {
			sizes[fmt.Sprint("shop:order:", i)] = 1000
		}
		dump, err := os.ReadFile(writeDump(t, sizes))
		if err != nil {
			t.Fatal(err)
		}
		var facts []byte
		saved := time.Date(2026, 3, 1+night, 3, 0, 0, 0, time.UTC)
		for name, value := range map[string]int64{"ctime": saved.Unix(), "used-mem": int64(2+night) << 20} {
			facts = append(append(facts, 0xfa, byte(len(name))), name...)
			facts = binary.LittleEndian.AppendUint32(append(facts, 0xc2), uint32(value))
		}
		write("dump.rdb", slices.Insert(dump, len("REDIS0009"), facts...))
		command := exec.Command(program, "fleet", "fleet.toml")
		command.Dir = dir
		if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 3 {
			t.Fatalf("want exit 3 for the missing dump:\n%s", out)
		}
	}
	return filepath.Join(dir, "reports")
}

func (p *page) wantNoMarkupFromNames() {
	p.t.Helper()
	if evaluate[bool](p, `"attacked" in window || document.querySelector("img, td b") !== null`) {
		p.t.Error("a name became markup")
	}
}

func TestFleetIndexLeadsToEachDeploymentsChart(t *testing.T) {
	dir := writeFleet(t)
	for _, on := range []screen{desktop, phone} {
		index := open(t, filepath.Join(dir, "index.html"), on)
		index.want(".verdict > b", "PARTIAL")
		index.want(".fleet a", "gone", "grows", "calm")
		index.want(".fleet .badge", "ERROR", "DONE", "DONE")
		index.want(".fleet td.bad", "5 days")
		index.want(".fleet .spark", "", "")
		index.want("#owners td:first-child", "(no owner)", hostileWord)
		index.click("#findings summary span:nth-child(2)", "No ")
		index.want("#findings .names a", "grows")
		index.wantNoMarkupFromNames()
		index.wantReadable()

		link := evaluate[string](index, `document.querySelectorAll(".fleet a")[1].href`)
		p := open(t, strings.TrimPrefix(link, "file://"), on)
		p.want("h1", "grows")
		p.want("#history .bands code", "shop:order:{int}", hostileWord, "{other}")
		p.want("#history td:first-child", "shop:order:{int}")
		// The band of the growing pattern reaches from edge to edge, and the limit lies above used_memory.
		if !evaluate[bool](p, `(() => {
			const box = s => document.querySelector(".history " + s).getBoundingClientRect();
			return box("polygon").width > box("svg").width - 2 && box("polygon").height > 2 && box(".limit").top < box(".used").top - 20;
		})()`) {
			t.Error("the chart is not as the history says")
		}
		if back := evaluate[string](p, `document.querySelector("nav a").href`); back != "file://"+filepath.Join(dir, "index.html") {
			t.Errorf("the way back leads to %s", back)
		}
		p.wantNoMarkupFromNames()
		p.wantReadable()
	}

	p := open(t, filepath.Join(dir, "index.html"), night)
	p.click(".fleet th button", "Full in")
	p.want(".fleet a", "grows", "gone", "calm")
	open(t, filepath.Join(dir, "gone", "index.html"), desktop).want(".verdict > b", "ERROR")
}
