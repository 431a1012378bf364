package sqlite

// Statements keeps a connection's statements by their texts. The zero value is empty.
type Statements struct {
	byText map[string]Statement
	// Most texts are long constants. Hashing one reads all of it, and comparing it with itself reads none.
	byLength [256]struct {
		text      string
		statement Statement
	}
}

// Get returns the statement for a text, and compiles it only the first time.
func (t *Statements) Get(sql string, compile func(string) (Statement, error)) (s Statement, err error) {
	last := &t.byLength[len(sql)%len(t.byLength)]
	if last.statement != nil && last.text == sql {
		return last.statement, nil
	}
	if s = t.byText[sql]; s == nil {
		if s, err = compile(sql); err != nil {
			return nil, err
		}
		if t.byText == nil {
			t.byText = map[string]Statement{}
		}
		t.byText[sql] = s
	}
	last.text, last.statement = sql, s
	return s, nil
}
