package store_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/server/admin"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// fillWeek stores a week of streams from four clients to three models, one in fifty of them cut.
func fillWeek(b *testing.B, records int) *store.Store {
	const week, kinds, batch = 7 * 24 * time.Hour, 5003, 2000
	s, random, start := open(b, b.TempDir()), seeded(), time.Now().Add(-week)
	pool := make([]meter.Record, kinds)
	for i := range pool {
		r := testrecord.Streamed(random, "", start)
		r.Model, r.Client = new(fmt.Sprint("model-", random.IntN(3))), new(fmt.Sprint("client-", random.IntN(4)))
		if random.IntN(50) == 0 {
			r.Outcome = meter.OutcomeClientAbort
		}
		pool[i] = r
	}
	var some []meter.Record
	for i := range records {
		r := pool[i%kinds]
		r.ID, r.StartedAt = strconv.FormatUint(random.Uint64(), 36), start.Add(week/time.Duration(records)*time.Duration(i))
		if some = append(some, r); len(some) == batch || i == records-1 {
			insert(b, s, some...)
			some = some[:0]
		}
	}
	return s
}

// BenchmarkDashboard times what the dashboard asks of the admin API. The larger store takes 4 GB.
func BenchmarkDashboard(b *testing.B) {
	gin.SetMode(gin.ReleaseMode)
	for _, records := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("records=", records), func(b *testing.B) {
			api := admin.New(admin.Config{Store: fillWeek(b, records)})
			for _, route := range []struct{ name, target string }{
				{"first_page", "requests"},
				{"week", "overview?since=7d"},
				{"week_of_one_client", "overview?since=7d&client=client-1"},
				{"six_hours", "overview?since=6h"},
				{"slowest_of_all", "requests?sort=e2e_ms"},
			} {
				b.Run(route.name, func(b *testing.B) {
					for b.Loop() {
						res := httptest.NewRecorder()
						if api.ServeHTTP(res, httptest.NewRequest(http.MethodGet, "/api/v1/"+route.target, nil)); res.Code != http.StatusOK {
							b.Fatal(res.Body)
						}
					}
				})
			}
		})
	}
}
