package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnUnsupportedGoIsNamedWithTheWayOut(t *testing.T) {
	for toolchain, ok := range map[string]bool{
		"go1.26.0": true, "go1.26rc2": true, "go1.26.8 X:jsonv2": true, "go1.26.8-X:jsonv2": true,
		"go1.25.9": false, "go1.27.0": false, "devel go1.28-abcdef": false,
	} {
		err := supported(toolchain)
		if ok != (err == nil) || !ok && !strings.Contains(err.Error(), toolchain+"; set GOTOOLCHAIN=") {
			t.Errorf("%s: %v", toolchain, err)
		}
	}
}

func TestARuntimeThatDoesNotFitIsRefused(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "src", patches[0].file)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("package runtime\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := patchGo(root); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want an error that names %s", err, path)
	}
}
