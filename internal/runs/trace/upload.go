package trace

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/streamgauge/streamgauge/replay"
)

// MostUploadBytes bounds the memory that a server gives to a trace.
const MostUploadBytes = 32 << 20

const uploadMark = "upload:"

// IsUpload reports whether a plan names a trace that a server was sent, and no file.
func IsUpload(name string) bool { return strings.HasPrefix(name, uploadMark) }

// Uploads holds the last trace that a server was sent. It may have prompts, so it is never stored.
// The zero value is ready.
type Uploads struct{ last atomic.Pointer[upload] }

type upload struct {
	name    string
	content []byte
}

// Keep checks a file's content, and returns its name for a plan.
func (u *Uploads) Keep(fileName string, content []byte) (string, error) {
	sum := sha256.Sum256(content)
	sent := &upload{fmt.Sprintf("%s%x:%.100s", uploadMark, sum[:4], fileName), content}
	if _, err := sent.read(1); err != nil {
		return "", err
	}
	u.last.Store(sent)
	return sent.name, nil
}

// Read is as for files.
func (u *Uploads) Read(names []string, limit int) (*replay.Workload, error) {
	last := u.last.Load()
	if last == nil || !slices.Equal(names, []string{last.name}) {
		const gone = "this server does not have it, since it keeps only the last one: choose the file again"
		return nil, &replay.PlanError{Field: "trace", Problem: gone}
	}
	return last.read(limit)
}

func (u *upload) read(limit int) (*replay.Workload, error) {
	r := &reader{limit: limit, room: roomFor(limit)}
	if err := r.read(strings.SplitN(u.name, ":", 3)[2], bytes.NewReader(u.content)); err != nil {
		return nil, &replay.PlanError{Field: "trace", Problem: err.Error()}
	}
	return r.workload()
}
