package main

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
)

// alter changes the user's store as a bad disk might.
func (u user) alter(statement string, args ...any) {
	u.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(u.env["STREAMGAUGE_DATA_DIR"], store.FileName))
	if err == nil {
		_, err = db.Exec(statement, args...)
	}
	if err != nil || db.Close() != nil {
		u.t.Fatal(err)
	}
}

func TestEveryReaderSkipsAndNamesADamagedRecord(t *testing.T) {
	u, engine := newUser(t), startEngine(t, sim.Config{})
	server, baseURL := u.serve("--upstream", engine)
	sound, damaged := chat(t, baseURL), chat(t, baseURL)
	server.stop(t)
	u.alter("UPDATE records SET record = replace(record, 'e2e_ms\":', 'e2e_ms\"!') WHERE id = ?", damaged)

	for command, says := range map[string]string{
		"summary": "1 request", "summary --by conversation --format csv": sound, "explain": "1 request",
		"requests": sound[:8], "requests --format json": `"damaged_records": 1`, "explain " + sound: sound[:8],
	} {
		c := u.run(0, strings.Fields(command)...)
		contains(t, c.stdout.String(), says)
		if !strings.HasPrefix(command, "explain ") { // the damaged one may have begun after it ended
			contains(t, c.stderr.String(), "Skipped 1 damaged record: "+damaged)
		}
	}
	contains(t, u.run(3, "requests", damaged).stderr.String(), "is damaged")

	server, _ = u.serve("--upstream", engine)
	admin := server.stderr.await(t, `admin_url\W+(http://[\d.:]+)`)
	for _, route := range []string{"overview", "summary", "explain", "requests", "status"} {
		if res, answer := fetch(t, admin+"/api/v1/"+route, ""); res.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", route, answer)
		} else {
			contains(t, answer, `"damaged_records":1,"damaged_ids":["`+damaged+`"]`)
		}
	}
	server.stderr.await(t, "damaged records")
	server.stop(t)
}

func TestADamagedRunHidesNoOtherAndCanBeRemoved(t *testing.T) {
	u, engine := newUser(t), startEngine(t, sim.Config{})
	for range 2 {
		u.run(0, "replay", "capacity", "--upstream", engine, "--contexts", "512", "--concurrency", "1", "--requests", "1")
	}
	list := func() runs.List {
		return decode[runs.List](t, u.run(0, "runs", "list", "--format", "json").stdout.String())
	}
	damaged := list().Runs[0].ID
	u.alter("UPDATE runs SET headline = '{', run = '{' WHERE id = ?", damaged)
	if got := list(); len(got.Runs) != 1 || len(got.Damaged) != 1 || got.Damaged[0] != damaged {
		t.Errorf("listed %+v", got)
	}
	contains(t, u.run(3, "runs", "show", damaged).stderr.String(), "runs rm "+damaged)
	u.run(0, "runs", "rm", damaged)
	if got := list(); len(got.Runs) != 1 || got.Damaged != nil {
		t.Errorf("listed %+v", got)
	}
}

func TestGroupsComeInPagesOrAllAsRows(t *testing.T) {
	u := newUser(t)
	server, baseURL := u.serve("--upstream", startEngine(t, sim.Config{}))
	for _, client := range []string{"a", "a", "a", "b", "b", "c"} {
		chat(t, baseURL, "X-Streamgauge-Client", client)
	}
	server.stop(t)
	first := u.run(0, "summary", "--by", "client", "--limit", "1")
	contains(t, first.stdout.String(), "a 3 3", "(all others) 3 3")
	second := u.run(0, "summary", "--by", "client", "--limit", "1", "--cursor", first.stderr.await(t, `--cursor (\S+)`))
	contains(t, second.stdout.String(), "b 2 2", "(all others) 4 4")
	if rows := u.run(0, "summary", "--by", "client", "--limit", "0", "--format", "jsonl").stdout.String(); strings.Count(rows, "\n") != 3 {
		t.Errorf("got %s", rows)
	}
	contains(t, u.run(2, "summary", "--by", "client", "--limit", "0").stderr.String(), "--format jsonl or csv")
}
