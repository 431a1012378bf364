// Package strictjson reads the few JSON shapes that the protocol allows, as
// strictly as D2 asks: no repeated key, invalid UTF-8, null for a string, or
// trailing text. It uses no reflection, because every job passes through it.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Reader reads one JSON text. After its first error it yields zero values.
type Reader struct {
	text    bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// Read lets read consume the one value in text, and returns the first error.
func Read(text string, read func(*Reader)) error {
	r := readers.Get().(*Reader)
	defer readers.Put(r)
	r.text.Reset()
	r.text.WriteString(text)
	r.decoder.Reset(&r.text)
	r.err = nil

	read(r)
	if r.err != nil {
		return r.err
	}
	if _, err := r.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// Strings reads a text that is an array of strings.
func Strings(text string) (list []string, err error) {
	err = Read(text, func(r *Reader) { list = r.Strings() })
	return list, err
}

// Object reads an object. It calls member with each key; member reads the
// value, or returns false for a key that does not belong.
func (r *Reader) Object(member func(key string) bool) {
	r.token('{', "an object")
	for r.more('}') {
		if key := r.Text(); r.err == nil && !member(key) {
			r.err = fmt.Errorf("unknown key %.40q", key)
		}
	}
	r.token('}', "the end of the object")
}

// Strings reads an array of strings.
func (r *Reader) Strings() []string {
	list := make([]string, 0, 12)
	r.token('[', "an array of strings")
	for r.more(']') {
		list = append(list, r.Text())
	}
	r.token(']', "the end of the array")
	return list
}

// Text reads a string.
func (r *Reader) Text() string { return r.token('"', "a string").String() }

// Number reads a number as JavaScript does: the nearest double, or an infinity.
func (r *Reader) Number() float64 {
	number, _ := strconv.ParseFloat(r.token('0', "a number").String(), 64)
	return number
}

func (r *Reader) more(end jsontext.Kind) bool { return r.err == nil && r.decoder.PeekKind() != end }

func (r *Reader) token(kind jsontext.Kind, name string) jsontext.Token {
	if r.err != nil {
		return jsontext.Null
	}
	token, err := r.decoder.ReadToken()
	if err == nil && token.Kind() == kind {
		return token
	}
	r.err = err
	if err == nil || errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("want %s at byte %d", name, r.decoder.InputOffset())
	}
	return jsontext.Null
}
