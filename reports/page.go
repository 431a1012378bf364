package reports

import (
	"cmp"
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
	//go:embed page/timeline.css
	timelineStyle string
	//go:embed page/page.js
	pageScript string
)

// html renders report.html: one file that needs no network, and says what it leaves out.
func html(w io.Writer, run *Run) error {
	var err error
	for _, b := range budgets {
		var out capped
		if err = (&pager{allowance: allowance{budget: b}, run: run}).render(&out); err == nil {
			_, err = out.content.WriteTo(w)
		}
		if !errors.Is(err, errTooLarge) {
			break
		}
	}
	return err
}

// pager is one attempt to render a run within a budget.
type pager struct {
	allowance
	run          *Run
	columns      int // Of the widest timeline.
	asked, drawn int // Timelines so far.
}

func (p *pager) clip(text string) string { return clip(text, p.allow(maxBytes, len(text))) }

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
		"tip":      func(text string) string { return visible(shorten(text, min(400, p.budget[maxBytes]))) },
		"cell":     func(text string) string { return visible(p.clip(cmp.Or(text, null))) },
		"first":    func(list []string) some[string] { return first(p, maxItems, list) },
		"timeline": p.timeline,
		"number":   humanize.Comma,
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
	style := pageStyle + timelineStyle + columnStyles(p.columns)
	return page.ExecuteTemplate(w, "document", struct {
		Title, Policy, Notice string
		Style                 template.CSS
		Script                template.JS
		Body                  template.HTML
	}{
		Title:  fmt.Sprintf("%s · bridgecheck %s", p.run.judged(), p.run.Command),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", source(style), source(pageScript)),
		Notice: p.notice(),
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

// columnStyles places things in a timeline. Classes do this because the policy forbids style attributes.
func columnStyles(columns int) string {
	var css strings.Builder
	for n := 1; n <= columns+1; n++ {
		fmt.Fprintf(&css, ".c%[1]d{--c:%[1]d}.e%[1]d{--e:%[1]d}\n", n)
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
