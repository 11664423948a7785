package timeline

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// more skips to the next top-level value, and reports whether there is one.
func (s *scanner) more() bool {
	for s.peek(); strings.HasPrefix(s.text[s.pos:], byteOrderMark); s.peek() {
		s.pos += len(byteOrderMark)
	}
	return s.pos < len(s.text)
}

// envelope walks one top-level value, a message or an array of them. It calls series, which must consume the value, at
// the start of each series.
func (s *scanner) envelope(series func()) {
	if s.peek() != '[' {
		s.message(series)
		return
	}
	for range s.elements() {
		s.message(series)
	}
}

func (s *scanner) message(series func()) {
	const expected = `an object whose "metrics" key holds a list`
	if s.peek() != '{' {
		s.fail(expected)
		return
	}
	start, found := s.pos, false
	for key := range s.members() {
		switch {
		case !strings.EqualFold(key, "metrics"):
			s.value()
		case s.peek() == '[':
			found = true
			for range s.elements() {
				series()
			}
		case s.peek() == 'n':
			found = true
			s.value()
		default:
			s.fail(`a list of series under "metrics"`)
		}
	}
	if !found && s.refusal == nil {
		s.pos = start
		s.fail(expected)
	}
}

// checkText refuses a message that is too large or is not UTF-8.
func checkText(message string) *Refusal {
	if len(message) > MaxMessageBytes {
		return &Refusal{TooLarge, fmt.Sprintf("the message has %d bytes, over the limit of 32 MiB", len(message))}
	}
	if utf8.ValidString(message) {
		return nil
	}
	s := scanner{text: message}
	for {
		r, size := utf8.DecodeRuneInString(message[s.pos:])
		if r == utf8.RuneError && size == 1 {
			s.fail("UTF-8 text")
			return s.refusal
		}
		s.pos += size
	}
}

// Wrap returns a message that holds these series, each already in JSON.
func Wrap(series ...string) string {
	return `{"metrics":[` + strings.Join(series, ",") + `]}`
}
