package bundle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/replay"
)

func TestWhatCouldNotBeVerifiedIsNotMade(t *testing.T) {
	mebibytes := slices.Repeat([]member{{content: make([]byte, 1<<20)}}, 513)
	for _, members := range [][]member{mebibytes, make([]member, 10_001)} {
		if past, at := checkSize(members), checkSize(members[1:]); past == nil || at != nil {
			t.Errorf("%d files give %v, and one fewer %v", len(members), past, at)
		}
	}
}

func TestTOMLWithTooManyKeysIsRefused(t *testing.T) {
	recipe := func(tables int) []byte { return []byte(strings.Repeat("[[a]]\nb=1\n", tables)) }
	if values, err := parseTOML("recipe", recipe(10_000)); err != nil || values == nil {
		t.Error("the largest recipe was not read:", err)
	}
	if _, err := parseTOML("recipe", recipe(10_001)); err == nil || !strings.Contains(err.Error(), "over 30000") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkScale imports, bundles and verifies a run of 1,000 requests, and one of ten times as many.
func BenchmarkScale(b *testing.B) {
	for _, times := range []int{1, 10} {
		e, random := measured(b, ""), rand.New(rand.NewPCG(1, 2))
		e.Records, e.Cells[0].Attempts = nil, nil
		for i := range 1000 * times {
			r := testrecord.Streamed(random, fmt.Sprint("r", i), e.StartedAt.Add(time.Duration(i)*time.Second))
			e.Records, e.Cells[0].Attempts = append(e.Records, r), append(e.Cells[0].Attempts, replay.Attempt{ID: r.ID, Repeat: 1})
		}
		var text bytes.Buffer
		if err := e.Recompute(e.Records); err != nil || runfile.Write(&text, e) != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprintf("import/%dx", times), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, err := runfile.Parse(text.Bytes()); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprintf("bundle/%dx", times), func(b *testing.B) {
			for b.Loop() {
				if archive, _, err := Make([]runfile.Entry{e}, Options{}); err != nil || !Verify(archive).Verified {
					b.Fatal(err, Verify(archive).Problems)
				}
			}
		})
	}
}
