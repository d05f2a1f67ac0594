package runs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

// Resumption is the runs that an unfinished screening or tuning has made: a file in the data
// directory with a line for each, which goes when that ends.
type Resumption struct {
	path  string
	notes map[string]string // such as runs, by step
}

// ReadResumption finds how far the screening of a plan file got.
func ReadResumption(dataDir, planFile string) (*Resumption, error) {
	absolute, err := filepath.Abs(planFile)
	if err != nil {
		return nil, err
	}
	return readResumption(filepath.Join(dataDir, "screening-"+digest(absolute)))
}

// ReadTuning finds how far a tuning got that was asked for in these words. They must hold no key.
func ReadTuning(dataDir string, words []string) (*Resumption, error) {
	return readResumption(filepath.Join(dataDir, "tuning-"+digest(words)))
}

func readResumption(path string) (*Resumption, error) {
	p := &Resumption{path, map[string]string{}}
	text, err := os.ReadFile(p.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			p.notes[fields[0]] = fields[1]
		}
	}
	return p, nil
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // plans and configurations always encode
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// step changes with any edit to the configuration or the plan, so that neither
// resumes from a stale run.
func step(c planfile.Configuration, index int, plan replay.Plan) string {
	return digest(c.Name, commandOf(c).WithoutKeys(), c.URL, c.Labels, index, plan)
}

// runOf returns the id of the run that a plan has had on a configuration, or "".
func (p *Resumption) runOf(c planfile.Configuration, index int, plan replay.Plan) string {
	return p.notes[step(c, index, plan)]
}

// note remembers a run.
func (p *Resumption) note(c planfile.Configuration, index int, plan replay.Plan, id string) error {
	return p.Note(step(c, index, plan), id)
}

// Begun reports whether anything has been done.
func (p *Resumption) Begun() bool { return len(p.notes) > 0 }

// Recall gives what was noted under a key, or "".
func (p *Resumption) Recall(key string) string { return p.notes[key] }

// Note remembers a value under a key. Neither may hold a space.
func (p *Resumption) Note(key, value string) error {
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	p.notes[key] = value
	_, err = fmt.Fprintln(file, key, value)
	return errors.Join(err, file.Close())
}

// Forget makes the next one start afresh.
func (p *Resumption) Forget() error {
	clear(p.notes)
	if err := os.Remove(p.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
