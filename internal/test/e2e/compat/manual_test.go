package compat

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	fence = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	// fileName is the comment that opens a block which is a file in the home folder.
	fileName = regexp.MustCompile(`^(?:#|//) ~/(\S+)\n`)
)

type settings struct {
	variables []string
	files     map[string]string
}

// documented returns the settings under a heading of docs/clients.md, for this address and model.
func documented(heading, url, model string) settings {
	page := strings.ReplaceAll(string(must(os.ReadFile("../../../../docs/clients.md"))), "\r\n", "\n")
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	local := strings.NewReplacer("http://127.0.0.1:8400", url, "my-model", model)
	s := settings{files: map[string]string{}}
	for _, block := range fence.FindAllStringSubmatch(section, -1) {
		language, text := block[1], local.Replace(block[2])
		if name := fileName.FindStringSubmatch(text); name != nil {
			s.files[name[1]] = text
		} else if language == "dotenv" {
			s.variables = append(s.variables, strings.Fields(text)...)
		}
	}
	return s
}

func (h *home) apply(s settings) {
	h.set(s.variables...)
	for name, content := range s.files {
		h.write(name, content)
	}
}

// A client that was given no address would call its maker.
func TestTheManualGivesEveryClientTheProxysAddress(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for _, c := range clients {
		s := documented(c.heading, url, "model")
		all := strings.Join(s.variables, "\n")
		for _, content := range s.files {
			all += content
		}
		if !strings.Contains(all, url) {
			t.Errorf("docs/clients.md has no address for %s under %q", c.name, c.heading)
		}
	}
}
