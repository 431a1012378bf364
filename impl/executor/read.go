package executor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"bridgecheck/impl/dispatch"
	"bridgecheck/model/protocol"
)

// fileText is the result of a read_text job.
type fileText struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// read runs a read_text job (D6).
func (e *Executor) read(lease protocol.Lease) protocol.Finish {
	path, ok := dispatch.Path(lease.Payload)
	if !ok {
		return failed(lease, protocol.CodeInvalidPayload, "the leased payload names no readable path")
	}
	text, err := readText(e.Files, strings.TrimPrefix(path, "/brain/"))
	if err != nil {
		// A PathError may name a folder on the worker's machine, which is no business of the client's.
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return failed(lease, protocol.CodeReadFailed, fmt.Sprintf("%.1024s: %v", path, err))
	}
	return complete(lease, fileText{Path: path, Text: text})
}

func readText(files fs.FS, name string) (string, error) {
	if files == nil {
		return "", errors.New("this worker has no folder for /brain")
	}
	// Stat comes first because opening a named pipe blocks.
	info, err := fs.Stat(files, name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, protocol.MaxTextBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > protocol.MaxTextBytes:
		return "", fmt.Errorf("larger than %d bytes", protocol.MaxTextBytes)
	case !utf8.Valid(data):
		return "", errors.New("not UTF-8 text")
	}
	return string(data), nil
}
