package main

import (
	"os"
	"path/filepath"
	"regexp"
)

// A pin is a package, and the file that says which version of it is installed.
type pin struct{ name, file string }

// version is empty if the file, under the repository's root, does not give one.
func (p pin) version(root string) string {
	text, err := os.ReadFile(filepath.Join(root, p.file))
	pinned := regexp.MustCompile(`(?m)(?:^|[ '"])` + regexp.QuoteMeta(p.name) + `(?:==?|@)(\d[\d.]*)`)
	match := pinned.FindSubmatch(text)
	if err != nil || match == nil {
		return ""
	}
	return string(match[1])
}
