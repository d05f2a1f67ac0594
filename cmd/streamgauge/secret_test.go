package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestAKeyThatTheEngineQuotesReachesNoOutputAndNoFile(t *testing.T) {
	const key = "correct.horse.battery" // no pattern takes it for a key
	simulated := fastEngine(t, sim.Config{})
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case r.URL.Path == "/version":
			fmt.Fprintf(w, `{"version":"for %s"}`, given)
		case r.Method == http.MethodPost:
			http.Error(w, `{"error":{"message":"who is `+given+`?"}}`, http.StatusBadRequest)
		default:
			simulated.ServeHTTP(w, r)
		}
	}))
	defer engine.Close()

	u, files := newUser(t), t.TempDir()
	kept := map[string]string{}
	run := func(args ...string) {
		c := u.start(args...)
		<-c.done
		kept[strings.Join(args[:2], " ")+fmt.Sprint(len(kept))] = c.stdout.String() + c.stderr.String()
	}
	run("doctor", "--upstream", engine.URL, "--api-key", key)
	run("replay", "capacity", "--upstream", engine.URL, "--api-key", key, "--junit", filepath.Join(files, "junit.xml"))
	server, _ := u.serve("--upstream", engine.URL, "--api-key", key)
	run("replay", "gates", "--server", server.stderr.await(t, `admin_url\W+(http://[\d.:]+)`))
	server.stop(t)
	kept["the server's log"] = server.stderr.String()

	for _, h := range decode[runs.List](t, u.run(0, "runs", "list", "--format", "json").stdout.String()).Runs {
		contains(t, u.run(0, "runs", "show", h.ID).stdout.String(), "who is HIDDEN?", "for HIDDEN")
		for _, ending := range []string{".json", ".md", ".html"} {
			u.run(0, "runs", "export", h.ID, "--output", filepath.Join(files, h.ID+ending))
		}
		u.run(0, "runs", "bundle", h.ID, "--output", filepath.Join(files, h.ID+".zip"))
	}
	for _, dir := range []string{files, u.env["STREAMGAUGE_DATA_DIR"]} {
		readAll(t, os.DirFS(dir), kept)
	}
	for where, text := range kept {
		if strings.Contains(text, key) {
			t.Errorf("the key is in %s", where)
		}
	}
}

// readAll reads every file, and those in archives too.
func readAll(t *testing.T, files fs.FS, into map[string]string) {
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		into[fmt.Sprint(path, len(into))] = string(content)
		if archive, notZip := zip.NewReader(bytes.NewReader(content), int64(len(content))); notZip == nil {
			readAll(t, archive, into)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
