package spelling

import "testing"

func TestTyped(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2027-01-02 12:00:00": {
			"2027-01-02 12:00:00", " 2027-01-02t12:00:00.9z ", "2027-01-02 12:00", "2027-01-02 12:00:00 UTC", "2027-01-02T13:30:00+01:30",
			"2027-01-02 07:00:00 -0500", "2027/1/2 12:00 pm", "2 Jan 2027 12:00", "January 2, 2027 at 12:00 PM", "02.01.2027 12:00:00",
			"Sat, 02 Jan 2027 12:00:00 GMT", "Sat Jan  2 12:00:00 UTC 2027", "1798891200", "@1798891200",
		},
		"2027-01-13 00:00:00": {"2027-01-13", "13/1/2027", "1/13/2027 12:00 AM", "20270113"},
		"":                    {"", "now", "12:00", "2027", "1/2/2027 12:00", "2027-02-30", "2027-01-02 24:00", "2027-01-02 12:00 EST", "46389.5"},
	} {
		for _, text := range spellings {
			if got, err := Typed(text); (err != nil) != (want == "") || err == nil && got.String() != want {
				t.Errorf("%q gave %s, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12", "+5": "5", "−5": "-5", "1.234": "1.234", "1,5": "1.5", "1,00E+09": "1.00E+09", "high": "high",
		"1,000,000": "1000000", "1,000.5": "1000.5", "1.000.000": "1000000", "1.000,5": "1000.5", "1 000": "1000", "1,234": "",
	} {
		if got, err := Number(text, false); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
	if got, err := Number("1.234", true); err == nil {
		t.Errorf("beside decimal commas, 1.234 gave %s", got)
	}
}
