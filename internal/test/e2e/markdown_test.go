package e2e

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A manualPage is a Markdown file, split into its fenced blocks and the rest.
type manualPage struct {
	path, prose string
	blocks      []fencedBlock
}

type fencedBlock struct{ language, text string }

var (
	fence    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan = regexp.MustCompile("`([^`]+)`")
	link     = regexp.MustCompile(`\]\(([^)]*)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.+)$`)
)

func readManual() (pages []manualPage) {
	root := os.DirFS("../../..")
	for _, name := range slices.Concat(must(fs.Glob(root, "*.md")), must(fs.Glob(root, "docs/*.md"))) {
		text := strings.ReplaceAll(string(must(fs.ReadFile(root, name))), "\r\n", "\n")
		page := manualPage{path: name, prose: fence.ReplaceAllString(text, "")}
		for _, block := range fence.FindAllStringSubmatch(text, -1) {
			page.blocks = append(page.blocks, fencedBlock{block[1], block[2]})
		}
		pages = append(pages, page)
	}
	return pages
}

// anchors are those that GitHub gives the headings.
func (p manualPage) anchors() (all []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, title := range heading.FindAllStringSubmatch(p.prose, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return all
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, anchors := readManual(), map[string][]string{}
	for _, page := range pages {
		anchors[page.path] = page.anchors()
	}
	listed := map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(page.prose, ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			listed[target] = listed[target] || page.path == "README.md"
			if _, err := os.Stat("../../../" + target); err != nil {
				t.Errorf("%s links to %s, which is not there", page.path, target)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to #%s, but %s has only %v", page.path, anchor, target, anchors[target])
			}
		}
	}
	for _, page := range pages {
		if !listed[page.path] {
			t.Errorf("the README does not link to %s", page.path)
		}
	}
}
