package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// userWithTurns has three turns of one conversation a minute apart, of which two broke the cache, and a refused request of another.
func userWithTurns(t *testing.T, client string) (user, time.Time) {
	u, start := newUser(t), time.Now().Add(-10*time.Minute).Truncate(time.Minute)
	var records []meter.Record
	for i, ms := range []float64{100, 900, 500} {
		records = append(records, meter.Record{
			ID: fmt.Sprint("turn", i), StartedAt: start.Add(time.Duration(i) * time.Minute), Source: meter.SourceLive, Upstream: "gpu",
			Client: &client, ConversationID: new("abcdef123456"), Outcome: meter.OutcomeOK, Stream: true,
			TimeToFirstOutputMS: &ms, TTFTMS: new(1000 - ms), E2EMS: 2000 + float64(i), DecodeTokS: new(ms / 10),
		})
		if i > 0 {
			records[i].Cache = &meter.CacheVerdict{Cause: meter.CauseSystemChanged, LostTokens: new(4000), LostMS: new(ms - 50)}
		}
	}
	records = append(records, meter.Record{
		ID: "refused", StartedAt: start.Add(-48 * time.Hour), Source: meter.SourceLive, Upstream: "gpu", ConversationID: new("abxyz"),
		Outcome: meter.OutcomeHTTPError, Status: new(401), ErrorClass: new(meter.ClassAuth), E2EMS: 3,
	})
	s, err := store.Open(t.Context(), u.env["STREAMGAUGE_DATA_DIR"])
	if err != nil || s.Insert(t.Context(), records) != nil || s.Close() != nil {
		t.Fatal("the records were not stored: ", err)
	}
	return u, start
}

func (u user) listed(args string) string {
	u.t.Helper()
	var ids []string
	for _, r := range decode[store.Page](u.t, u.run(0, strings.Fields("requests --format json "+args)...).stdout.String()).Requests {
		ids = append(ids, r.ID)
	}
	return strings.Join(ids, " ")
}

func TestRequestsTakesTheWordsOfOtherCommands(t *testing.T) {
	u, start := userWithTurns(t, "agent")
	for args, want := range map[string]string{
		"--conversation abc":                                "turn2 turn1 turn0",
		"--conversation abxyz":                              "refused",
		"--conversation zz":                                 "",
		"--since 1h --sort first_output":                    "turn1 turn2 turn0",
		"--since 1h --sort first_visible":                   "turn0 turn2 turn1",
		"--since 1h --sort e2e --order asc":                 "turn0 turn1 turn2",
		"--sort itl":                                        "turn0 turn2 turn1 refused",
		"--since yesterday":                                 "turn2 turn1 turn0",
		"--since " + start.Add(time.Minute).Format("15:04"): "turn2 turn1",
		"--sort lost":                                       "turn1 turn2",
		"--cause auth --since 7d":                           "refused",
	} {
		if got := u.listed(args); got != want {
			t.Errorf("%s lists %q, want %q", args, got, want)
		}
	}
	u.run(0, "requests", "--since", "today")
	contains(t, u.run(2, "requests", "--conversation", "ab").stderr.String(), `the ids of several begin with "ab"`, "abxyz")
	contains(t, u.run(2, "requests", "--cause", "queue", "--follow").stderr.String(), "leave out --follow")
	contains(t, u.run(0, "explain", "--conversation", "abc").stdout.String(), "3 requests since")
}

func TestAFindingLeadsToItsRequests(t *testing.T) {
	u, _ := userWithTurns(t, "agent")
	id := decode[recorded.Explanation](t, u.run(0, "explain", "--format", "json").stdout.String()).Findings[0].ID
	contains(t, u.run(0, "explain").stdout.String(), "`streamgauge requests --finding "+id+" --sort lost`")
	contains(t, u.run(0, "requests", "--finding", id, "--sort", "lost").stdout.String(), "850ms system_changed", "2 requests lost 1.30s")
	contains(t, u.run(0, "requests", "--finding", "0").stdout.String(), "No request since")
}

func TestAFailureHasItsStatusClassAndNextStep(t *testing.T) {
	u, _ := userWithTurns(t, "agent")
	for _, args := range [][]string{{"requests"}, {"requests", "refused"}} {
		contains(t, u.run(0, args...).stdout.String(), "401", "auth", "key")
	}
}

func TestASummaryOfConversationsHasTheirCourse(t *testing.T) {
	u, start := userWithTurns(t, "agent")
	contains(t, u.run(0, "summary", "--by", "conversation").stdout.String(), "abcdef123456 agent", start.Format("15:04"), "2m2s 3 3")
	course := decode[store.Summary](t, u.run(0, "summary", "--by", "conversation", "--format", "json").stdout.String()).Groups[0].Course
	if *course.Client != "agent" || !course.StartedAt.Equal(start) || course.WallMS != 122_002 {
		t.Errorf("got %+v", course)
	}
}

func TestANameCannotTurnTheTextAfterItAround(t *testing.T) {
	u, _ := userWithTurns(t, "agent\u202e")
	for _, args := range []string{"explain", "explain turn1", "requests", "requests --sort lost", "summary --by conversation"} {
		if text := u.run(0, strings.Fields(args)...).stdout.String(); strings.Contains(text, "\u202e") || !strings.Contains(text, "agent") {
			t.Errorf("%s prints %q", args, text)
		}
	}
}

func TestARunOnAnotherEngineWarnsOfTheNameThatItKeeps(t *testing.T) {
	u, first, second := newUser(t), startEngine(t, sim.Config{}), startEngine(t, sim.Config{})
	plan := strings.Fields("replay capacity --contexts 256 --concurrency 1 --requests 1 --label configuration=fp8 --format json --upstream " + first)
	id := decode[replay.Run](t, u.run(0, plan...).stdout.String()).ID
	contains(t, u.run(0, "replay", "plan", id, "--upstream", second).stderr.String(), "This run is of "+second, `the name "fp8"`)
	for _, args := range [][]string{{"--upstream", first}, {"--upstream", second, "--label", "configuration=awq"}} {
		if said := u.run(0, append([]string{"replay", "plan", id}, args...)...).stderr.String(); strings.Contains(said, "This run is of") {
			t.Errorf("%v: %s", args, said)
		}
	}
}
