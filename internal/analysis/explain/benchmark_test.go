package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// agentTraffic is eight agents taking turns, as their histories grow from 50 to
// 500 KB. Their tool results are code, with the escapes that this brings.
func agentTraffic() (bodies [][]byte) {
	agents := make([]chat, 8)
	for turn := range 90 {
		for i := range agents {
			c, seed := &agents[i], 1000*i+turn
			if turn == 0 {
				*c = agent(i, 1)
				c.Messages[0].Content = prose(0, 42_000)
			}
			code := strings.NewReplacer("fox ", "{\n\t", "dog ", `"x" `).Replace(prose(seed, 3800))
			c.Messages = append(c.Messages, message{"assistant", prose(seed+1e6, 300), prose(seed+2e6, 300)}, message{Role: "tool", Content: code})
			bodies = append(bodies, []byte(c.String()))
		}
	}
	return bodies
}

func shortTraffic() (bodies [][]byte) {
	for i := range 4 * recentEntries {
		c := chat{Messages: []message{{Role: "system", Content: prose(0, 1000)}, {Role: "user", Content: prose(i+1, 950)}}}
		bodies = append(bodies, []byte(c.String()))
	}
	return bodies
}

// Each round sends all of the traffic from Begin to its stored form, with the
// history already full.
func BenchmarkStage(b *testing.B) {
	for _, test := range []struct {
		name    string
		traffic func() [][]byte
	}{{"agents", agentTraffic}, {"2KB", shortTraffic}} {
		b.Run(test.name, func(b *testing.B) {
			s, bodies := newRig(b), test.traffic()
			round := func() (bytes int64) {
				ended := make(chan struct{}, len(bodies))
				s.queue <- func() { clear(s.hasher.known) } // a round brings new messages
				for i, body := range bodies {
					r := served(fmt.Sprint(i), noon, len(body)/4, 0)
					s.End(s.Begin(&r, body), r, func(meter.Record, []byte) { ended <- struct{}{} })
					if bytes += int64(len(body)); i%16 == 15 { // stay within the queue
						for range 16 {
							<-ended
						}
					}
				}
				return bytes
			}
			b.SetBytes(round())
			for b.Loop() {
				round()
			}
			b.ReportMetric(float64(b.N*len(bodies))/b.Elapsed().Seconds(), "requests/s")
			if s.Skipped() > 0 || s.histories["gpu"].entries.Len() == 0 {
				b.Fatalf("%d skipped, %d remembered", s.Skipped(), s.histories["gpu"].entries.Len())
			}
		})
	}
}
