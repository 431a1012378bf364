package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"bridgecheck/impl/limit"
	"bridgecheck/impl/strictjson"
	"bridgecheck/model/protocol"
)

func word(name, value string, field func(*Call) *string) flag {
	return flag{name: name, value: value, set: func(call *Call, value string) error {
		if value == "" { // B1
			return errors.New("it is empty")
		}
		*field(call) = value
		return nil
	}}
}

// newName limits a flag whose value may become the name of a new row. A flag that only refers to a
// row has no limit, so that a row with a longer name, from a bridge that allowed one, stays within reach.
func newName(f flag) flag {
	set := f.set
	f.set = func(call *Call, value string) error { return cmp.Or(limit.Name("it", value), set(call, value)) }
	return f
}

func text(name string) flag {
	return flag{name: name, value: "TEXT", set: func(call *Call, value string) error {
		call.Text = value
		return nil
	}}
}

func number(name, value string, field func(*Call) *int64) flag {
	return flag{name: name, value: value, set: func(call *Call, value string) (err error) {
		if *field(call), err = strconv.ParseInt(value, 10, 64); err != nil { // B1
			return fmt.Errorf("%.40q is not a 64-bit integer", value)
		}
		return nil
	}}
}

func seconds(name string) flag {
	return flag{name: name, value: "N", set: func(call *Call, value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < 1 || n > protocol.MaxTaskLeaseSeconds { // B1
			return fmt.Errorf("%.40q is not an integer from 1 to %d", value, protocol.MaxTaskLeaseSeconds)
		}
		call.Seconds = n
		return nil
	}}
}

func set(name string, field func(*Call) *protocol.Set) flag {
	return flag{name: name, value: "JSON", set: func(call *Call, value string) error {
		members, err := strictjson.Strings(value)
		if err != nil { // B1
			return fmt.Errorf(`it is not a JSON array of strings, like ["a","b"]: %w`, err)
		}
		*field(call) = protocol.SetOf(members...)
		return nil
	}}
}
