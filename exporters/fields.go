package exporters

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/streamgauge/streamgauge/replay"
)

// field is a single value within a struct, under its JSON name.
type field struct {
	key      attribute.Key
	index    []int
	omitZero bool
}

var fieldsOfType sync.Map // reflect.Type to []field

// fieldAttributes gives each known single value of a struct as "streamgauge.NAME",
// so that spans have the names and the figures of every other output.
func fieldAttributes[T any](value *T) []attribute.KeyValue {
	t := reflect.TypeFor[T]()
	fields, ok := fieldsOfType.Load(t)
	if !ok {
		fields, _ = fieldsOfType.LoadOrStore(t, fieldsOf(t, ownPrefix, nil))
	}
	var all []attribute.KeyValue
	for _, f := range fields.([]field) {
		v, err := reflect.ValueOf(value).Elem().FieldByIndexErr(f.index)
		if err != nil || (f.omitZero && v.IsZero()) { // the error is for a field of a nil struct
			continue
		}
		if v.Type() == reflect.TypeFor[replay.Duration]() {
			v = reflect.ValueOf(time.Duration(v.Int()).String())
		}
		v = reflect.Indirect(v)
		switch v.Kind() {
		case reflect.String:
			all = append(all, f.key.String(v.String()))
		case reflect.Bool:
			all = append(all, f.key.Bool(v.Bool()))
		case reflect.Int, reflect.Int64:
			all = append(all, f.key.Int64(v.Int()))
		case reflect.Float64:
			all = append(all, f.key.Float64(v.Float()))
		}
	}
	return all
}

func fieldsOf(t reflect.Type, prefix string, index []int) (fields []field) {
	for f := range t.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		at := slices.Concat(index, f.Index)
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case f.Anonymous:
			fields = append(fields, fieldsOf(inner, prefix, at)...)
		case name == "" || name == "-":
		case inner == reflect.TypeFor[time.Time]() || inner.Kind() == reflect.Slice || inner.Kind() == reflect.Map:
		case inner.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(inner, prefix+name+".", at)...)
		default:
			fields = append(fields, field{key: attribute.Key(prefix + name), index: at, omitZero: option == "omitzero"})
		}
	}
	return fields
}
