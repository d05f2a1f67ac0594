package explain

import "encoding/binary"

// The stored form keeps the first and last segments of a long history, which
// bounds it at 5 KB. Later releases must read it.
const (
	storedVersion           = 1
	storedFirst, storedLast = 16, 200
)

func (f *fingerprint) encode() []byte {
	out := binary.LittleEndian.AppendUint64([]byte{storedVersion}, f.settings)
	out = binary.LittleEndian.AppendUint64(out, f.controls)
	var elided, elidedBytes uint64
	for i, s := range f.segments {
		if i >= storedFirst && i < len(f.segments)-storedLast {
			elided, elidedBytes = elided+1, elidedBytes+uint64(s.bytes+s.reasoningBytes)
			continue
		}
		if elided > 0 {
			out = appendHead(out, partElided, elidedBytes, elided)
			elided = 0
		}
		out = appendHead(out, s.part, uint64(s.bytes), uint64(s.reasoningBytes))
		out = binary.LittleEndian.AppendUint64(out, s.hash)
		if s.reasoningBytes > 0 {
			out = binary.LittleEndian.AppendUint64(out, s.reasoning)
		}
	}
	return out
}

// appendHead begins a segment. Its second number is the bytes of reasoning, or how many messages were elided.
func appendHead(out []byte, p part, bytes, second uint64) []byte {
	out = append(out, byte(p))
	out = binary.AppendUvarint(out, bytes)
	return binary.AppendUvarint(out, second)
}

// decodeFingerprint returns nil for what it cannot read.
func decodeFingerprint(data []byte) *fingerprint {
	if len(data) == 0 || data[0] != storedVersion {
		return nil
	}
	in := reader{data: data[1:]}
	f := &fingerprint{settings: in.hash(), controls: in.hash()}
	for len(in.data) > 0 && !in.failed {
		kind, bytes, second := in.number(), in.number(), in.number()
		switch {
		case kind > int(partElided) || (kind == int(partElided) && len(f.segments)+second > maxSegments):
			return nil
		case kind == int(partElided):
			for range second {
				f.segments = append(f.segments, segment{part: partElided, bytes: bytes / second})
			}
		default:
			s := segment{part: part(kind), bytes: bytes, reasoningBytes: second, hash: in.hash()}
			if s.reasoningBytes > 0 {
				s.reasoning = in.hash()
			}
			f.segments = append(f.segments, s)
		}
	}
	if in.failed || len(f.segments) == 0 {
		return nil
	}
	return f
}

type reader struct {
	data   []byte
	failed bool
}

func (r *reader) number() int {
	n, size := binary.Uvarint(r.data)
	r.failed = r.failed || size <= 0 || n > 1<<30
	if r.failed {
		return 0
	}
	r.data = r.data[size:]
	return int(n)
}

func (r *reader) hash() uint64 {
	r.failed = r.failed || len(r.data) < 8
	if r.failed {
		return 0
	}
	n := binary.LittleEndian.Uint64(r.data)
	r.data = r.data[8:]
	return n
}
