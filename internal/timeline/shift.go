package timeline

import (
	"strconv"
	"strings"
)

// Shift moves a message's times by millis, and leaves every other byte alone. A time that is not in epoch milliseconds
// stays, so a bad series is still bad.
func Shift(message string, millis int64) string {
	s := scanner{text: message}
	var shifted strings.Builder
	copied := 0
	// replace rewrites the text from start to s.pos, which the scanner has just read as time.
	replace := func(start int, time value, format func(string) string) {
		if old, ok := time.millis(); ok && isPlausible(old) {
			shifted.WriteString(message[copied:start])
			shifted.WriteString(format(strconv.FormatInt(old+millis, 10)))
			copied = s.pos
		}
	}
	shiftPointTimes := func() {
		more := s.enter('}')
		for more {
			s.skipSpace()
			start := s.pos
			key := value{kind: kindString, text: s.key()}
			replace(start, key, func(time string) string { return `"` + time + `":` })
			s.value()
			more = s.next('}')
		}
	}
	shiftSeries := func() {
		if s.peek() != '{' {
			s.value()
			return
		}
		for key := range s.members() {
			f := fieldOf(key)
			first := s.peek()
			start := s.pos
			switch {
			case f == fieldStart:
				replace(start, s.value(), func(time string) string { return time })
			case f == fieldPoints && first == '{':
				shiftPointTimes()
			default:
				s.value()
			}
		}
	}
	for s.more() {
		s.envelope(shiftSeries)
	}
	if s.refusal != nil {
		return message
	}
	return shifted.String() + message[copied:]
}
