package runs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/runs/bundle"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// ReadFile reads an export, another tool's result, or a bundle, which must pass verification.
func ReadFile(path string) (runfile.File, error) {
	// A pipe can be read only once, so it is taken for text.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		raw, err := readBounded(path)
		switch {
		case err != nil:
			return runfile.File{}, input.Mistake(err)
		case bundle.Is(raw):
			return runsOfBundle(path, bundle.Verify(raw))
		case bytes.HasPrefix(raw, []byte("\x1f\x8b")):
			return runfile.File{}, input.Mistakef("%s is compressed: unpack it with gunzip first", path)
		}
	}
	text, err := textfile.Read(path)
	if err != nil {
		return runfile.File{}, input.Mistake(err)
	}
	file, err := runfile.Parse(text)
	if err != nil {
		return file, input.Mistakef("%s: %w", path, err)
	}
	return file, nil
}

// VerifyBundle checks the bundle in a file.
func VerifyBundle(path string) (bundle.Verdict, error) {
	archive, err := readBounded(path)
	if err != nil {
		return bundle.Verdict{}, input.Mistake(err)
	}
	if !bundle.Is(archive) {
		return bundle.Verdict{}, input.Mistakef("%s is not a bundle: `streamgauge runs bundle` makes one", path)
	}
	return bundle.Verify(archive), nil
}

func runsOfBundle(path string, v bundle.Verdict) (runfile.File, error) {
	if !v.Verified {
		return runfile.File{}, CheckFailedf("%s fails verification:\n%s", path, strings.Join(v.Problems, "\n"))
	}
	for _, e := range v.Entries {
		e.MarkImported(v.SHA256)
	}
	return runfile.File{Entries: v.Entries, Listed: len(v.Entries) > 1}, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	raw, err := io.ReadAll(io.LimitReader(file, bundle.MaxBytes+1))
	if len(raw) > bundle.MaxBytes {
		return nil, fmt.Errorf("%s is over %d MiB: check that it is the right file", path, bundle.MaxBytes>>20)
	}
	return raw, err
}
