// Package bundle writes and verifies evidence bundles: runs with their records
// in a zip archive of which every byte is covered by a hash.
package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	schema = "streamgauge.bundle/v1"

	indexName    = "bundle.json"
	ledgerName   = "redactions.json"
	manifestName = "SHA256SUMS"

	// The archive's comment is sealPrefix and the SHA-256 of every byte before
	// that hash. It covers what the manifest cannot: the zip's own headers.
	sealPrefix = schema + " sha256="
	hashLength = 2 * sha256.Size
)

// index says what a bundle holds.
type index struct {
	Schema    string    `json:"schema"`
	CreatedAt time.Time `json:"created_at"`
	Version   string    `json:"streamgauge_version"`
	Runs      []string  `json:"runs"`
	Recipe    *Recipe   `json:"recipe"`
}

// Options are what a bundle needs besides its runs.
type Options struct {
	// Recipe may be nil.
	Recipe  *Recipe
	Version string
	Now     time.Time
	Private Private
}

type member struct {
	name    string
	content []byte
}

func runName(id string) string { return "runs/" + id + ".json" }

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Make returns the archive of some runs, and what was redacted in it.
func Make(entries []runfile.Entry, o Options) ([]byte, Ledger, error) {
	about := index{Schema: schema, CreatedAt: o.Now.UTC().Truncate(time.Second), Version: o.Version, Recipe: o.Recipe}
	members := []member{{name: indexName}}
	for _, e := range entries {
		if e.Status == replay.StatusRunning {
			return nil, Ledger{}, fmt.Errorf("run %s is still going on: wait for its end, or stop it", e.ID)
		}
		var content bytes.Buffer
		if err := runfile.Write(&content, e); err != nil {
			return nil, Ledger{}, err
		}
		about.Runs, members = append(about.Runs, e.ID), append(members, member{runName(e.ID), content.Bytes()})
	}
	var err error
	members[0].content, err = document(about)
	if err != nil {
		return nil, Ledger{}, err
	}
	ledger, err := redact(members, o.Private)
	if err != nil {
		return nil, Ledger{}, err
	}
	encoded, err := document(ledger)
	if err != nil {
		return nil, Ledger{}, err
	}
	members = append(members, member{ledgerName, encoded})
	members = append(members, member{manifestName, manifestOf(members)})
	if err := checkSize(members); err != nil {
		return nil, Ledger{}, err
	}
	archive, err := pack(members, about.CreatedAt)
	return archive, ledger, err
}

// checkSize refuses to make what [Verify] would refuse to read.
func checkSize(members []member) error {
	size := 0
	for _, m := range members {
		size += len(m.content)
	}
	if size > MaxBytes || len(members) > maxMembers {
		return fmt.Errorf("a bundle holds at most %d MiB in %d files: bundle fewer runs at a time",
			MaxBytes>>20, maxMembers)
	}
	return nil
}

func document(v any) ([]byte, error) {
	encoded, err := json.MarshalIndent(v, "", "  ")
	return append(encoded, '\n'), err
}

// manifestOf is in the format of sha256sum.
func manifestOf(members []member) (manifest []byte) {
	for _, m := range members {
		manifest = fmt.Appendf(manifest, "%s  %s\n", hashOf(m.content), m.name)
	}
	return manifest
}

func pack(members []member, at time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		file, err := w.CreateHeader(&zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: at})
		if err == nil {
			_, err = file.Write(m.content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := w.SetComment(sealPrefix + hashOf(nil)); err != nil {
		return nil, err
	} else if err := w.Close(); err != nil {
		return nil, err
	}
	sealed := out.Bytes()[:out.Len()-hashLength]
	return append(sealed, hashOf(sealed)...), nil
}
