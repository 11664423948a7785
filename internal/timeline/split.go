package timeline

import (
	"slices"
	"strings"
)

// Split cuts a file's text into its messages, however they are laid out. If any part is not a message, it returns
// the whole text as one, for Decode to refuse.
func Split(text string) []string {
	if messages, ok := split(text); ok {
		return messages
	}
	return []string{text}
}

// SplitLines is Split for text that may hold one message a line, where a bad line spoils no other.
func SplitLines(text string) []string {
	if messages, ok := split(text); ok {
		return messages
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), isBlank)
	if !slices.ContainsFunc(lines, isWholeMessage) {
		return []string{text}
	}
	return lines
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func isWholeMessage(line string) bool {
	_, ok := split(line)
	return ok && line[0] != ' ' && line[0] != '\t' // An indented line is part of something larger.
}

func split(text string) (messages []string, ok bool) {
	s := scanner{text: text}
	for s.more() {
		start := s.pos
		s.envelope(func() { s.value() })
		messages = append(messages, text[start:s.pos])
	}
	return messages, s.refusal == nil
}
