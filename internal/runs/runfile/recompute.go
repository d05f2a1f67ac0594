package runfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// lastDigits is the relative difference that another processor's rounding may make.
const lastDigits = 1e-9

// Differences recomputes the run from its records, and describes each value
// that comes out otherwise.
func (e Entry) Differences() (found []string) {
	// Recompute trusts a run to be as a runner left it, which one from a file need not be.
	defer func() {
		if cause := recover(); cause != nil {
			found = []string{fmt.Sprintf("the run, which cannot be recomputed (%v)", cause)}
		}
	}()
	again := e.clone()
	if err := again.Recompute(e.Records); err != nil {
		return []string{err.Error()}
	}
	stated, _ := json.Marshal(e.Run) // it was decoded from JSON
	computed, err := json.Marshal(again)
	if err != nil {
		return []string{fmt.Sprintf("the run, which cannot be recomputed (%v)", err)}
	}
	return differences("", gjson.ParseBytes(stated), gjson.ParseBytes(computed))
}

var numberOrPlaceholder = regexp.MustCompile(`\[\w+-\d+\]|\d+`)

// countsIn leaves out the numbers of a bundle's placeholders.
func countsIn(sentence string) []string {
	isPlaceholder := func(match string) bool { return match[0] == '[' }
	return slices.DeleteFunc(numberOrPlaceholder.FindAllString(sentence, -1), isPlaceholder)
}

func differences(path string, stated, computed gjson.Result) (found []string) {
	switch {
	case stated.Raw == computed.Raw:
		return nil
	case stated.IsObject() && computed.IsObject():
		a, b := stated.Map(), computed.Map()
		names := maps.Clone(a)
		maps.Copy(names, b)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			found = append(found, differences(strings.TrimPrefix(path+"."+name, "."), a[name], b[name])...)
		}
		return found
	case stated.IsArray() && computed.IsArray():
		a, b := stated.Array(), computed.Array()
		if len(a) != len(b) {
			return []string{fmt.Sprintf("%s: it lists %d, and the records give %d", path, len(a), len(b))}
		}
		for i := range a {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), a[i], b[i])...)
		}
		return found
	case stated.Type == gjson.Number && computed.Type == gjson.Number:
		if math.Abs(stated.Num-computed.Num) <= lastDigits*max(stated.Num, computed.Num, 1e-3) {
			return nil
		}
	case strings.HasSuffix(path, ".detail"), strings.HasSuffix(path, ".message"):
		// Another release may word a sentence otherwise, but not count otherwise.
		if slices.Equal(countsIn(stated.Str), countsIn(computed.Str)) {
			return nil
		}
	}
	says, give := cmp.Or(stated.Raw, "nothing"), cmp.Or(computed.Raw, "nothing")
	return []string{fmt.Sprintf("%s: it says %.80s, and the records give %.80s", path, says, give)}
}
