package runfile

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

// Hidden stands where a key was.
const Hidden = "[hidden]"

// HideKeys replaces the known keys in a JSON document, and whatever is named or
// shaped like one. It also returns the number of strings that it changed.
func HideKeys(text []byte, known ...string) (hidden []byte, changed int, err error) {
	hidden, err = Rewrite(text, func(place Place, s string) string {
		without := withoutKeys(place, s, known)
		if without != s {
			changed++
		}
		return without
	})
	return hidden, changed, err
}

func withoutKeys(place Place, s string, known []string) string {
	for _, key := range known {
		s = strings.ReplaceAll(s, key, Hidden)
	}
	switch {
	case s == "" || place.IsName:
		return s
	case secret.IsName(place.Member()), strings.HasPrefix(place.Previous, "-") && secret.IsName(place.Previous):
		return Hidden
	}
	// Our own messages name flags in the middle of a sentence.
	prose := slices.Contains([]string{"error", "message", "detail", "note"}, place.Member())
	return secret.HideInText(s, Hidden, prose)
}

// WithoutKeys returns a copy of the entry after [HideKeys] on its run.
func (e Entry) WithoutKeys(known ...string) (Entry, error) {
	text, err := json.Marshal(e.Run)
	if err != nil {
		return Entry{}, err
	}
	text, _, err = HideKeys(text, known...)
	if err != nil {
		return Entry{}, err
	}
	hidden := Entry{Records: e.Records}
	err = json.Unmarshal(text, &hidden.Run)
	return hidden, err
}
