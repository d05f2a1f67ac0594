// Package trace reads public request traces into a workload, and writes one.
package trace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/streamgauge/streamgauge/replay"
)

var (
	errUnknown = errors.New("not a Mooncake, WEKA, Azure, BurstGPT, Bailian or OpenAI batch trace")
	errNotUTF8 = errors.New("not text in UTF-8: save the file as UTF-8")
)

// Read returns the requests of trace files, and of folders of them, in order
// of time. Each file starts at 0 and shares nothing with another. A limit
// above 0 keeps that many of the first requests.
func Read(paths []string, limit int) (*replay.Workload, error) {
	return readWithin(paths, limit, roomFor(limit))
}

func readWithin(paths []string, limit int, room room) (*replay.Workload, error) {
	r := &reader{limit: limit, room: room}
	for _, path := range paths {
		if err := r.readPath(path); err != nil {
			return nil, err
		}
	}
	return r.workload()
}

// A reader gathers the turns of several files.
type reader struct {
	limit int
	turns []replay.Turn // part after part, numbered across all of them
	notes notes

	room      room
	bodyBytes int
}

func (r *reader) workload() (*replay.Workload, error) {
	if len(r.turns) == 0 {
		return nil, errors.New("no trace was found: name a trace file, or a folder that holds one")
	}
	return &replay.Workload{Turns: interleave(r.turns, r.limit), Warnings: r.notes.warnings()}, nil
}

func (r *reader) readPath(path string) error {
	if IsUpload(path) {
		return fmt.Errorf("%s was sent to a server, and is not here: give its file with `replay traffic --trace`", path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(path)
	}
	before := len(r.turns)
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		}
		file := filepath.Join(path, name)
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return nil
		}
		if err := r.readFile(file); !errors.Is(err, errUnknown) {
			return err
		}
		r.notes.add(warnSkipped, file)
		return nil
	})
	if err == nil && len(r.turns) == before {
		return fmt.Errorf("%s holds no trace: name one of its files to see why", path)
	}
	return err
}

func (r *reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	return r.read(path, file)
}

// read takes the requests of one file. The name is only for messages.
func (r *reader) read(name string, file io.Reader) error {
	before := len(r.turns)
	text, err := openText(file)
	if err == nil {
		s := &source{reader: r, name: name, text: text}
		if keys := firstKeys(text.head); len(keys) > 0 {
			err = s.readJSON(keys)
		} else {
			err = s.readTable()
		}
	}
	if _, located := errors.AsType[*rowError](err); located {
		return fmt.Errorf("%s, %w", name, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(r.turns) == before {
		return fmt.Errorf("%s has no request to replay: check that it is the whole file", name)
	}
	return nil
}

// A source is the file being read.
type source struct {
	*reader
	name string
	text *text
}

// note counts a warning about a line of the file.
func (s *source) note(w warning, line int) {
	s.notes.add(w, fmt.Sprintf("%s, line %d", s.name, line))
}

// A rowError is a fault at a line of a file.
type rowError struct {
	line int
	err  error
}

func (e *rowError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }

// atLine gives an error its line, unless it is nil or has one.
func atLine(line int, err error) error {
	if _, located := errors.AsType[*rowError](err); located || err == nil {
		return err
	}
	return &rowError{line, err}
}

// badValue names a field, its value, and what is wrong with it.
func badValue(name, value string, problem error) error {
	if value == "" {
		return fmt.Errorf("%s is missing: fill it in, or delete the row", name)
	}
	if !utf8.ValidString(value) {
		problem = errNotUTF8
	}
	return fmt.Errorf("%s is %.60q, %w", name, value, problem)
}
