package timeline

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
)

// scanner walks JSON without building a tree, so a message costs little more memory than its text. Unlike a general
// parser it takes the bare NaN and Infinity that Python writes, and keeps each number's text.
//
// The scanner keeps its first refusal and moves pos to the end of the text, which ends every loop.
type scanner struct {
	text    string
	pos     int
	depth   int
	refusal *Refusal
}

type kind uint8

const (
	kindNull kind = iota // An absent key has this kind too.
	kindBool
	kindNumber
	kindString
	kindNested
)

// value is a string's content, or any other value's text as written.
type value struct {
	kind kind
	text string
}

func (s *scanner) stop(refusal *Refusal) {
	if s.refusal == nil {
		s.refusal = refusal
	}
	s.pos = len(s.text)
}

func (s *scanner) fail(expected string) {
	if s.refusal != nil {
		return
	}
	found := "the end of the message"
	if rest := s.text[s.pos:]; rest != "" {
		found = Excerpt(rest[:min(len(rest), 20)])
	}
	detail := fmt.Sprintf("%s: found %s, expected %s", s.position(), found, expected)
	s.stop(&Refusal{Reason: Malformed, Detail: detail})
}

func (s *scanner) position() string {
	before := s.text[:s.pos]
	line := strings.Count(before, "\n") + 1
	column := s.pos - strings.LastIndexByte(before, '\n')
	return fmt.Sprintf("line %d, column %d", line, column)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) skipSpace() { s.peek() }

// take steps over the next byte if it is c, and reports whether it was.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// enter steps into the object or array at pos, and reports whether it holds anything.
func (s *scanner) enter(closer byte) bool {
	if s.depth == MaxDepth {
		detail := fmt.Sprintf("%s: nesting depth is over the limit of %d", s.position(), MaxDepth)
		s.stop(&Refusal{Reason: TooLarge, Detail: detail})
		return false
	}
	s.pos++
	if s.take(closer) {
		return false
	}
	s.depth++
	return true
}

// next steps over a comma and returns true, or steps out of the object or array and returns false.
func (s *scanner) next(closer byte) bool {
	if s.take(',') {
		return true
	}
	if !s.take(closer) {
		s.fail("a comma or " + string(rune(closer)))
	}
	s.depth--
	return false
}

// members yields the keys of the object at pos. The loop's body must consume each value.
func (s *scanner) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		more := s.enter('}')
		for more {
			if !yield(s.key()) {
				return
			}
			more = s.next('}')
		}
	}
}

// elements yields the first byte of each element of the array at pos. The loop's body must consume the element.
func (s *scanner) elements() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		more := s.enter(']')
		for more {
			if !yield(s.peek()) {
				return
			}
			more = s.next(']')
		}
	}
}

func (s *scanner) key() string {
	if s.peek() != '"' {
		s.fail("a key in double quotes")
		return ""
	}
	key := s.quoted()
	if !s.take(':') {
		s.fail("a colon")
	}
	return key
}

func (s *scanner) value() value {
	first := s.peek()
	start := s.pos
	switch first {
	case '"':
		return value{kind: kindString, text: s.quoted()}
	case '{':
		for range s.members() {
			s.value()
		}
	case '[':
		for range s.elements() {
			s.value()
		}
	default:
		return s.bare()
	}
	return value{kind: kindNested, text: s.text[start:s.pos]}
}

func (s *scanner) quoted() string {
	text := s.text
	start := s.pos
	escaped := false
	for i := start + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c > '"' && c != '\\': // Most bytes are ordinary, so this case comes first.
		case c == '"' && escaped:
			return s.unescape(text[start : i+1])
		case c == '"':
			s.pos = i + 1
			return text[start+1 : i]
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			s.pos = i
			s.fail("a closing quote, or an escaped control character")
			return ""
		}
	}
	s.pos = len(text)
	s.fail("a closing quote")
	return ""
}

func (s *scanner) unescape(literal string) string {
	var content string
	if json.Unmarshal([]byte(literal), &content) != nil {
		s.fail("a string with valid escapes")
		return ""
	}
	s.pos += len(literal)
	return content
}

var literals = []value{
	{kind: kindNull, text: "null"},
	{kind: kindBool, text: "true"},
	{kind: kindBool, text: "false"},
	{kind: kindNumber, text: "NaN"},
	{kind: kindNumber, text: "Infinity"},
	{kind: kindNumber, text: "-Infinity"},
}

// bare reads a number or a literal.
func (s *scanner) bare() value {
	rest := s.text[s.pos:]
	if n := numberLength(rest); n > 0 {
		s.pos += n
		return value{kind: kindNumber, text: rest[:n]}
	}
	for _, literal := range literals {
		if strings.HasPrefix(rest, literal.text) {
			s.pos += len(literal.text)
			return literal
		}
	}
	s.fail("a JSON value")
	return value{}
}
