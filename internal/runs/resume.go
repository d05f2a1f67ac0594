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

// Resumption is the runs that an unfinished screening has made: a file in the data
// directory with a line for each, which goes when the screening ends.
type Resumption struct {
	path string
	runs map[string]string // by step
}

// ReadResumption finds how far the screening of a plan file got.
func ReadResumption(dataDir, planFile string) (*Resumption, error) {
	absolute, err := filepath.Abs(planFile)
	if err != nil {
		return nil, err
	}
	p := &Resumption{filepath.Join(dataDir, "screening-"+digest(absolute)), map[string]string{}}
	text, err := os.ReadFile(p.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			p.runs[fields[0]] = fields[1]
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
	return p.runs[step(c, index, plan)]
}

// note remembers a run.
func (p *Resumption) note(c planfile.Configuration, index int, plan replay.Plan, id string) error {
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, step(c, index, plan), id)
	return errors.Join(err, file.Close())
}

// Forget makes the next screening of the file start afresh.
func (p *Resumption) Forget() error {
	clear(p.runs)
	if err := os.Remove(p.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
