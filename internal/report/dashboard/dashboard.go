// Package dashboard holds the web pages: the dashboard, which reads the admin
// API, and the report, which carries its data.
//
// The scripts under assets need no build step. They are joined in name order
// into one function, so they share one scope and leave nothing global.
package dashboard

import (
	"embed"
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/report"
)

//go:embed assets
var assets embed.FS

// Policy is the Content-Security-Policy that the dashboard runs under.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " + noHTMLFromStrings

const noHTMLFromStrings = "require-trusted-types-for 'script'; trusted-types 'none'"

// File is a part of the dashboard. It holds no data about any request or run.
type File struct {
	Path, ContentType string
	Body              []byte
}

// Files returns everything that a browser needs for the dashboard, by URL path.
var Files = sync.OnceValue(func() []File {
	folders := []string{"vendor", "base", "document", "app"}
	return []File{
		{"/", "text/html; charset=utf-8", []byte(joined("index.html", "app"))},
		{"/app.js", "text/javascript; charset=utf-8", []byte(script(figures(), folders...))},
		{"/app.css", "text/css; charset=utf-8", []byte(styles(folders...))},
		{"/icon.svg", "image/svg+xml", []byte(joined("icon.svg", "app"))},
	}
})

// figures declares the figures and the causes for the views of live traffic.
func figures() string {
	all := report.Figures()
	for i, f := range all {
		all[i].Label = f.Title()
	}
	encoded, _ := json.Marshal(all) // it holds only strings
	causes, _ := json.Marshal(explain.Causes())
	return "const reportFigures = " + string(encoded) + ";\nconst causes = " + string(causes) + ";\n"
}

// script joins a preamble and the scripts of some folders of assets, after the licences of any library among them.
func script(preamble string, folders ...string) string {
	licences, code := joined("*.LICENSE", folders...), preamble+joined("*.js", folders...)
	return "/*!\n" + licences + "*/\n(() => {\n\"use strict\";\n" + code + "})();\n"
}

// styles joins the style sheets of some folders of assets.
func styles(folders ...string) string { return joined("*.css", folders...) }

func joined(pattern string, folders ...string) string {
	var all strings.Builder
	for _, folder := range folders {
		names, err := fs.Glob(assets, path.Join("assets", folder, pattern))
		if err != nil {
			panic(err) // the patterns are constants
		}
		for _, name := range names {
			text, _ := assets.ReadFile(name) // embedded, and just listed
			all.Write(text)
			all.WriteByte('\n')
		}
	}
	return all.String()
}
