// Package browsertest opens the HTML report in headless Chromium. It is a module
// of its own, so that the browser driver stays out of the product's go.mod.
package browsertest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var (
	// program is the redisops under test.
	program string
	browser context.Context
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "browsertest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "redisops")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", program, "./cmd/redisops").CombinedOutput(); err != nil {
		return fmt.Errorf("building redisops: %w\n%s", err, out)
	}

	// The allocator looks for Chromium and Chrome on $PATH.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	if path := os.Getenv("REDISOPS_TEST_BROWSER"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	browser, stop = chromedp.NewContext(allocator)
	defer stop()
	if err := chromedp.Do(browser); err != nil {
		return fmt.Errorf("starting the browser (install chromium, or name one in REDISOPS_TEST_BROWSER): %w", err)
	}
	m.Run()
	return nil
}

// writeReport runs redisops in the project's root and returns the path of its output, which may hold findings or be partial.
func writeReport(t *testing.T, name string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	command := exec.Command(program, append(args, "--output", path)...)
	command.Dir = ".."
	out, err := command.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 && exit.ExitCode() != 3) {
		t.Fatalf("redisops %s: %v\n%s", args, err, out)
	}
	return path
}

// page is a browser tab. Its test fails if it writes to the console or asks for
// anything but its own file.
type page struct {
	t   *testing.T
	ctx context.Context
}

type screen struct {
	width, height int64
	scheme, media string
}

var (
	desktop = screen{1280, 900, "light", ""}
	laptop  = screen{1280, 660, "light", ""}
	night   = screen{1280, 900, "dark", ""}
	phone   = screen{375, 760, "light", ""}
	// paper is A4 within the page's margins.
	paper = screen{703, 1016, "light", "print"}
)

func open(t *testing.T, path string, on screen) *page {
	t.Helper()
	tab, closeTab := chromedp.NewContext(browser)
	ctx, stopClock := context.WithTimeout(tab, 3*time.Minute)
	p := &page{t, ctx}
	p.emulate(on)

	var mutex sync.Mutex
	var complaints []string
	p.must(chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; url != "file://"+path && !strings.HasPrefix(url, "data:") {
				complaints = append(complaints, "request for "+url)
			}
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, fmt.Sprintf("exception: %+v", event.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, fmt.Sprintf("console: %+v", event.Args))
		case *log.EventEntryAdded:
			complaints = append(complaints, "log: "+event.Entry.Text)
		}
	}))
	t.Cleanup(func() {
		stopClock()
		closeTab()
		mutex.Lock()
		defer mutex.Unlock()
		for _, complaint := range complaints {
			t.Error(complaint)
		}
	})
	p.do(chromedp.Navigate("file://" + path))
	return p
}

func (p *page) emulate(on screen) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(on.width, on.height))
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media:    on.media,
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: on.scheme}},
	})
	p.must(err)
}

// reopen loads the page anew on another screen, which is much quicker than a new tab.
func (p *page) reopen(on screen) {
	p.t.Helper()
	p.emulate(on)
	p.do(chromedp.Reload())
	evaluate[bool](p, `scrollTo(0, 0), true`)
}

func (p *page) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p *page, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	p.must(err)
	return value
}

// texts returns the text of each element that matches and can be seen.
func (p *page) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector)
}

func (p *page) want(selector string, want ...string) {
	p.t.Helper()
	if got := p.texts(selector); !slices.Equal(got, want) {
		p.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// click presses the mouse near the top left corner of the first element that
// matches and has the text, where a parent tile is not covered by its children.
func (p *page) click(selector, text string) {
	p.t.Helper()
	at := evaluate[[2]float64](p, `(() => {
		const found = [...document.querySelectorAll(%q)].find(e => e.textContent.startsWith(%q));
		found.scrollIntoView({block: "center"});
		const box = found.getBoundingClientRect();
		return [box.x + 8, box.y + 8];
	})()`, selector, text)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}
