package dashboard

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/template"

	"github.com/streamgauge/streamgauge/internal/report"
)

// The template escapes nothing: its script and style are ours, and must stay as they were hashed.
var reportTemplate = template.Must(template.New("report").Parse(joined("report.html", "report")))

// WriteReport writes a page that draws the document and needs no other file.
func WriteReport(w io.Writer, document report.Document, version string) error {
	// Marshal writes < as \u003c, so no name can end the element that holds the data.
	data, err := json.Marshal(struct {
		Document report.Document `json:"document"`
		Version  string          `json:"version"`
	}{document, version})
	if err != nil {
		return err
	}
	folders := []string{"vendor", "base", "document", "report"}
	code, style := inlined(script("", folders...)), inlined(styles(folders...))
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; "+
		"form-action 'none'; %s", hashSource(code), hashSource(style), noHTMLFromStrings)
	return reportTemplate.Execute(w, struct{ Script, Style, Data, Policy string }{code, style, string(data), policy})
}

// inlined ends lines as a browser does before it hashes them, whatever a checkout made of them.
func inlined(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
