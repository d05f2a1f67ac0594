// Package text writes the prompts of a run.
//
// The text is varied prose and code, since one repeated word flatters
// speculative decoding. It is made here, not by a library, because a stored
// plan's seed must give the same text in every release.
package text

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

var vocabulary = map[string][]string{
	"thing": strings.Fields(`archive balance battery bearing boiler bridge budget cable canal cargo channel circuit
		contract crane current delivery depot engine estimate ferry filter forecast furnace garden glacier harbour
		harvest invoice journal ladder ledger library market meadow meter mill network orchard parcel permit pipeline
		pump quarry railway record reservoir river route sample schedule sensor shipment signal station survey tariff
		tower tunnel turbine valley valve vessel warehouse workshop`),
	"person": strings.Fields(`architect auditor baker captain carpenter chemist clerk courier driver editor engineer
		farmer inspector manager mechanic nurse operator pilot planner student surveyor teacher`),
	"kind": strings.Fields(`annual broken busy central coastal cold damaged distant early eastern empty final heavy
		large late local modern narrow new northern old original quiet regular remote second small southern spare
		temporary unusual western`),
	"did": strings.Fields(`adjusted approved checked cleaned closed compared delayed described doubled examined
		extended inspected measured moved opened ordered painted questioned rebuilt recorded reduced rejected repaired
		replaced reviewed sold tested visited`),
	"do": strings.Fields(`build check count fetch find load merge parse read rank save scan send sort split update`),
	"when": {
		"After the storm", "At dawn", "Before winter", "By noon", "During the audit", "In spring", "Last week",
		"That evening", "Two days later",
	},
	"link": strings.Fields(`after although because before since until when while`),
	"at":   strings.Fields(`above behind below beside beyond inside near outside`),
}

var sentences = []string{
	"The {person} {did} the {kind} {thing} {at} the {thing}.",
	"{when}, the {person} {did} {n} parts of the {thing}, {link} the {thing} had been {did}.",
	"Nobody had {did} the {thing} {link} the {kind} {person} {did} it.",
	"Why was the {kind} {thing} {did} {link} the {thing} was still {kind}?",
	"It took {n} hours, and the {thing} {at} the {kind} {thing} was never {did}.",
	"\"We {did} the {thing},\" said the {person}, \"but the {thing} is too {kind}.\"",
	"A {kind} {thing} costs about {n} more than a {kind} one.",
}

var programs = []string{
	"def {do}_{thing}(rows, limit={n}):\n    \"\"\"Keep each {kind} {thing}.\"\"\"\n" +
		"    kept = [r for r in rows if r.{thing} > limit]\n    return sorted(kept, key=lambda r: r.{thing})[:{n}]",
	"func {do}(items []int) (total int) {\n\t// The {person} {did} this {thing}.\n\tfor _, item := range items {\n" +
		"\t\tif item%{n} == 0 {\n\t\t\ttotal += {do}(item, {n})\n\t\t}\n\t}\n\treturn total\n}",
	"SELECT {thing}_id, count(*) FROM {kind}_{thing}\nJOIN {person} USING ({thing}_id)\n" +
		"WHERE {thing} < {n} GROUP BY 1 LIMIT {n};",
	"async function {do}(id) {\n  const reply = await client.{do}(`/{thing}/` + id, { retries: {n} });\n" +
		"  if (!reply.ok) throw new Error(\"{kind} {thing}\");\n  return reply.{thing};\n}",
}

var blank = regexp.MustCompile(`\{[a-z]+\}`)

// Corpus is an endless text in paragraphs, written as far as it is needed. It is not safe for concurrent use.
type Corpus struct {
	random     *rand.Rand
	paragraphs []string
}

// NewCorpus gives the same text for the same seed.
func NewCorpus(seed int) *Corpus { return &Corpus{random: rand.New(rand.NewPCG(uint64(seed), 0))} }

func (c *Corpus) paragraph(i int) string {
	for len(c.paragraphs) <= i {
		pattern := c.pick(sentences) + " " + c.pick(sentences) + " " + c.pick(sentences)
		if len(c.paragraphs)%3 == 2 {
			pattern = c.pick(programs)
		}
		c.paragraphs = append(c.paragraphs, blank.ReplaceAllStringFunc(pattern, c.fill)+"\n\n")
	}
	return c.paragraphs[i]
}

func (c *Corpus) fill(blank string) string {
	if blank == "{n}" {
		return strconv.Itoa(2 + c.random.IntN(500))
	}
	return c.pick(vocabulary[strings.Trim(blank, "{}")])
}

func (c *Corpus) pick(from []string) string { return from[c.random.IntN(len(from))] }

// Filler returns the first characters of the text, divided near a share of them.
func (c *Corpus) Filler(characters int, share float64) Filler {
	f := Filler{Characters: characters}
	for i, used := 0, 0; ; i++ {
		p := c.paragraph(i)
		switch {
		case used+len(p) > characters:
			f.tail = p[:characters-used]
			return f
		case float64(used) < share*float64(characters):
			f.front = append(f.front, p)
		default:
			f.back = append(f.back, p)
		}
		used += len(p)
	}
}
