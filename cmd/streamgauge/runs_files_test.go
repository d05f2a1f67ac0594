package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func shapeFixture(shape string) string {
	return filepath.Join("..", "..", "internal", "runs", "runfile", "testdata", shape+".json")
}

// jsonOf runs a command that must succeed.
func (u user) jsonOf(args ...string) gjson.Result {
	u.t.Helper()
	return gjson.Parse(u.run(0, append(args, "--format", "json")...).stdout.String())
}

func (u user) smallRun(args ...string) string {
	u.t.Helper()
	return u.jsonOf(append([]string{"replay", "capacity", "--contexts", "256", "--concurrency", "2", "--requests", "2", "--output-tokens", "8"}, args...)...).Get("run_id").Str
}

func TestAnExportImportsOnceAndOverwritesNothing(t *testing.T) {
	here, there := newUser(t), newUser(t)
	id := here.smallRun("--upstream", startEngine(t, sim.Config{}), "--label", "card=old")
	exported := here.run(0, "runs", "export", id[:6], id).stdout.String()
	file := save(t, "\uFEFF"+strings.ReplaceAll(exported, "\n", "\r\n"))
	contains(t, here.run(0, "runs", "import", file).stderr.String(), id+" is already here")
	contains(t, there.run(0, "runs", "import", file).stdout.String(), "Run "+id, "from a streamgauge file")
	contains(t, there.run(0, "runs", "import", file).stderr.String(), "already here")
	if got := there.jsonOf("runs", "export", id).Get("records"); got.Raw != gjson.Get(exported, "records").Raw || len(got.Array()) < 2 {
		t.Errorf("the records became %s", got.Raw)
	}
	contains(t, there.run(0, "requests").stdout.String(), "No request")

	edited := save(t, strings.ReplaceAll(exported, `"old"`, `"new"`))
	copied := here.jsonOf("runs", "import", edited).Get("run_id").Str
	if again := here.jsonOf("runs", "import", edited).Get("run_id").Str; copied == id || again != copied {
		t.Errorf("run %s was imported as %s and then %s", id, copied, again)
	}
	here.run(0, "runs", "bundle", copied, "--output", filepath.Join(t.TempDir(), "copy.zip"))
	here.run(0, "runs", "rm", copied)
	if after := here.run(0, "runs", "export", id).stdout.String(); after != exported {
		t.Errorf("the first run became\n%s", after)
	}
}

func TestOtherToolsResultsAreShownAndExported(t *testing.T) {
	u := newUser(t)
	for shape, says := range map[string][]string{
		"bakeoff":   {"8000 6,000! 1/1 250ms! 1.25s 2,000 50.0", "tool not run"},
		"candidate": {"2k x2 cold? 40/40 212ms 77.2 66.1", "vision failed"},
		"screening": {"Configuration new-fp8", "0/8 - - - - strict8-n50", "5 cells of 2 configurations: 3 eligible, and 2 in another cache state"},
		"ladder":    {"8k 1,640 45.8 45.2", "decode tok/s falls 24%"},
	} {
		id := u.jsonOf("runs", "import", shapeFixture(shape)).Get("run_id").Str
		contains(t, u.run(0, "runs", "show", id).stdout.String(), says...)
		contains(t, u.run(0, "runs", "import", save(t, u.run(0, "runs", "export", id, "--shape", shape).stdout.String())).stderr.String(), id+" is already here")
		archive := filepath.Join(t.TempDir(), "evidence.zip")
		u.run(0, "runs", "bundle", id, "--output", archive)
		contains(t, u.run(0, "runs", "verify", archive).stdout.String(), "NOT recomputed. It was imported without records")
	}
	if list := u.run(0, "runs", "list").stdout.String(); strings.Count(list, "completed") != 4 || strings.Contains(list, "0001") {
		t.Errorf("the list is\n%s", list)
	}
}

func TestExportFormatsAndMistakes(t *testing.T) {
	u := newUser(t)
	id := u.jsonOf("runs", "import", shapeFixture("screening")).Get("run_id").Str
	for name, begins := range map[string]string{"a.CSV": "run_id,suite,", "a.md": "## Run " + id, "a.xml": "<?xml", "a": "{"} {
		path := filepath.Join(t.TempDir(), name)
		u.run(0, "runs", "export", id, "--output", path)
		if content, err := os.ReadFile(path); !strings.HasPrefix(string(content), begins) {
			t.Errorf("%s begins %.30q, %v", name, content, err)
		}
	}
	for says, args := range map[string][]string{
		"runs list` gives the ids": {"export", "nothing"},
		"leave out --shape":        {"export", id, "--shape", "ladder", "--format", "csv"},
		"`replay context`":         {"export", id, "--shape", "ladder"},
		"only --shape candidate":   {"export", id, "--recipe", "r.toml"},
		"--output evidence.zip":    {"bundle", id},
		"is not a bundle":          {"verify", shapeFixture("ladder")},
		"line 1: it is not one":    {"import", save(t, "run_id,suite\n")},
	} {
		contains(t, u.run(2, append([]string{"runs"}, args...)...).stderr.String(), says)
	}
}

func TestABundleHoldsNoKeyVerifiesAndImports(t *testing.T) {
	const key = "opensesame"
	here, there, folder := newUser(t), newUser(t), t.TempDir()
	here.env["STREAMGAUGE_API_KEY"] = key
	id := here.smallRun("--upstream", startEngine(t, sim.Config{APIKey: key}), "--label", "note="+key+" at 192.168.7.7")
	write := func(name, content string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	archive, recipe := filepath.Join(folder, "evidence.zip"), write("r.toml", `word = "`+key+`"`)
	contains(t, here.run(0, "runs", "bundle", id, "--recipe", recipe, "--output", archive).stdout.String(), "redacted address (2 places)")
	contains(t, there.run(0, "runs", "verify", archive, "--recipe", write("r.yaml", "word: "+key)).stdout.String(), id+": every figure follows")
	contains(t, there.run(1, "runs", "verify", archive, "--recipe", write("other.yaml", "word: x")).stdout.String(), "neither digest matches")
	contains(t, there.run(0, "runs", "import", archive).stdout.String(), "note=[hidden] at [address-1]")
	digest := here.jsonOf("runs", "export", id, "--shape", "candidate", "--recipe", recipe).Get("recipe_semantic_digest").Str
	if held := there.jsonOf("runs", "verify", archive).Get("recipe.recipe_semantic_digest").Str; len(digest) != 64 || held != digest {
		t.Errorf("the digests are %q and %q", digest, held)
	}
	if exported := here.run(0, "runs", "export", id).stdout.String(); strings.Contains(exported, key) {
		t.Error("the export holds the key")
	}

	content, err := os.ReadFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	content[10]++ // a time in the zip's header, which no file's hash covers
	changed := write("changed.zip", string(content))
	contains(t, there.run(1, "runs", "verify", changed).stdout.String(), "do not match its seal")
	contains(t, newUser(t).run(1, "runs", "import", changed).stderr.String(), "fails verification")
}
