package secret

import "regexp"

// What a key looks like. Any text is searched for what surely is one. A command is also searched
// for what likely is, since a word hidden there by mistake changes no plan and no figure.
const (
	// sureName ends a name.
	sureName = `(?:(?:api|access|auth|admin|hf|hub|secret|private|fingerprint)[_-]?(?:key|token)s?|password|passwd|secret)`
	// likelyName is a whole name. It leaves out the likes of --max-tokens and --api-key-file.
	likelyName = `(?:[\w.-]*` + sureName + `|(?:[\w.-]*[-_.])?(?:key|token|hft))`
	// nameInText takes a bare "token" too, but not the end of eos_token.
	nameInText = `(?:` + sureName + `|authorization|[^\w-]token|--token|^token)`
	signature  = `(?:[\w-]*-)?sig(?:nature)?`

	quoted = `"[^"]*"|'[^']*'`
	// The first group is a URL's user and password, and the second the password, or a lone user.
	credentials = `://((?:[^/:@\s]*:)?([^/\s]+))@`
	issuedKey   = `\b(sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|nvapi-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{20,})`
)

var (
	commandName = regexp.MustCompile(`(?i)^` + likelyName + `$`)
	// manyKeys is a flag that takes each word up to the next flag.
	manyKeys = regexp.MustCompile(`^--api[-_]keys?$`)
	// In each of these the last group is the key.
	inCommand = compile(
		`(?i)(?:^|[^\w.-])(?:`+likelyName+`|`+signature+`)["']?\s*[=:]\s*(`+quoted+`|[^\s"'&;]+)`,
		`(?i)(?:\bbearer|authorization["']?\s*[=:]\s*["']?\w+)\s+([^\s"']+)`,
		credentials, issuedKey,
	)

	textName = regexp.MustCompile(`(?i)` + nameInText + `$`)
	// In each of these the first group is the key.
	afterFlag = regexp.MustCompile(`(?i)(?:--[\w-]*?` + nameInText + `|--token)\s+(` + quoted + `|[^\s"']+)`)
	inText    = compile(
		`(?i)(?:\bbearer\s+|authorization["']?\s*[=:]\s*["']?basic\s+)([\w.~+/=-]{6,})`,
		`(?i)(?:`+nameInText+`(?:=|["']\s*:\s*)|(?:api[_-]?key|password|hf_token)(?: provided)?:\s+|[?&]`+signature+`=)(`+quoted+`|[^\s"']+)`,
		credentials, issuedKey,
	)
)

func compile(patterns ...string) (all []*regexp.Regexp) {
	for _, pattern := range patterns {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
}
