package meter

import (
	"encoding/json"
	"fmt"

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

func (t *Tally) compact() {
	t.sketched = true
	for _, d := range t.fields {
		d.compact(rollupAccuracy)
	}
}

// Encode returns the tally in the form that Merge takes.
func (t *Tally) Encode() ([]byte, error) {
	t.compact()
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

// Merge counts every record of an encoded tally. So do the others, which is
// cheaper than a Merge of their own; they must keep the same figures as t.
func (t *Tally) Merge(data []byte, others ...*Tally) error {
	if t.Only != nil {
		data = t.withKeptFields(data)
	}
	var encoded encodedTally
	if err := json.Unmarshal(data, &encoded); err != nil {
		return fmt.Errorf("read tally: %w", err)
	}
	err := t.merge(&encoded)
	for i := 0; i < len(others) && err == nil; i++ {
		err = others[i].merge(&encoded)
	}
	return err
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

func (t *Tally) merge(other *encodedTally) error {
	if !t.sketched {
		t.compact()
	}
	increaseAll(&t.sums.Outcomes, other.Outcomes)
	increaseAll(&t.sums.ErrorClasses, other.ErrorClasses)
	increaseAll(&t.sums.Warnings, other.Warnings)
	t.sums.Cache.add(other.Cache.Part, other.Cache.Whole)
	t.sums.Reasoning.add(other.Reasoning.Part, other.Reasoning.Whole)
	for name, field := range other.Fields {
		d := t.field(name)
		d.merge(field.totals)
		if err := d.sketch.DecodeAndMergeWith(field.Sketch); err != nil {
			return fmt.Errorf("read tally of %s: %w", name, err)
		}
		// The library passes over bins that it cannot read.
		if held := int(d.sketch.GetCount()); held != d.N {
			return fmt.Errorf("read tally of %s: the sketch holds %d of %d samples", name, held, d.N)
		}
	}
	return nil
}
