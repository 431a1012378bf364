package world

import (
	"reflect"
	"slices"
	"testing"

	"bridgecheck/model/protocol"
)

// fill gives every pointer a target and every list a row, and visits each field that holds a value.
func fill(v reflect.Value, path string, visit func(path string, field reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, visit)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Anonymous {
				fill(value, path, visit)
			} else {
				fill(value, path+"."+field.Name, visit)
			}
		}
	default:
		visit(path, v)
	}
}

// overlooked returns the fields in which two values can differ and still be the same.
func overlooked[T any](same func(expected, actual *T) bool) (paths []string) {
	build := func(changed string) *T {
		value := new(T)
		fill(reflect.ValueOf(value).Elem(), "", func(path string, field reflect.Value) {
			switch {
			case path != changed:
			case field.Kind() == reflect.String:
				field.SetString("x")
			case field.Kind() == reflect.Bool:
				field.SetBool(true)
			default:
				field.Set(reflect.ValueOf(1).Convert(field.Type()))
			}
		})
		return value
	}
	fill(reflect.ValueOf(new(T)).Elem(), "", func(path string, _ reflect.Value) {
		expected, actual := build(""), build(path)
		if same(expected, actual) {
			paths = append(paths, path)
		}
	})
	return paths
}

// The comparisons are written out by hand, so a new field could be left out of them.
func TestEveryFieldThatTheModelStatesIsCompared(t *testing.T) {
	if got, want := overlooked(SameReply), []string{".Receipt.Message", ".Job.Error"}; !slices.Equal(got, want) {
		t.Errorf("SameReply overlooks %v, and should overlook only %v", got, want)
	}
	want := []string{".Jobs.Error", ".Events.Body", ".Events.Hash", ".Receipts.Message"}
	for _, path := range overlooked(func(_, _ *protocol.Result) bool { return true }) {
		want = append(want, ".Receipts.Result"+path)
	}
	if got := overlooked(SameState); !slices.Equal(got, want) {
		t.Errorf("SameState overlooks %v, and should overlook only %v", got, want)
	}
}
