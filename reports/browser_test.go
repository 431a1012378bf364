package reports

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is a page in Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func chromium(t *testing.T) context.Context {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		t.Skip("the page is not tested in a browser: there is no chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func open(ctx context.Context, t *testing.T, run *Run, width int64) tab {
	dir := t.TempDir()
	must(t, Write(dir, run))
	page, address := tab{t, ctx}, url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(dir, "report.html"))}
	page.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate(address.String()))
	return page
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	must(t, chromedp.Do(t.ctx, steps...))
}

func (t tab) eval(expression string) string {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("(async () => String("+expression+"))()", chromedp.EvalAwaitPromise))
	must(t, err)
	return value
}

func (t tab) want(expression, want string) {
	t.Helper()
	if got := t.eval(expression); got != want {
		t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// shows checks that one step's panel is visible, and what it says.
func (t tab) shows(parts ...string) {
	t.Helper()
	const panels = `[...document.querySelectorAll(".panel")].filter(p => p.checkVisibility())`
	t.want(panels+".length", "1")
	text := t.eval(panels + "[0].innerText")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("the panel lacks %q:\n%s", part, text)
		}
	}
}

func (t tab) centre(selector string) (x, y float64) {
	t.Helper()
	_, err := fmt.Sscan(t.eval(`[document.querySelector("`+selector+`").getBoundingClientRect()].map(r => (r.x + r.width/2) + " " + (r.y + r.height/2))`), &x, &y)
	must(t, err)
	return x, y
}

// longRun leases 80 jobs in turn. Its last step names one of them, and changes nothing.
func longRun() *Run {
	var d drawer
	rows := manyJobs(80)
	for i := range rows {
		rows[i] = job{rows[i].id, "LEASED", "a-worker-with-a-long-name", "", noon + 180_000}
		d.add(Frame{Step: i + 1, At: noon, Actor: fmt.Sprint("p", i%8), Action: "lease " + rows[i].id + " for a worker with a long name"}, rows...)
	}
	d.add(Frame{Step: 81, At: noon, Actor: "p0", Action: "result job-2", Reply: "stale"}, rows...)
	run := whole()
	run.Traces = []Trace{d.Trace}
	return run
}

const fitsTheScreen = "document.documentElement.scrollWidth <= innerWidth"

func TestInChromium(t *testing.T) {
	ctx := chromium(t)

	t.Run("mouse", func(t *testing.T) {
		page := open(ctx, t, failing(), 1280)
		page.want(`document.querySelector("h1").innerText`, "Violation 1 invariant broke: single-flight")
		page.want(`document.querySelector("input:checked + .panel .differs").getBoundingClientRect().bottom < innerHeight`, "true")
		// The last is an extra column, which shows only because it differs.
		page.want(`[...document.querySelectorAll(".panel .differs")].map(cell => cell.textContent).slice(4)`, "LEASED,w1,12:05:59,twice")
		page.shows("Step 6", "w1 holds a and b", "leased b", "The model replies: busy")
		// Both leases are held at the breaking step, and the pause leads up to it.
		const broken = `document.querySelector(".chip.broken").getBoundingClientRect()`
		page.want(`[...document.querySelectorAll(".chart .bar")].map(bar => bar.getBoundingClientRect().right > `+broken+`.right)`, "true,true")
		page.want(`Math.round(document.querySelector(".pause").getBoundingClientRect().right - `+broken+`.left) ** 2 <= 1`, "true")
		page.do(chromedp.Click(chromedp.CSS(".chip.paused")))
		page.shows("Step 3", "poll w1", "READY", "SQL AND CALLS", "COMMIT")
	})

	t.Run("keyboard", func(t *testing.T) {
		page := open(ctx, t, failing(), 390)
		page.eval(`navigator.clipboard.writeText = async text => { window.copied = text }`)
		page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
		page.want("window.copied", "bridgecheck replay out/failures/single-flight-8841.scenario")
		page.do(chromedp.KeyEvent(kb.Tab+kb.Tab), chromedp.KeyEvent(kb.ArrowUp), chromedp.KeyEvent(kb.ArrowUp))
		page.shows("Step 4", "leased a")
		page.do(chromedp.KeyEvent(kb.ArrowUp + kb.ArrowUp + kb.ArrowUp))
		page.shows("Step 1")
		page.want(`document.querySelector(".chart").scrollLeft`, "0")
		page.want(fitsTheScreen, "true")
	})

	t.Run("phone shows the breaking step", func(t *testing.T) {
		page := open(ctx, t, failing(), 390)
		page.want(`document.querySelector(".chip.broken").getBoundingClientRect().right < innerWidth`, "true")
	})

	t.Run("a long run", func(t *testing.T) {
		const panel = `document.querySelector("input:checked + .panel")`
		for _, width := range []int64{390, 1280} {
			page := open(ctx, t, longRun(), width)
			page.eval(`document.querySelector(".trace").scrollIntoView()`)
			page.eval(`document.querySelector(".chart").scroll(document.querySelector(".chip.c65").offsetLeft - 100, 0)`)
			before := page.eval("scrollY")
			page.do(chromedp.MouseClickXY(page.centre(".chip.c65")), chromedp.KeyEvent(kb.ArrowDown+kb.ArrowUp))
			page.shows("Step 65", "job-64")
			page.want("scrollY", before)
			page.want(`document.querySelector(".chip.chosen").title`, "lease job-64 for a worker with a long name")
			page.want(panel+`.querySelector(".changed").getBoundingClientRect().bottom < innerHeight`, "true")
			page.want(panel+".scrollWidth <= "+panel+".clientWidth", "true")
			page.want(`[...`+panel+`.querySelectorAll(".word")].map(word => word.getClientRects().length).every(lines => lines == 1)`, "true")

			page.eval(`Object.assign(document.querySelector("select"), {value: "3"}).dispatchEvent(new Event("change", {bubbles: true}))`)
			page.want(`[...document.querySelectorAll(".step small")].filter(step => step.checkVisibility()).map(step => step.textContent)`, "1,3,81")
			page.do(chromedp.Focus(chromedp.CSS("input:checked")), chromedp.KeyEvent(kb.ArrowDown))
			page.shows("Step 3", "job-2")
		}
	})

	t.Run("hostile text", func(t *testing.T) {
		for _, width := range []int64{360, 800, 1280} {
			page := open(ctx, t, infested(hostile+strings.Repeat("W", 150), 2), width)
			page.want(`document.querySelectorAll("img, [onerror], [src], [href]:not(nav a)").length + " " + document.scripts.length`, "0 1")
			page.want(`document.querySelector(".panel td").textContent.includes("</script><img src=x onerror=alert(1)>")`, "true")
			page.want(`/[\0\x1b\u202e]/.test(document.body.textContent)`, "false")
			page.want(fitsTheScreen, "true")
		}
	})

	t.Run("policy", func(t *testing.T) {
		page := open(ctx, t, whole(), 1280)
		page.eval(`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}))`)
		page.want("window.ran", "undefined")
	})

	t.Run("light and dark", func(t *testing.T) {
		page := open(ctx, t, whole(), 1280)
		for scheme, background := range map[string]string{"light": "rgb(247, 246, 243)", "dark": "rgb(18, 21, 25)"} {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			must(t, err)
			page.want("getComputedStyle(document.body).backgroundColor", background)
		}
	})

	t.Run("without script", func(t *testing.T) {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		must(t, err)
		page := open(ctx, t, failing(), 1280)
		page.want(`document.querySelector("button").checkVisibility()`, "false")
		page.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowUp))
		page.shows("Step 5")
	})
}
