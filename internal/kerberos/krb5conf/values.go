package krb5conf

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return char == ',' || unicode.IsSpace(char) })
}

// isTrue takes a word that it does not know for false, as MIT does.
func isTrue(text string) bool {
	return slices.Contains([]string{"y", "yes", "true", "t", "1", "on"}, strings.ToLower(text))
}

// durationForms each capture days, hours, minutes and seconds. MIT stops at the first letter that is no unit, so it
// reads "10hrs" as "10h".
var durationForms = []*regexp.Regexp{
	regexp.MustCompile(`^()()()(\d+)$`),
	regexp.MustCompile(`^(?:(\d+)-)?(\d+):(\d\d?)(?::(\d\d?))?$`),
	regexp.MustCompile(`^(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?[a-z]*$`),
}

func parseDuration(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	for _, form := range durationForms {
		match := form.FindStringSubmatch(text)
		if match != nil && strings.Join(match[1:], "") != "" {
			return sumDuration(match[1:])
		}
	}
	return 0, false
}

// sumDuration refuses more seconds than the 32 bits of MIT's durations hold.
func sumDuration(counts []string) (time.Duration, bool) {
	var seconds uint64
	for i, unit := range []uint64{86400, 3600, 60, 1} {
		count, err := strconv.ParseUint("0"+counts[i], 10, 31)
		if err != nil {
			return 0, false
		}
		seconds += count * unit
	}
	return time.Duration(seconds) * time.Second, seconds < 1<<31
}
