package meter

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/tidwall/gjson"
)

// encodedTally is the stored form of a tally. Later releases must read it.
type encodedTally struct {
	sums
	Fields map[string]encodedField `json:"fields"`
}

type encodedField struct {
	totals
	Sketch []byte `json:"sketch"`
}

// Sketch gives up exact percentiles, so that further records take no more memory.
func (t *Tally) Sketch() {
	if t.sketched {
		return
	}
	t.sketched = true
	for _, d := range t.fields {
		d.compact(rollupAccuracy)
	}
}

// Encode returns the tally in the form that Merge takes.
func (t *Tally) Encode() ([]byte, error) {
	t.Sketch()
	encoded := encodedTally{t.sums, map[string]encodedField{}}
	for name, d := range t.fields {
		if d.N > 0 {
			field := encodedField{totals: d.totals}
			d.sketch.Encode(&field.Sketch, true)
			encoded.Fields[name] = field
		}
	}
	return json.Marshal(encoded)
}

// Merge counts every record of an encoded tally. So do the others, which is cheaper than a
// Merge of their own; they must keep the same figures as t. After an error none has changed.
func (t *Tally) Merge(data []byte, others ...*Tally) error {
	if t.Only != nil {
		data = t.withKeptFields(data)
	}
	decoded, err := decodeTally(data)
	if err != nil {
		return fmt.Errorf("read tally: %w", err)
	}
	t.merge(decoded)
	for _, other := range others {
		other.merge(decoded)
	}
	return nil
}

func decodeTally(data []byte) (*Tally, error) {
	var encoded encodedTally
	if err := json.Unmarshal(data, &encoded); err != nil {
		return nil, err
	}
	t := &Tally{sums: encoded.sums, fields: map[string]*distribution{}, sketched: true}
	for name, field := range encoded.Fields {
		d, err := field.decode()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		t.fields[name] = d
	}
	if encoded.Fields == nil || (len(t.sums.Outcomes) == 0 && len(t.fields) > 0) {
		return nil, errors.New("a part of it is missing")
	}
	return t, nil
}

// decode holds the sketch against the totals, since the library passes over bins that it cannot read.
func (f encodedField) decode() (*distribution, error) {
	sketch := newSketch(rollupAccuracy)
	if err := sketch.DecodeAndMergeWith(f.Sketch); err != nil {
		return nil, err
	}
	if held := int(sketch.GetCount()); held != f.N {
		return nil, fmt.Errorf("the sketch holds %d of %d samples", held, f.N)
	}
	const slack = 0.1
	if most, err := sketch.GetMaxValue(); err != nil || most > f.Max+slack*math.Abs(f.Max) {
		return nil, errors.New("the sketch lies outside its extremes")
	}
	return &distribution{totals: f.totals, sketch: sketch}, nil
}

// withKeptFields cuts an encoded tally down, since skipping is much faster than decoding.
func (t *Tally) withKeptFields(data []byte) []byte {
	fields := gjson.Get(view(data), "fields")
	if !fields.IsObject() {
		return data
	}
	kept, comma := append(data[:fields.Index:fields.Index], '{'), ""
	for name, field := range fields.ForEach {
		if t.keeps(name.Str) {
			kept, comma = fmt.Appendf(kept, "%s%s:%s", comma, name.Raw, field.Raw), ","
		}
	}
	return append(append(kept, '}'), data[fields.Index+len(fields.Raw):]...)
}

func (t *Tally) merge(other *Tally) {
	t.Sketch()
	t.sums.merge(other.sums, 1)
	for name, field := range other.fields {
		d := t.field(name)
		d.merge(field.totals)
		_ = d.sketch.MergeWith(field.sketch) // it fails only for another accuracy
	}
}
