package dispatch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bridgecheck/impl/strictjson"
	"bridgecheck/model/protocol"
)

// Args reads the payload of a brain job (D2).
func Args(payload string) (args []string, timeoutSeconds int, ok bool) {
	args, timeoutSeconds, err := parseArgs(payload)
	return args, timeoutSeconds, err == nil
}

// Path reads the payload of a read_text job (D6).
func Path(payload string) (path string, ok bool) {
	path, err := parsePath(payload)
	return path, err == nil
}

func parseArgs(payload string) (args []string, timeoutSeconds int, err error) {
	slot := slotOf(payload)
	p := slot.Load()
	if p == nil || p.payload != payload {
		if args, timeoutSeconds, err = readArgs(payload); err != nil {
			return nil, 0, err
		}
		p = &parsed{payload, args, timeoutSeconds}
		slot.Store(p)
	}
	return slices.Clone(p.args), p.timeoutSeconds, nil
}

func readArgs(payload string) (args []string, timeoutSeconds int, err error) {
	var timeout float64
	err = readObject(payload, func(r *strictjson.Reader, key string) bool {
		switch key { // D2: exactly these keys, in exactly this case.
		case "args":
			args = r.Strings()
		case "timeout":
			timeout = r.Number()
		default:
			return false
		}
		return true
	})
	if err != nil {
		return nil, 0, err
	}
	if len(args) == 0 { // D2
		return nil, 0, errors.New("args is missing or empty")
	}
	if timeout != math.Trunc(timeout) || timeout < 1 || timeout > protocol.MaxTimeoutSeconds { // D2
		return nil, 0, fmt.Errorf("timeout must be an integer from 1 to %d", protocol.MaxTimeoutSeconds)
	}
	return args, int(timeout), nil
}

func parsePath(payload string) (path string, err error) {
	err = readObject(payload, func(r *strictjson.Reader, key string) bool {
		path = r.Text()
		return key == "path"
	})
	if err != nil {
		return "", err
	}
	if path == "/brain/JOIN_PROTOCOL.md" { // D6
		return path, nil
	}
	below, ok := strings.CutPrefix(path, "/brain/artifacts/")
	if !ok { // D6
		return "", errors.New("the path is neither /brain/JOIN_PROTOCOL.md nor below /brain/artifacts/")
	}
	for segment := range strings.SplitSeq(below, "/") {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "\\\x00") { // D6
			return "", fmt.Errorf("the path has the segment %.40q", segment)
		}
	}
	return path, nil
}

func readObject(payload string, member func(r *strictjson.Reader, key string) bool) error {
	if len(payload) > protocol.MaxPayloadBytes { // D2
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(payload), protocol.MaxPayloadBytes)
	}
	return strictjson.Read(payload, func(r *strictjson.Reader) {
		r.Object(func(key string) bool { return member(r, key) })
	})
}
