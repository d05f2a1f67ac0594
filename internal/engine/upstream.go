package engine

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Upstream is an engine's address, as an operator gives it.
type Upstream struct {
	// Alias is empty unless it was given a name.
	Alias string
	URL   *url.URL
	// Key is for streamgauge's own requests.
	Key string
	// GPUMetrics is the URL of a DCGM exporter's metrics for its cards, or empty.
	GPUMetrics string
}

// Name is the alias, or else the host and port.
func (u Upstream) Name() string { return cmp.Or(u.Alias, u.URL.Host) }

// Is reports whether the text is the upstream's name or its address.
func (u Upstream) Is(text string) bool { return text == u.Name() || u.IsAt(text) }

// IsAt reports whether the text is the upstream's address, however it is written.
func (u Upstream) IsAt(text string) bool {
	address, err := ParseURL(text)
	return err == nil && *address == *u.URL
}

// ParseUpstreams reads each upstream as [NAME=]URL, and each key as [NAME=]KEY.
// A key without a name is for all that have none of their own.
func ParseUpstreams(upstreams, keys []string) ([]Upstream, error) {
	all := make([]Upstream, len(upstreams))
	for i, text := range upstreams {
		name, address, named := strings.Cut(text, "=")
		if !named || strings.ContainsAny(name, "/?@") {
			name, address = "", text
		}
		base, err := ParseURL(address)
		if err != nil {
			return nil, err
		}
		all[i] = Upstream{Alias: strings.TrimSpace(name), URL: base}
	}
	for _, text := range keys {
		if err := giveKey(all, text); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func giveKey(all []Upstream, text string) error {
	name, key, _ := strings.Cut(text, "=")
	named := strings.Trim(key, "=") != "" // a key may itself hold "=", usually at its end
	at := slices.IndexFunc(all, func(u Upstream) bool { return u.Alias == name })
	switch {
	case named && at >= 0:
		all[at].Key = key
	case named && len(all) > 1:
		return errors.New(`--api-key: what comes before "=" is not the NAME of an upstream`)
	default:
		for i := range all {
			all[i].Key = cmp.Or(all[i].Key, text)
		}
	}
	return nil
}

// GiveGPUMetrics reads [NAME=]URL. Without a name it is for all that have none of their own.
func GiveGPUMetrics(all []Upstream, text string) error {
	name, address, named := strings.Cut(text, "=")
	if !named || strings.ContainsAny(name, "/?@") {
		name, address = "", text
	}
	base, err := ParseURL(strings.TrimSuffix(address, "/metrics"))
	if err != nil {
		return errors.New("write the DCGM exporter's address like http://10.0.0.7:9400")
	}
	if name != "" && !slices.Contains(Names(all), name) {
		return errors.New(`what comes before "=" is not the NAME of an upstream`)
	}
	for i, u := range all {
		if u.Name() == name || (name == "" && u.GPUMetrics == "") {
			all[i].GPUMetrics = base.String() + "/metrics"
		}
	}
	return nil
}

// Names lists the upstreams' names.
func Names(all []Upstream) []string {
	names := make([]string, len(all))
	for i, u := range all {
		names[i] = u.Name()
	}
	return names
}

// As converts upstreams to those of package proxy, which this one may not import.
func As[T ~struct{ Name, URL, APIKey string }](all []Upstream) []T {
	converted := make([]T, len(all))
	for i, u := range all {
		converted[i] = T{u.Alias, u.URL.String(), u.Key}
	}
	return converted
}
