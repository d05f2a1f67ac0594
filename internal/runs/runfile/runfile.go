// Package runfile reads and writes runs as files: our own JSON, and four shapes
// of result that other tools write.
package runfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// maxRecords is more than fit in a file of real ones. Empty ones would take far more memory than bytes.
const maxRecords = 1_000_000

// Entry is a run with its records, if it has any.
type Entry struct {
	*replay.Run
	Records []meter.Record `json:"records"`
}

// File is what was read from a file.
type File struct {
	Entries []Entry
	// Listed says that the file is a list of runs, even if of one.
	Listed bool
}

// Write writes one run as an object and several as {"runs":[…]}.
func Write(w io.Writer, entries ...Entry) error {
	var documents [][]byte
	for _, e := range entries {
		document, err := e.encode()
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	layout := "%s\n"
	if len(entries) != 1 {
		layout = "{\"runs\": [\n%s\n]}\n"
	}
	_, err := fmt.Fprintf(w, layout, bytes.Join(documents, []byte(",\n")))
	return err
}

// encode gives each record one line, since indenting would double the file.
func (e Entry) encode() ([]byte, error) {
	document, err := json.MarshalIndent(e.Run, "", "  ")
	if err != nil {
		return nil, err
	}
	if e.StartedAt.IsZero() {
		document, err = sjson.SetRawBytes(document, "started_at", []byte("null"))
		if err != nil {
			return nil, err
		}
	}
	document = append(bytes.TrimSuffix(document, []byte("\n}")), ",\n  \"records\": ["...)
	for _, r := range e.Records {
		line, err := json.Marshal(r)
		if err != nil {
			return nil, err
		}
		document = fmt.Appendf(document, "\n    %s,", line)
	}
	return append(bytes.TrimSuffix(document, []byte(",")), "\n  ]\n}"...), nil
}

// Parse recognises a file by its content, and returns its runs marked as
// imported. StartedAt is zero where a file does not say when it was measured.
func Parse(text []byte) (File, error) {
	digest := fmt.Sprintf("%x", sha256.Sum256(text))
	text, keys, err := HideKeys(text)
	if err != nil {
		return File{}, err
	}
	file, err := parse(text)
	if err != nil {
		return File{}, err
	}
	for _, e := range file.Entries {
		if keys > 0 {
			e.note("keys_hidden", "The file held what looked like keys, and %s stands in their place.", Hidden)
		}
		e.MarkImported(digest)
	}
	return file, nil
}

func parse(text []byte) (File, error) {
	root := gjson.ParseBytes(text)
	list := root.Get("runs")
	switch {
	case root.IsArray():
		return parseList(root)
	case strings.HasPrefix(root.Get("schema").Str, "streamgauge.run/"):
		e, err := Decode(text)
		return File{Entries: []Entry{e}}, err
	case list.IsArray():
		return parseList(list)
	}
	for _, s := range shapes {
		if slices.ContainsFunc(s.marks, func(path string) bool { return root.Get(path).Exists() }) {
			run, err := s.read(text)
			if err != nil {
				return File{}, fmt.Errorf("read as a %s result: %w", s.name, err)
			}
			return File{Entries: []Entry{{Run: run}}}, nil
		}
	}
	return File{}, errors.New("it is neither a run from `streamgauge runs export` nor a bakeoff, candidate, " +
		"screening or ladder result")
}

func parseList(list gjson.Result) (File, error) {
	file := File{Listed: true}
	for i, item := range list.Array() {
		e, err := Decode([]byte(item.Raw))
		if err != nil {
			return File{}, fmt.Errorf("run %d of the list: %w", i+1, err)
		}
		file.Entries = append(file.Entries, e)
	}
	if len(file.Entries) == 0 {
		return File{}, errors.New("its list of runs is empty")
	}
	return file, nil
}

// Decode reads one run in our own JSON, and checks that it is well formed.
func Decode(text []byte) (Entry, error) {
	if err := WellFormed(text); err != nil {
		return Entry{}, err
	}
	if schema := gjson.GetBytes(text, "schema").Str; schema == "" {
		return Entry{}, errors.New("it has no schema, so it is not a whole run: " +
			"write one with `streamgauge runs export`")
	} else if schema != replay.Schema {
		return Entry{}, fmt.Errorf("it has the schema %.60q, and this streamgauge reads %s", schema, replay.Schema)
	}
	if gjson.GetBytes(text, "records.#").Int() > maxRecords {
		return Entry{}, fmt.Errorf("it has over %d records: check that it is the right file", maxRecords)
	}
	e := Entry{Run: &replay.Run{}}
	if err := decode(text, &e); err != nil {
		return Entry{}, err
	}
	return e, e.validate()
}

// MarkImported makes a run from a file fit to store: it is not going on, its
// records are not live traffic, and it says whether they bear its figures out.
func (e Entry) MarkImported(digest string) {
	if e.Imported == nil {
		e.Imported = &replay.Imported{Shape: string(ShapeOwn)}
	}
	if e.Imported.SHA256 == "" {
		e.Imported.SHA256 = digest
	}
	e.Progress = nil
	if e.Status == replay.StatusRunning {
		e.Status = replay.StatusInterrupted
	}
	for i := range e.Records {
		e.Records[i].Source, e.Records[i].RunID = meter.SourceReplay, &e.ID
	}
	if len(e.Records) == 0 {
		return
	}
	if differences := e.Differences(); len(differences) > 0 {
		e.note("figures_differ", "The file's figures do not follow from its records, as in %s. It was edited, "+
			"or written by a streamgauge that computes them otherwise.", differences[0])
	}
}

// note adds a warning where recomputing keeps it: before those that follow from the figures.
func (e Entry) note(code, format string, args ...any) {
	if !slices.ContainsFunc(e.Warnings, func(w meter.Warning) bool { return w.Code == code }) {
		e.Warnings = slices.Insert(e.Warnings, 0, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

// Same reports whether two runs are one, apart from what importing adds or hides.
func Same(a, b *replay.Run) bool { return bytes.Equal(comparableJSON(*a), comparableJSON(*b)) }

func comparableJSON(run replay.Run) []byte {
	run.Imported, run.Warnings = nil, nil
	encoded, _ := json.Marshal(run) // it was decoded from JSON
	if hidden, _, err := HideKeys(encoded); err == nil {
		return hidden
	}
	return encoded
}

// Renamed returns a copy whose run and records have new ids, for a store in
// which theirs are taken. The same entry and try always get the same ones.
func (e Entry) Renamed(try int) Entry {
	renamed := Entry{e.clone(), slices.Clone(e.Records)}
	renamed.ID = idOf(append(comparableJSON(*e.Run), strings.Repeat(" ", try)...))
	renamed.note("id_changed",
		"The file calls this run %s. That id, or one of its records', was taken here, so all are new.", e.ID)
	for _, id := range renamed.recordIDs() {
		*id = idOf([]byte(renamed.ID + *id))
	}
	for i := range renamed.Records {
		r := &renamed.Records[i]
		r.ID, r.RunID = idOf([]byte(renamed.ID+r.ID)), &renamed.ID
	}
	return renamed
}

func (e Entry) clone() (run *replay.Run) {
	encoded, _ := json.Marshal(e.Run) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &run)
	return run
}

// recordIDs points at each place where the run names a record.
func (e Entry) recordIDs() (ids []*string) {
	add := func(attempts []replay.Attempt) {
		for i := range attempts {
			a := &attempts[i]
			ids = append(ids, &a.ID)
			for _, others := range [][]string{a.Before, a.After} {
				for j := range others {
					ids = append(ids, &others[j])
				}
			}
		}
	}
	for _, c := range e.Cells {
		add(c.Attempts)
	}
	for _, r := range e.Rungs {
		add(r.ColdAttempts)
		add(r.CachedAttempts)
	}
	for _, c := range e.Checks {
		add(c.Attempts)
	}
	return ids
}

// idOf makes an id like those of runs made here.
func idOf(content []byte) string {
	sum := sha256.Sum256(content)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12])
}
