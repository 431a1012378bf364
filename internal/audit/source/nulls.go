package source

import (
	"fmt"
	"slices"

	"bridgecheck/internal/audit/spelling"
	"bridgecheck/model/protocol"
)

// nulls reads the words that an export has in place of NULL, and remembers which it met.
type nulls struct{ words []string }

// read clears the cells of the four nullable columns that hold such a word. Where the job's state calls for a value,
// the word may be one: a worker can be called "none", and a result can be the JSON null. There it is NULL only
// if the row has the same word in the column that its state leaves empty.
func (n *nulls) read(record *Record) {
	var needed columnSet
	empty := record[Error].Text
	switch protocol.JobState(record[State].Text) {
	case protocol.Leased:
		needed[Owner] = true
	case protocol.Complete:
		needed[Result] = true
	case protocol.Failed:
		needed[Error], empty = true, record[Result].Text
	}
	for _, column := range [...]int{Owner, ExpiresAt, Result, Error} {
		word := record[column].Text
		if !spelling.Null(word) || needed[column] && word != empty {
			continue
		}
		record[column] = Cell{}
		if len(n.words) < 10 && !slices.Contains(n.words, word) {
			n.words = append(n.words, word)
		}
	}
}

func (n *nulls) notes() (notes []string) {
	for _, word := range n.words {
		notes = append(notes, fmt.Sprintf("In the lease, result and error columns, %q is taken for NULL.", word))
	}
	return notes
}
