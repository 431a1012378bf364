package source

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"bridgecheck/internal/audit/spelling"
	"bridgecheck/model"
)

// sheet undoes what a spreadsheet does to a CSV file that it saves.
type sheet struct {
	// A spreadsheet respells whole columns. A few odd times among sound ones are the queue's own, and break T1.
	respelled   bool
	order       spelling.Order
	commaLocale bool
	last, as    string // The time that was last respelled: neighbours often share it.
}

func sheetOf(sample []csvRow, comma rune) *sheet {
	s := &sheet{commaLocale: comma == ';'}
	for _, column := range []int{CreatedAt, UpdatedAt} {
		odd := 0
		for i := range sample {
			text := sample[i].Record[column].Text
			if _, sound := model.ParseTime(text); sound {
				continue
			}
			if moment, err := spelling.Time(text, spelling.EitherOrder); !errors.Is(err, spelling.ErrNotATime) {
				odd++
				s.order = cmp.Or(s.order, moment.Order)
			}
		}
		s.respelled = s.respelled || odd > len(sample)/2
	}
	return s
}

func (s *sheet) undo(record *Record) error {
	const fix = "export the table again without saving it from a spreadsheet, or format the column as"
	for _, column := range [...]int{Priority, Rowid} {
		number, err := spelling.Number(record[column].Text, s.commaLocale)
		if err != nil && column == Priority {
			return fmt.Errorf("priority %q %w; %s plain numbers", record[column].Text, err, fix)
		} else if err == nil {
			record[column].Text = number
		}
	}
	for _, column := range [...]int{CreatedAt, UpdatedAt, ExpiresAt} {
		cell := &record[column]
		if !strings.Contains(cell.Text, ":") && cell.Text != "" {
			number, _ := spelling.Number(cell.Text, s.commaLocale) // An ambiguous number is too small for a time.
			if _, unit := spelling.Unix(number); unit != "" && strings.Contains(number, "E") {
				return fmt.Errorf("%s %q has lost its last digits; %s plain numbers", Columns[column], cell.Text, fix)
			} else if unit != "" {
				cell.Text = number
				continue
			}
		}
		if !s.respelled {
			continue
		}
		if cell.Text != s.last {
			moment, err := spelling.Time(cell.Text, s.order)
			if errors.Is(err, spelling.ErrNotATime) {
				continue
			} else if err == nil && !moment.HasSeconds {
				err = errors.New("has lost its seconds, which decide the order of jobs")
			}
			if err != nil {
				return fmt.Errorf("%s %q %w; %s yyyy-mm-dd hh:mm:ss", Columns[column], cell.Text, err, fix)
			}
			s.last, s.as, s.order = cell.Text, moment.Time.String(), cmp.Or(s.order, moment.Order)
		}
		cell.Text = s.as
	}
	return nil
}

func (s *sheet) notes() []string {
	if !s.respelled {
		return nil
	}
	return []string{"The times are spelled as a spreadsheet saves them, and are read as UTC. How the queue itself spells them (T1) cannot be told from this file."}
}
