package timeline

// Locate calls found with the host of each series in a message, and where the series lies in the text. It checks the
// message as Decode does, but looks into no series beyond its host, which is empty if the series has none.
// If the message is refused, found may have been called for its first series.
func Locate(message string, found func(host string, start, end int)) *Refusal {
	if refusal := checkText(message); refusal != nil {
		return refusal
	}
	s := scanner{text: message}
	for s.more() {
		s.envelope(func() {
			s.skipSpace()
			start := s.pos
			host := s.hostOfSeries()
			if s.refusal == nil {
				found(host, start, s.pos)
			}
		})
	}
	return s.refusal
}

// hostOfSeries consumes the series at pos.
func (s *scanner) hostOfSeries() string {
	if s.peek() != '{' {
		s.value()
		return ""
	}
	var host value
	for key := range s.members() {
		if member := s.value(); fieldOf(key) == fieldHost {
			host = member
		}
	}
	if host.kind == kindNull || host.kind == kindNested {
		return ""
	}
	return host.text
}

// IsPlaceholder reports whether text is {} or null, which a collector takes for a message with no series.
func IsPlaceholder(text string) bool {
	s := scanner{text: text}
	if !s.more() {
		return false
	}
	if s.take('{') {
		return s.take('}') && !s.more()
	}
	return s.peek() == 'n' && s.bare().text == "null" && !s.more()
}
