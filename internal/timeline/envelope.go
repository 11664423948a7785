package timeline

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// more skips to the next top-level value, and reports whether there is one.
func (s *scanner) more() bool {
	s.skipSpace()
	for strings.HasPrefix(s.text[s.pos:], byteOrderMark) {
		s.pos += len(byteOrderMark)
		s.skipSpace()
	}
	return s.pos < len(s.text)
}

// envelope walks one top-level value, which is a message or an array of messages. At the start of each series it
// calls readSeries, which must consume that series.
func (s *scanner) envelope(readSeries func()) {
	if s.peek() != '[' {
		s.message(readSeries)
		return
	}
	for range s.elements() {
		s.message(readSeries)
	}
}

func (s *scanner) message(readSeries func()) {
	const expected = `an object whose "metrics" key holds a list`
	if s.peek() != '{' {
		s.fail(expected)
		return
	}
	start := s.pos
	found := false
	for key := range s.members() {
		switch {
		case !strings.EqualFold(key, "metrics"):
			s.value()
		case s.peek() == '[':
			found = true
			for range s.elements() {
				readSeries()
			}
		case s.peek() == 'n': // A null list holds no series.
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
		detail := fmt.Sprintf("the message has %d bytes, over the limit of 32 MiB", len(message))
		return &Refusal{Reason: TooLarge, Detail: detail}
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
