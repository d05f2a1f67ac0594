package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

const (
	// MaxBytes bounds an archive, and also all that is in it once unpacked.
	MaxBytes   = 512 << 20
	maxMembers = 10_000
	// mostDifferences is how many of a run's are spelt out.
	mostDifferences = 10
)

// Verdict is what verifying a bundle found.
type Verdict struct {
	Verified bool `json:"verified"`
	// SHA256 is of the whole archive.
	SHA256   string       `json:"sha256"`
	Files    int          `json:"files"`
	Runs     []RunVerdict `json:"runs"`
	Recipe   *Recipe      `json:"recipe"`
	Problems []string     `json:"problems"`
	// Version is that of the streamgauge that made the bundle.
	Version string `json:"streamgauge_version"`
	// Entries are the runs that could be read.
	Entries []runfile.Entry `json:"-"`
}

// RunVerdict is about one run.
type RunVerdict struct {
	ID      string `json:"run_id"`
	Records int    `json:"records"`
	// Recomputed is false for an imported run without records, whose figures are only its file's word.
	Recomputed  bool `json:"recomputed"`
	Differences int  `json:"differences"`
}

// Is reports whether a file is meant as a bundle. It looks at both ends, so
// damage to one does not hide that.
func Is(file []byte) bool {
	sealed := file[:max(len(file)-hashLength, 0)]
	return bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasSuffix(sealed, []byte(sealPrefix))
}

// Verify checks an archive's hashes and recomputes its runs, all in memory.
func Verify(archive []byte) Verdict {
	v := Verdict{SHA256: hashOf(archive), Runs: []RunVerdict{}, Problems: []string{}}
	sealed := archive[:max(len(archive)-hashLength, 0)]
	if !bytes.HasSuffix(sealed, []byte(sealPrefix)) {
		v.fail("The archive does not end in a bundle's seal: it was cut short, packed again, or is no bundle.")
	} else if hashOf(sealed) != string(archive[len(sealed):]) {
		v.fail("The archive's bytes do not match its seal: it was changed after it was made.")
	}
	if members, err := unpack(archive, MaxBytes); err != nil {
		v.fail("The archive cannot be read: %v.", err)
	} else {
		v.checkHashes(members)
		v.checkRuns(members)
	}
	v.Verified = len(v.Problems) == 0
	return v
}

func (v *Verdict) fail(format string, args ...any) {
	v.Verified, v.Problems = false, append(v.Problems, fmt.Sprintf(format, args...))
}

func unpack(archive []byte, room uint64) (map[string][]byte, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	} else if len(r.File) > maxMembers {
		return nil, fmt.Errorf("it holds over %d files, so bundle fewer runs at a time", maxMembers)
	}
	members := map[string][]byte{}
	for _, f := range r.File {
		// The zip reader fails a file that is longer than it says.
		if f.UncompressedSize64 > room {
			return nil, fmt.Errorf("it unpacks to over %d MiB, so bundle fewer runs at a time", MaxBytes>>20)
		} else if _, twice := members[f.Name]; twice {
			return nil, fmt.Errorf("it holds %.80q twice", f.Name)
		}
		room -= f.UncompressedSize64
		members[f.Name], err = contentOf(f)
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", f.Name, err)
		}
	}
	return members, nil
}

func contentOf(f *zip.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (v *Verdict) checkHashes(members map[string][]byte) {
	unlisted := maps.Clone(members)
	delete(unlisted, manifestName)
	if bytes.Count(members[manifestName], []byte("\n")) > maxMembers || members[manifestName] == nil {
		v.fail("The manifest %s is missing, or is no bundle's.", manifestName)
		return
	}
	for line := range strings.Lines(string(members[manifestName])) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if content, found := unlisted[name]; !found {
			v.fail("The manifest lists %.80q, which is missing.", name)
		} else if hashOf(content) != hash {
			v.fail("%.80q does not match its hash in the manifest.", name)
		}
		delete(unlisted, name)
		v.Files++
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		v.fail("%.80q is not in the manifest.", name)
	}
}

func (v *Verdict) checkRuns(members map[string][]byte) {
	var about index
	unreadable := len(members[indexName]) > 1<<20 || json.Unmarshal(members[indexName], &about) != nil
	if unreadable || about.Schema != schema || len(about.Runs) == 0 {
		v.fail("%s is missing, lists no runs, or is not of the schema %s.", indexName, schema)
		return
	}
	v.Recipe, v.Version = about.Recipe, about.Version
	if members[ledgerName] == nil {
		v.fail("The ledger %s is missing.", ledgerName)
	}
	left := maps.Clone(members)
	for _, id := range about.Runs {
		content, found := left[runName(id)]
		delete(left, runName(id))
		if !found {
			v.fail("Run %.80q is missing.", id)
		} else if e, err := runfile.Decode(content); err != nil {
			v.fail("Run %.80q cannot be read: %v.", id, err)
		} else if e.ID != id {
			v.fail("The file of run %.80q holds run %s.", id, e.ID)
		} else {
			v.checkRun(e)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if name != indexName && name != ledgerName && name != manifestName {
			v.fail("%.80q is no part of the bundle.", name)
		}
	}
}

func (v *Verdict) checkRun(e runfile.Entry) {
	run := RunVerdict{ID: e.ID, Records: len(e.Records), Recomputed: e.Imported == nil || len(e.Records) > 0}
	if run.Recomputed {
		differences := e.Differences()
		run.Differences = len(differences)
		for _, d := range differences[:min(len(differences), mostDifferences)] {
			v.fail("Run %s differs in %s.", e.ID, d)
		}
	}
	v.Runs, v.Entries = append(v.Runs, run), append(v.Entries, e)
}
