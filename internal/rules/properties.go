package rules

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"ams-consumer/internal/textfile"
)

const keyPrefix = "timeline.metrics."

// Properties reads the values of ams-site.xml. A key is given without its prefix, and with the value that holds if it
// is absent. The first value that does not parse is kept for Err.
type Properties struct {
	path   string
	values map[string]string
	// lines says where each property starts.
	lines map[string]int
	// unresolved says why a value could not be expanded. That is a fault only if the key is read.
	unresolved map[string]error
	// isForeign says that the file has properties, and that none is the collector's.
	isForeign bool
	err       error
}

// IsFromFile is false if there is no ams-site.xml.
func (p *Properties) IsFromFile() bool { return p.path != "" }

// Err names the file, and the first key whose value did not parse.
func (p *Properties) Err() error { return p.err }

func (p *Properties) fail(key string, err error) {
	if p.err == nil {
		p.err = fmt.Errorf("%s: %s%s: %w", p.path, keyPrefix, key, err)
	}
}

// raw returns a value that may be empty on purpose.
func (p *Properties) raw(key, absent string) string {
	if err := p.unresolved[key]; err != nil {
		p.fail(key, err)
		return absent
	}
	if value, ok := p.values[key]; ok {
		return value
	}
	return absent
}

// Text returns a value for which empty means the same as absent.
func (p *Properties) Text(key, absent string) string { return cmp.Or(p.raw(key, ""), absent) }

// List returns the items of a comma list.
func (p *Properties) List(key, absent string) []string {
	var items []string
	for item := range strings.SplitSeq(p.raw(key, absent), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Patterns returns a comma list of patterns, each for a whole name.
func (p *Properties) Patterns(key, absent string) Patterns {
	var patterns Patterns
	for _, text := range p.List(key, absent) {
		pattern, err := compileTransient(text)
		if err != nil {
			p.fail(key, fmt.Errorf("pattern %q: %w", text, err))
			continue
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// Flag returns true or false.
func (p *Properties) Flag(key string, absent bool) bool {
	text := strings.ToLower(p.Text(key, strconv.FormatBool(absent)))
	if text != "true" && text != "false" {
		p.fail(key, fmt.Errorf("%q is not true or false", p.values[key]))
	}
	return text == "true"
}

// Number returns a whole number that is not negative.
func (p *Properties) Number(key string, absent int64) int64 {
	number, err := strconv.ParseInt(p.Text(key, strconv.FormatInt(absent, 10)), 10, 32)
	if err != nil || number < 0 {
		p.fail(key, fmt.Errorf("%q is not a whole number", p.values[key]))
	}
	return number
}

// Seconds returns a positive number of seconds.
func (p *Properties) Seconds(key string, absent time.Duration) time.Duration {
	seconds, err := strconv.ParseInt(p.Text(key, strconv.Itoa(int(absent.Seconds()))), 10, 32)
	if err != nil || seconds <= 0 {
		p.fail(key, fmt.Errorf("%q is not a positive number of seconds", p.values[key]))
	}
	return time.Duration(seconds) * time.Second
}

func (p *Properties) read() error {
	path := p.path
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
		Includes   []struct {
			Href string `xml:"href,attr"`
		} `xml:"include"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	err = decoder.Decode(&file)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: no <configuration> element", path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// Properties in an included file or after </configuration> would be silently ignored, so both are errors.
	if len(file.Includes) > 0 {
		return fmt.Errorf("%s: XInclude is not supported: copy in the properties of %q", path, file.Includes[0].Href)
	}
	if name := nextElement(decoder); name != "" {
		line, _ := decoder.InputPos()
		return fmt.Errorf("%s, line %d: <%s> is after </configuration>", path, line, name)
	}
	p.take(file.Properties)
	return nil
}

// nextElement returns the name of the next element that starts, or nothing if none does.
func nextElement(decoder *xml.Decoder) string {
	for {
		token, err := decoder.Token()
		if err != nil {
			return ""
		}
		if element, ok := token.(xml.StartElement); ok {
			return element.Name.Local
		}
	}
}

// take keeps the collector's properties. A variable in one may name any property of the file.
func (p *Properties) take(properties []property) {
	all := map[string]string{}
	for _, property := range properties {
		name := strings.TrimSpace(cmp.Or(property.Name, property.ShortName))
		all[name] = strings.TrimSpace(cmp.Or(property.Value, property.ShortValue))
		if key, ok := strings.CutPrefix(name, keyPrefix); ok {
			p.lines[key] = property.line
		}
	}
	for key := range p.lines {
		p.values[key], p.unresolved[key] = expand(all[keyPrefix+key], all)
	}
	p.isForeign = len(all) > 0 && len(p.lines) == 0
}

type property struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
	// Hadoop 3 also takes <property name="..." value="..."/>.
	ShortName  string `xml:"name,attr"`
	ShortValue string `xml:"value,attr"`

	line int
}

// UnmarshalXML also notes the line.
func (p *property) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	type withoutMethods property
	p.line, _ = decoder.InputPos()
	return decoder.DecodeElement((*withoutMethods)(p), &start)
}
