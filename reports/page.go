package reports

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

var (
	//go:embed page/*.html
	templates embed.FS
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// maxPageBytes bounds report.html, whatever the record holds.
const maxPageBytes = 2_000_000

// budget is how much of each kind of thing a page shows.
type budget struct {
	timelines int
	frames    int // In a timeline.
	rows      int // In a table of one step.
	items     int // In any other list.
	bytes     int // In one piece of text.
}

// budgets are tried in turn until the page fits. The last fits any record.
var budgets = []budget{
	{200, 1000, 60, 1000, 8000},
	{100, 500, 20, 300, 2000},
	{20, 300, 10, 150, 600},
	{6, 150, 8, 80, 300},
	{3, 60, 6, 50, 200},
	{1, 20, 4, 15, 120},
	{1, 5, 2, 4, 60},
}

// html renders report.html: one file that needs no network, and says what it leaves out.
func html(w io.Writer, run *Run) error {
	var err error
	for _, b := range budgets {
		var out capped
		if err = (&pager{budget: b, run: run}).render(&out); err == nil {
			_, err = out.content.WriteTo(w)
		}
		if !errors.Is(err, errTooLarge) {
			break
		}
	}
	return err
}

var errTooLarge = errors.New("the page is too large")

// capped stops a rendering as soon as it cannot fit.
type capped struct{ content bytes.Buffer }

func (c *capped) Write(data []byte) (int, error) {
	if c.content.Len()+len(data) >= maxPageBytes {
		return 0, errTooLarge
	}
	return c.content.Write(data)
}

// pager is one attempt to render a run within a budget.
type pager struct {
	budget
	run     *Run
	cut     bool // Whether anything was left out.
	columns int  // Of the widest timeline.
	drawn   int  // Timelines so far.
}

// some is the start of a list.
type some[T any] struct {
	Items []T
	More  int
}

func first[T any](p *pager, limit int, list []T) some[T] {
	shown := min(limit, len(list))
	p.cut = p.cut || shown < len(list)
	return some[T]{list[:shown], len(list) - shown}
}

func (p *pager) clip(text string) string {
	p.cut = p.cut || len(text) > p.bytes
	return clip(text, p.bytes)
}

func (p *pager) render(w io.Writer) error {
	page, err := template.New("").Funcs(template.FuncMap{
		"text": func(text any) string { return visible(p.clip(fmt.Sprint(text))) },
		"lines": func(text string) string {
			split := lines(p.clip(text))
			for i := range split {
				split[i] = visible(split[i])
			}
			return strings.Join(split, "\n")
		},
		"label":    func(text string) string { return visible(shorten(text, 60)) },
		"first":    func(list []string) some[string] { return first(p, p.items, list) },
		"timeline": p.timeline,
		"number":   humanize.Comma,
		"clock":    Instant.timeOfDay,
		"seconds":  wallTime,
		// Counts span many orders of magnitude, so bars are logarithmic: full at a billion.
		"bar": func(n int64) int { return int(math.Ceil(min(100, math.Log10(float64(max(0, n))+1)*100/9))) },
	}).ParseFS(templates, "page/*.html")
	if err != nil {
		return err
	}
	// The body comes first, because the head depends on what it drew and cut.
	var body capped
	if err := page.ExecuteTemplate(&body, "body", p.view()); err != nil {
		return err
	}
	style := pageStyle + columnStyles(p.columns)
	return page.ExecuteTemplate(w, "document", struct {
		Title, Policy string
		Cut           bool
		Style         template.CSS
		Script        template.JS
		Body          template.HTML
	}{
		Title:  fmt.Sprintf("%s · bridgecheck %s", p.run.judged(), p.run.Command),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", source(style), source(pageScript)),
		Cut:    p.cut,
		Style:  template.CSS(style),
		Script: template.JS(pageScript),
		Body:   template.HTML(body.content.String()),
	})
}

// source names one inline style or script in a content security policy.
func source(content string) string {
	// A browser hashes the text after it has turned CRLF, as a Windows checkout has it, into LF.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(content, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// columnStyles places things in a timeline, and ties all that belongs to a step
// to its radio button. Classes do this because the policy forbids style attributes.
func columnStyles(columns int) string {
	var css strings.Builder
	for n := 1; n <= columns+1; n++ {
		fmt.Fprintf(&css, ".c%[1]d{--c:%[1]d}.e%[1]d{--e:%[1]d}.trace:has(.r%[1]d:checked) .s%[1]d{--shown:block;--chosen:var(--accent)}\n", n)
	}
	return css.String()
}

// shorten cuts a label whose full text is elsewhere on the page.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
