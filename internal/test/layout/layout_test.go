// Package layout_test holds the rules for which folder may import which.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/streamgauge/streamgauge/"

// folders may each import themselves and those before them.
var folders = []string{
	"internal/input", "meter", "internal/engine", "internal/transport", "internal/sim", "proxy", "replay", "exporters",
	"internal/store", "internal/analysis", "internal/runs", "internal/report", "internal/server", "cmd/streamgauge",
	"internal/test",
}

// only narrows that for some.
var only = map[string][]string{
	"meter":          {"meter"},
	"internal/store": {"internal/store", "internal/input", "meter"},
}

func folderOf(t *testing.T, importPath string) string {
	at := slices.IndexFunc(folders, func(folder string) bool {
		return strings.HasPrefix(importPath+"/", module+folder+"/")
	})
	if at < 0 {
		t.Fatalf("%s is in none of the folders", importPath)
	}
	return folders[at]
}

func TestNoImportPointsBackUp(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		folder := folderOf(t, paths[0])
		allowed, narrowed := only[folder]
		if !narrowed {
			allowed = folders[:slices.Index(folders, folder)+1]
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && !slices.Contains(allowed, folderOf(t, imported)) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
