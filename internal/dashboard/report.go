package dashboard

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"text/template"
)

//go:embed assets/report/report.html
var reportPage string

// The template escapes nothing: its script and style are ours, and must stay as they were hashed.
var reportTemplate = template.Must(template.New("report").Parse(reportPage))

// WriteReport writes a page that draws the document and needs no other file.
func WriteReport(w io.Writer, document any, version string) error {
	// Marshal writes < as \u003c, so no name can end the element that holds the data.
	data, err := json.Marshal(map[string]any{"document": document, "version": version})
	if err != nil {
		return err
	}
	script, style := "", ""
	return reportTemplate.Execute(w, map[string]string{
		"Script": script, "Style": style, "Data": string(data),
		"Policy": fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'",
			hashSource(script), hashSource(style)),
	})
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
