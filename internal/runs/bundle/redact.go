package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// Private is what is known to be private, besides what looks so.
type Private struct {
	Home, Host string
	Keys       []string
}

// Ledger says what was replaced. It holds no hash of an original, since a host
// name or an address is easily guessed from one.
type Ledger struct {
	// Rules describes each kind.
	Rules      map[string]string `json:"rules"`
	Redactions []Redaction       `json:"redactions"`
}

// Redaction counts one placeholder in one file.
type Redaction struct {
	File        string `json:"file"`
	Kind        string `json:"kind"`
	Placeholder string `json:"placeholder"`
	Count       int    `json:"count"`
}

const kindHome, kindHost, kindAddress, kindGPU, kindKey = "home", "host", "address", "gpu", "key"

var (
	homePath = regexp.MustCompile(`(?i:\b[a-z]:(?:\\+|/)Users(?:\\+|/))` +
		`(?:[^\\/"':\s]+(?: [^\\/"':\s]+){1,2}[\\/]|[^\\/"'\s]+)` +
		`|/(?:home|Users)/[^/\\\s"':,;)]+|\B/root\b`)
	gpuID = regexp.MustCompile(`(?i)\b(?:(?:MIG-)?GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){0,3}(?:-[0-9a-f]{12})?\b` +
		`|\b[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b`)
	ipv4       = regexp.MustCompile(`\d{1,3}(?:\.\d{1,3}){3}`)
	ipv6       = regexp.MustCompile(`(?i)\bf[cde][0-9a-f]{2}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4}\b`)
	hostInText = regexp.MustCompile(`(?i)(?:://(?:[^/\s]*@)?|--host(?:name)?[= ])` +
		`(?:\[([0-9a-f:.]+)[\]%]|([\w.-]*\w))`)
	localDomain = regexp.MustCompile(`(?i)\b(?:[a-z0-9-]+\.)+` +
		`(?:local|localdomain|internal|lan|corp|svc|home\.arpa|ts\.net)\b`)
	hostAndPort = regexp.MustCompile(`^([\w.-]+):\d{2,5}$`)
	namesHost   = regexp.MustCompile(`(?i)^(?:--)?(?:host|host[_-]?name|node|machine)$`)
	placeholder = regexp.MustCompile(`\[(?:hidden|(?:home|host|address|gpu)-\d+)\]`)
)

// redactor gives each private value one placeholder throughout a bundle.
type redactor struct {
	home, hosts *regexp.Regexp // nil if there are none
	given       map[string]map[string]string
	ledger      Ledger
	file        string
}

// redact changes strings only, and no id.
func redact(members []member, private Private) (Ledger, error) {
	rules := map[string]string{
		kindHome: "The home directory in a path",
		kindHost: "The name of the machine that made the bundle, names in local domains, " +
			"and any host that a run names, except loopback",
		kindAddress: "Private, link-local and carrier-grade NAT addresses",
		kindGPU:     "GPU UUIDs and PCI addresses",
		kindKey:     "Values that are named or shaped like keys, and credentials in URLs",
	}
	r := redactor{given: map[string]map[string]string{}, ledger: Ledger{Redactions: []Redaction{}, Rules: rules}}
	if home := strings.TrimRight(private.Home, `/\`); len(home) > len("C:") {
		r.home = regexp.MustCompile(`\B` + regexp.QuoteMeta(home) + `\b`)
	}
	hosts := map[string]bool{}
	short, _, _ := strings.Cut(private.Host, ".")
	addHost(hosts, private.Host, short)
	for i := range members {
		m := &members[i]
		var keys int
		var err error
		m.content, keys, err = runfile.HideKeys(m.content, private.Keys...)
		if err != nil {
			return r.ledger, fmt.Errorf("%s: %w", m.name, err)
		} else if keys > 0 {
			r.ledger.Redactions = append(r.ledger.Redactions, Redaction{m.name, kindKey, runfile.Hidden, keys})
		}
		_, _ = runfile.Rewrite(m.content, func(place runfile.Place, s string) string { // it was just read
			findHosts(hosts, place, s)
			return s
		})
	}
	if len(hosts) > 0 {
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
		names := slices.SortedFunc(maps.Keys(hosts), longestFirst)
		for i := range names {
			names[i] = regexp.QuoteMeta(names[i])
		}
		r.hosts = regexp.MustCompile("(?i)" + strings.Join(names, "|"))
	}
	for i := range members {
		r.file = members[i].name
		members[i].content, _ = runfile.Rewrite(members[i].content, r.text) // likewise
	}
	return r.ledger, nil
}

func findHosts(hosts map[string]bool, place runfile.Place, s string) {
	if !isText(place) {
		return
	}
	for _, match := range hostInText.FindAllStringSubmatch(s, -1) {
		addHost(hosts, match[1], match[2])
	}
	addHost(hosts, localDomain.FindAllString(s, -1)...)
	afterHostFlag := strings.HasPrefix(place.Previous, "--") && namesHost.MatchString(place.Previous)
	// A model's name may well end in a colon and digits.
	if match := hostAndPort.FindStringSubmatch(s); match != nil && place.Member() != "model" {
		addHost(hosts, match[1])
	} else if !place.IsName && (namesHost.MatchString(place.Member()) || afterHostFlag) {
		addHost(hosts, s)
	}
}

func addHost(hosts map[string]bool, names ...string) {
	for _, name := range names {
		ip, err := netip.ParseAddr(name)
		switch {
		case err == nil && (ip.IsLoopback() || ip.IsUnspecified() || isPrivate(ip)):
		case err != nil && (!strings.ContainsFunc(name, unicode.IsLetter) || strings.EqualFold(name, "localhost")):
		default:
			hosts[strings.ToLower(strings.ToValidUTF8(name, ""))] = true
		}
	}
}

func isPrivate(ip netip.Addr) bool {
	return ip.IsPrivate() || ip.IsLinkLocalUnicast() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
}

// fixedWords are the members that hold an id or one of our own words, which a
// host called "cold" or "vllm" must not change.
var fixedWords = strings.Fields(`schema id run_id runs before after interleaved_with suite status cache outcome
	error_class failure code api source group switch channel finish_reason output_token_source cached_token_source
	conversation_source started_at ended_at created_at thinking arrival words_policy gates shape sha256
	streamgauge_version throttled`)

// isText reports whether a string may hold what a user or an engine wrote.
func isText(place runfile.Place) bool {
	within := func(names ...string) bool {
		return slices.ContainsFunc(place.Path, func(name string) bool { return slices.Contains(names, name) })
	}
	switch {
	case within("labels", "extra_body", "rest", "suite_file"):
		return true
	case place.IsName:
		return false
	}
	return !slices.Contains(fixedWords, place.Member()) && (place.Member() != "name" || !within("checks"))
}

func (r *redactor) text(place runfile.Place, s string) string {
	if !isText(place) {
		return s
	}
	s = r.replace(s, kindHome, r.home, nil)
	s = r.replace(s, kindHome, homePath, nil)
	s = r.replace(s, kindGPU, gpuID, nil)
	for _, pattern := range []*regexp.Regexp{ipv4, ipv6} {
		s = r.replace(s, kindAddress, pattern, func(_, match, _ string) bool {
			ip, err := netip.ParseAddr(match)
			return err == nil && isPrivate(ip)
		})
	}
	return r.replace(s, kindHost, r.hosts, func(before, match, after string) bool {
		// An engine's kind is no secret because its container has the same name.
		kind := place.Member() == "engine" && before+after == "" && !strings.Contains(match, ".")
		return !kind && strings.TrimRightFunc(before, inWord) == before && strings.TrimLeftFunc(after, inWord) == after
	})
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// replace leaves earlier placeholders alone. A nil private takes every match.
func (r *redactor) replace(
	s, kind string, pattern *regexp.Regexp, private func(before, match, after string) bool,
) string {
	if pattern == nil {
		return s
	}
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(s, -1) {
		from, to := at[0], at[1]
		if kind == kindHome && strings.ContainsAny(s[to-1:to], `\/`) {
			to--
		}
		overlaps := func(p []int) bool { return from < p[1] && to > p[0] }
		inPlaceholder := slices.ContainsFunc(placeholder.FindAllStringIndex(s, -1), overlaps)
		if !inPlaceholder && (private == nil || private(s[:from], s[from:to], s[to:])) {
			out.WriteString(s[done:from] + r.placeholderOf(kind, s[from:to]))
			done = to
		}
	}
	return out.String() + s[done:]
}

func (r *redactor) placeholderOf(kind, value string) string {
	if r.given[kind] == nil {
		r.given[kind] = map[string]string{}
	}
	given, value := r.given[kind], strings.ToLower(value)
	given[value] = cmp.Or(given[value], fmt.Sprintf("[%s-%d]", kind, len(given)+1))
	all := &r.ledger.Redactions
	at := slices.IndexFunc(*all, func(e Redaction) bool { return e.File == r.file && e.Placeholder == given[value] })
	if at < 0 {
		at, *all = len(*all), append(*all, Redaction{r.file, kind, given[value], 0})
	}
	(*all)[at].Count++
	return given[value]
}
