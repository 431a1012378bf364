package commandline

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Exit is an exit code of bridge.
type Exit int

// The exit codes.
const (
	OK Exit = iota
	Error
	Usage
	Refused
	Pending
	Unknown
	Unhealthy
)

func (e Exit) String() string {
	if e < OK || e > Unhealthy {
		return strconv.Itoa(int(e))
	}
	return [...]string{"ok", "error", "usage", "refused", "pending", "unknown", "unhealthy"}[e]
}

// Fields is a JSON object, or the part of one that is known.
type Fields = map[string]any

// Outcome is how a command ended, and how it should have.
type Outcome struct {
	Exit, Want     Exit
	Stdout, Stderr string
	JSON           bool
	Bare           bool     // Whether its JSON is the body of a route, which has no outcome.
	Fields         Fields   // What it must show, in either form.
	Words          []string // What its text must have besides.
}

// Judge implements [Observation].
func (o Outcome) Judge() (string, error) { return TrueOutcome, o.judge() }

func (o Outcome) judge() error {
	switch {
	case o.Exit != o.Want:
		return fmt.Errorf("it exits as %s, not as %s: %.300q", o.Exit, o.Want, o.Stderr+o.Stdout)
	case o.Exit != OK && o.Stderr == "":
		return fmt.Errorf("it exits as %s, and does not say why", o.Exit)
	case o.JSON:
		want := Fields{}
		if maps.Copy(want, o.Fields); !o.Bare {
			want["outcome"] = o.Want.String()
		}
		return hasFields(o.Stdout, want)
	case strings.ContainsFunc(o.Stdout+o.Stderr, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }):
		return fmt.Errorf("its text has a control character: %.300q", o.Stdout+o.Stderr)
	}
	for _, word := range o.Words {
		if !strings.Contains(o.Stdout+o.Stderr, shown(word)) {
			return fmt.Errorf("its text lacks %.80q: %.300q", word, o.Stdout+o.Stderr)
		}
	}
	return showsFields(o.Stdout, "", decoded(o.Fields))
}

// shown is a text as a terminal may be given it.
func shown(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// decoded returns a value as its JSON reads, with every digit of its numbers.
func decoded(value any) (tree any) {
	text, _ := json.Marshal(value) // What does not encode reads as null, and then differs.
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

func hasFields(text string, want any) error {
	if !json.Valid([]byte(text)) {
		return fmt.Errorf("this is not one JSON value: %.300q", text)
	}
	return includes("", decoded(json.RawMessage(text)), decoded(want))
}

func includes(path string, got, want any) error {
	wanted, isObject := want.(Fields)
	object, gotObject := got.(Fields)
	if !isObject || !gotObject {
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("the JSON has %.200q at %q, not %.200q", fmt.Sprint(got), path, fmt.Sprint(want))
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if err := includes(path+"/"+name, object[name], wanted[name]); err != nil {
			return err
		}
	}
	return nil
}

// showsFields looks for each value of a tree beside its name.
func showsFields(text, name string, want any) (err error) {
	switch want := want.(type) {
	case nil:
	case Fields:
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if err == nil {
				err = showsFields(text, name, want[name])
			}
		}
	case []any:
		for _, element := range want {
			if err == nil {
				err = showsFields(text, name, element)
			}
		}
	default:
		value := shown(fmt.Sprint(want))
		forms := []string{name + ": " + value + "\n", name + "=" + value, "- " + value + "\n"}
		if !slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) }) {
			err = fmt.Errorf("its text does not give %s as %.80s: %.300q", name, value, text)
		}
	}
	return err
}

// Status is the reply to a request. Got is zero if there was none.
type Status struct {
	Got, Want int
	Body      string
}

// Judge implements [Observation].
func (s Status) Judge() (string, error) {
	if s.Got != s.Want {
		return TrueStatus, fmt.Errorf("the status is %d, not %d: %.300q", s.Got, s.Want, s.Body)
	}
	// An outcome tells the client that nothing has changed, so a halted server must give none.
	outcomes := map[int]any{400: "invalid", 413: "invalid", 404: "missing", 409: "refused", 503: nil}
	if outcome, known := outcomes[s.Got]; known {
		return TrueStatus, hasFields(s.Body, Fields{"outcome": outcome})
	}
	return TrueStatus, nil
}

// Access is a request that tried a token on a route.
type Access struct {
	Open    bool // Whether the route needs no token.
	Shut    bool // Whether the server has no token for it.
	Carried bool // Whether the request carried the route's token.
	Status  int
}

// Judge implements [Observation].
func (a Access) Judge() (string, error) {
	denied := a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden
	switch {
	case a.Shut && a.Status != http.StatusForbidden:
		return RouteTokens, fmt.Errorf("a route for which the server has no token answers %d, not 403", a.Status)
	case !a.Shut && (a.Open || a.Carried) && denied:
		return RouteTokens, fmt.Errorf("a request with all that its route needs gets %d", a.Status)
	case !a.Shut && !a.Open && !a.Carried && a.Status != http.StatusUnauthorized:
		return RouteTokens, fmt.Errorf("a request without its route's token gets %d, not 401", a.Status)
	}
	return RouteTokens, nil
}

// Report is the JSON that a route gave, and what the rows say.
type Report struct {
	Body string
	Want any
}

// Judge implements [Observation].
func (r Report) Judge() (string, error) { return TrueReports, hasFields(r.Body, r.Want) }

// Arrival is some input, and what became of it.
type Arrival struct {
	What          string
	Sent, Arrived any
}

// Judge implements [Observation].
func (a Arrival) Judge() (string, error) {
	if !reflect.DeepEqual(decoded(a.Sent), decoded(a.Arrived)) {
		return InputArrives, fmt.Errorf("%s was given as %.200q, and arrived as %.200q", a.What, fmt.Sprint(a.Sent), fmt.Sprint(a.Arrived))
	}
	return InputArrives, nil
}

// Tampering is the verdict of a command on something that was changed.
type Tampering struct{ Verdict, Want string }

// Judge implements [Observation].
func (t Tampering) Judge() (string, error) {
	if t.Verdict != t.Want {
		return TamperingFound, fmt.Errorf("the verdict on the change is %q, not %q", t.Verdict, t.Want)
	}
	return TamperingFound, nil
}
