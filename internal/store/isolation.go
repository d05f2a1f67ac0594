package store

import (
	"errors"
	"io/fs"
	"os"
)

// A file beside the store tells commands what only its server can see.
const isolationSuffix = "-isolated"

// NoteIsolation keeps why this replica does not get the others' records. An empty problem ends it.
func (s *Store) NoteIsolation(problem string) error {
	if problem != "" {
		return os.WriteFile(s.path+isolationSuffix, []byte(problem), 0o600)
	}
	if err := os.Remove(s.path + isolationSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Isolation is the problem that was last noted, or empty.
func (s *Store) Isolation() string {
	problem, _ := os.ReadFile(s.path + isolationSuffix) // without the file there is none
	return string(problem)
}
