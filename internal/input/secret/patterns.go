package secret

import (
	"regexp"
	"slices"
)

// What a key looks like. Any text is searched for what surely is one. A command is also searched
// for what likely is, since a word hidden there by mistake changes no plan and no figure.
const (
	// sureName ends a name.
	sureName = `(?:(?:api|access|auth|admin|hf|hub|secret|private|fingerprint)[_-]?(?:key|token)s?` +
		`|password|passwd|secret)`
	// likelyName is a whole name. It leaves out the likes of --max-tokens and --api-key-file.
	likelyName = `(?:[\w.-]*` + sureName + `|(?:[\w.-]*[-_.])?(?:key|token|hft))`
	// nameInText takes a bare "token" too, but not the end of eos_token.
	nameInText = `(?:` + sureName + `|authorization|[^\w-]token|--token|^token)`
	// nameInProse gives a key even before a bare colon.
	nameInProse = `(?:api[_-]?key|password|hf_token)(?: provided)?:\s+`
	signature   = `(?:[\w-]*-)?sig(?:nature)?`

	assigned = `["']?\s*[=:]\s*`
	quoted   = `"[^"]*"|'[^']*'`
	anyValue = `(` + quoted + `|[^\s"']+)`
	// The first group is a URL's user and password, and the second the password, or a lone user.
	credentials = `://((?:[^/:@\s]*:)?([^/\s]+))@`
	issuedKey   = `\b(sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|nvapi-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{20,})`
)

var (
	commandName   = regexp.MustCompile(`(?i)^` + likelyName + `$`)
	textName      = regexp.MustCompile(`(?i)` + nameInText + `$`)
	mentionedName = regexp.MustCompile(`(?i)api.?key|authorization|` + sureName)
	// manyKeys is a flag that takes each word up to the next flag.
	manyKeys  = regexp.MustCompile(`^--api[-_]keys?$`)
	afterFlag = regexp.MustCompile(`(?i)(?:--[\w-]*?` + nameInText + `|--token)\s+` + anyValue)

	// In each of these the groups hold the key.
	sureKeys = compile(
		`(?i)(?:\bbearer\s+|authorization`+assigned+`["']?basic\s+)([\w.~+/=-]{6,})`,
		`(?i)(?:`+nameInText+`(?:=|["']\s*:\s*)|`+nameInProse+`|[?&]`+signature+`=)`+anyValue,
		credentials, issuedKey,
	)
	likelyKeys = slices.Concat(sureKeys, compile(
		`(?i)(?:\bbearer|authorization`+assigned+`["']?\w+)\s+([^\s"']+)`,
		`(?i)(?:^|[^\w.-])(?:`+likelyName+`|`+signature+`)`+assigned+`(`+quoted+`|[^\s"'&;]+)`,
	))
)

func compile(patterns ...string) (all []*regexp.Regexp) {
	for _, pattern := range patterns {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
}
