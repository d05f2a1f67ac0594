package meter

// skimmer passes a JSON document on with its arrays emptied, so that the usage
// after many megabytes of vectors is found in constant memory.
type skimmer struct {
	arrays            int // how many arrays enclose the current byte
	inString, escaped bool
}

func (s *skimmer) skim(p []byte, keep func([]byte)) {
	from := 0 // where the current run of bytes outside any array began
	for i, c := range p {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
		case c == '"':
			s.inString = true
		case c == '[':
			if s.arrays == 0 {
				keep(p[from : i+1])
			}
			s.arrays++
		case c == ']' && s.arrays > 0:
			s.arrays--
			from = i
		}
	}
	if s.arrays == 0 {
		keep(p[from:])
	}
}
