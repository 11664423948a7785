package timeline

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
)

// numberLength returns the length of the JSON number that text starts with, or 0.
func numberLength(text string) int {
	start := 0
	if strings.HasPrefix(text, "-") {
		start++
	}
	end := skipDigits(text, start)
	if end == start || text[start] == '0' && end > start+1 {
		return 0
	}
	if end < len(text) && text[end] == '.' {
		start = end + 1
		end = skipDigits(text, start)
		if end == start {
			return 0
		}
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		start = end + 1
		if start < len(text) && (text[start] == '+' || text[start] == '-') {
			start++
		}
		end = skipDigits(text, start)
		if end == start {
			return 0
		}
	}
	return end
}

func skipDigits(text string, i int) int {
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return i
}

// isNull reports whether v is null, or one of the strings that producers send for it.
func (v value) isNull() bool {
	if v.kind != kindString {
		return v.kind == kindNull
	}
	text := strings.TrimSpace(v.text)
	return text == "" || text == "null"
}

// float reads a number that may be in quotes. A number too large for a double is infinite.
func (v value) float() (float64, bool) {
	text := v.text
	if v.kind != kindNumber {
		// ParseFloat also takes Go's hexadecimal and underscore forms, which no producer means.
		text = strings.TrimSpace(text)
		if v.kind != kindString || strings.ContainsAny(text, "xX_") {
			return 0, false
		}
		if strings.EqualFold(text, "-nan") { // C's printf writes a NaN with its sign.
			return math.NaN(), true
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil || errors.Is(err, strconv.ErrRange)
}

// millis reads a time, and cuts off its fraction.
func (v value) millis() (int64, bool) {
	if whole, err := strconv.ParseInt(v.text, 10, 64); err == nil {
		return whole, true
	}
	number, ok := v.float()
	if !ok || !(math.Abs(number) < math.MaxInt64) { // The comparison is negated so that NaN fails too.
		return 0, false
	}
	// Parsing as a double can round a fraction such as .9999 up. Without an exponent, the whole digits are exact.
	digits, fraction, _ := strings.Cut(strings.TrimSpace(v.text), ".")
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil && !strings.ContainsAny(fraction, "eE") {
		return whole, true
	}
	return int64(number), true
}

// AppendDouble writes a finite number in the notation of Java's Double.toString, with the fewest digits that read
// back exactly.
func AppendDouble(dst []byte, number float64) []byte {
	if size := math.Abs(number); size == 0 || size >= 1e-3 && size < 1e7 {
		dst = strconv.AppendFloat(dst, number, 'f', -1, 64)
		if number == math.Trunc(number) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var scratch [32]byte
	written := strconv.AppendFloat(scratch[:0], number, 'E', -1, 64)
	e := bytes.LastIndexByte(written, 'E')
	dst = append(dst, written[:e]...)
	if bytes.IndexByte(written, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	dst = append(dst, 'E')
	if written[e+1] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimPrefix(written[e+2:], []byte("0"))...)
}
