package runfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// largest is far above any figure, and small enough to add up and round.
const largest = 1e14

var kindWords = map[reflect.Kind]string{
	reflect.Int:     "a whole number",
	reflect.Int64:   "a whole number",
	reflect.Float64: "a number",
	reflect.Bool:    "true or false",
	reflect.String:  "text", reflect.Slice: "a list", reflect.Array: "a list",
}

// decode reads JSON into a struct, and checks its numbers and the fields tagged "need".
func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if err != nil {
		err = json.Unmarshal(respellForGo(text), into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The library names embedded structs too.
		embedded := func(name string) bool { return name == "Run" || name == "Size" || name == "Counts" }
		path := slices.DeleteFunc(strings.Split(wrong.Field, "."), embedded)
		return fmt.Errorf("line %d: %s must be %s within range, and is a JSON %.40s", lineAt(text, int(wrong.Offset)),
			strings.Join(path, "."), cmp.Or(kindWords[wrong.Type.Kind()], "an object"), wrong.Value)
	} else if when, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%.60q is not a time like 2026-03-01T14:30:00Z", when.Value)
	} else if err != nil {
		return err
	}
	return checkValue(reflect.ValueOf(into), "")
}

var (
	stringOrWholeNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d\.0+\b`)
	looseTime           = regexp.MustCompile(`^"(\d{4}-\d\d-\d\d)[ T]([\d:.]+)(?:(Z)|([+-]\d\d):?(\d\d))"$`)
)

// respellForGo rewrites counts like 12.0 and times as Python prints them, which Go does not read.
func respellForGo(text []byte) []byte {
	return stringOrWholeNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] != '"' {
			return token[:1]
		} else if m := looseTime.FindSubmatch(token); m != nil {
			return fmt.Appendf(nil, `"%sT%s%s"`, m[1], m[2], cmp.Or(string(m[3]), fmt.Sprintf("%s:%s", m[4], m[5])))
		}
		return token
	})
}

func checkValue(v reflect.Value, path string) (err error) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return checkValue(v.Elem(), path)
		}
	case reflect.Int, reflect.Int64, reflect.Float64:
		n := v.Convert(reflect.TypeFor[float64]()).Float()
		if n < 0 || math.IsNaN(n) || (n > largest && v.Type() != reflect.TypeFor[replay.Duration]()) {
			return fmt.Errorf("%s is %v, and must be between 0 and %v", path, n, largest)
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil && v.Type() != reflect.TypeFor[json.RawMessage](); i++ {
			item, at := v.Index(i), fmt.Sprintf("%s[%d]", path, i)
			if item.Kind() == reflect.Pointer && item.IsNil() {
				return fmt.Errorf("%s is null: remove it", at)
			}
			err = checkValue(item, at)
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			err = cmp.Or(err, checkValue(item, path+"."+key.String()))
		}
	case reflect.Struct:
		return checkFields(v, path)
	}
	return err
}

func checkFields(v reflect.Value, path string) error {
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		at := strings.Trim(path+"."+name, ".")
		if !field.IsExported() || name == "seed" {
			continue
		} else if field.Tag.Get("need") != "" && value.IsZero() {
			return fmt.Errorf("%s is missing", at)
		} else if err := checkValue(value, at); err != nil {
			return err
		}
	}
	return nil
}

// validation keeps the first mistake.
type validation struct{ err error }

func (v *validation) require(ok bool, format string, args ...any) {
	if !ok && v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
}

func oneOf[S ~string](v *validation, field string, value S, choices ...S) {
	v.require(slices.Contains(choices, value), "%s is %.40q, and must be one of %v", field, value, choices)
}

func (v *validation) counts(field string, c replay.Counts) {
	v.require(c.Valid <= c.Attempted, "%s has %d valid of %d attempted", field, c.Valid, c.Attempted)
}

var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func (v *validation) name(field, value string) {
	v.require(plainName.MatchString(value), "%s is %.80q, and must be 1 to 64 lower-case letters, digits, - and _",
		field, value)
}

// validate checks what the readers of a run rely on.
func (e Entry) validate() error {
	var v validation
	v.name("run_id", e.ID)
	v.name("suite", string(e.Suite))
	v.require(e.Status != replay.StatusPlanned, "it is a dry run, which measured nothing")
	oneOf(&v, "status", e.Status,
		replay.StatusCompleted, replay.StatusInterrupted, replay.StatusFailed, replay.StatusRunning)
	v.require(!e.StartedAt.IsZero() || e.Imported != nil, "started_at is missing")
	v.require(e.Cells != nil, "cells is missing: a run without any has []")
	v.require(e.Rungs != nil, "rungs is missing: a run without any has []")
	v.require(e.Checks != nil, "checks is missing: a run without any has []")
	if e.Imported != nil {
		oneOf(&v, "imported.shape", Shape(e.Imported.Shape), Shapes()...)
	}
	for i, c := range e.Cells {
		field := fmt.Sprintf("cells[%d]", i)
		v.require(c.TargetTokens > 0 && c.Concurrency > 0, "%s needs target_tokens and concurrency above 0", field)
		oneOf(&v, field+".cache", c.Cache, replay.CacheCold, replay.CacheWarm, replay.CacheShared, replay.CacheTraffic)
		v.counts(field, c.Counts)
		v.require(!c.Eligible || (c.Valid > 0 && c.Valid == c.Attempted),
			"%s is eligible with %d valid of %d attempted", field, c.Valid, c.Attempted)
	}
	for i, r := range e.Rungs {
		v.require(r.TargetTokens > 0, "rungs[%d] needs target_tokens above 0", i)
		v.counts(fmt.Sprintf("rungs[%d]", i), r.Counts)
	}
	for i, c := range e.Checks {
		field := fmt.Sprintf("checks[%d]", i)
		v.name(field+".name", c.Name)
		oneOf(&v, field+".status", c.Status,
			replay.CheckPassed, replay.CheckFailed, replay.CheckUnsupported, replay.CheckNotRun)
		v.counts(field, c.Counts)
	}
	held := map[string]bool{}
	for i, r := range e.Records {
		v.name(fmt.Sprintf("records[%d].id", i), r.ID)
		v.require(!held[r.ID], "the record %s is given twice", r.ID)
		held[r.ID] = true
	}
	for _, id := range e.recordIDs() {
		v.require(len(held) == 0 || held[*id], "it names the record %.80q, which is not among its records", *id)
	}
	return v.err
}
