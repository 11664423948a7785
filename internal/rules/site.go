package rules

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"ams-consumer/internal/textfile"
)

const keyPrefix = "timeline.metrics."

// defaults are Ambari's, except for compression: SNAPPY fails where HBase lacks the native library.
var defaults = map[string]string{
	"transient.metric.patterns": `topology\.%,` +
		`dfs.NNTopUserOpCounts.windowMs=60000.op=__%.user=%,` +
		`dfs.NNTopUserOpCounts.windowMs=300000.op=__%.user=%,` +
		`dfs.NNTopUserOpCounts.windowMs=1500000.op=__%.user=%`,
	"service.metadata.filters":  "ContainerResource",
	"whitelisting.enabled":      "false",
	"whitelist.file":            "/etc/ambari-metrics-collector/conf/metrics_whitelist",
	"support.multiple.clusters": "false",
	"default.instanceid":        "DEFAULT",
	"host.aggregator.ttl":       "86400",
	"transient.table.ttl":       "604800",
	"hbase.data.block.encoding": "FAST_DIFF",
	"hbase.compression.scheme":  "NONE",
}

// Site is what the consumer takes from ams-site.xml.
type Site struct {
	Rules                   *Rules
	RecordTTL, TransientTTL time.Duration
	Encoding, Compression   string
}

// Load reads ams-site.xml and the list files that it names. An empty path gives the defaults.
func Load(path string) (Site, error) {
	p := properties{values: maps.Clone(defaults), folder: filepath.Dir(path)}
	rules := &Rules{}
	if path != "" {
		if err := p.read(path); err != nil {
			return Site{}, err
		}
		var err error
		rules.hbaseWhitelist, err = readNameList(filepath.Join(p.folder, "amshbase_metrics_whitelist"), false)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Site{}, err
		}
	}
	rules.appBlacklist = p.list("apps.blacklist")
	rules.appWhitelist = p.list("apps.whitelist")
	rules.metadataFilters = p.list("service.metadata.filters")
	rules.blacklist = p.nameList("blacklist.file")
	if p.flag("whitelisting.enabled") {
		rules.whitelist = p.nameList("whitelist.file")
	}
	if p.flag("support.multiple.clusters") {
		rules.DefaultInstance = p.values["default.instanceid"]
	}
	for _, text := range p.list("transient.metric.patterns") {
		pattern, err := compileTransient(text)
		if err != nil {
			p.fail("transient.metric.patterns", fmt.Errorf("pattern %q: %w", text, err))
		}
		rules.transient = append(rules.transient, pattern)
	}
	site := Site{
		Rules:        rules,
		RecordTTL:    p.seconds("host.aggregator.ttl"),
		TransientTTL: p.seconds("transient.table.ttl"),
		Encoding:     strings.ToUpper(p.scalar("hbase.data.block.encoding")),
		Compression:  strings.ToUpper(p.scalar("hbase.compression.scheme")),
	}
	if p.err != nil {
		return Site{}, fmt.Errorf("%s: %w", path, p.err)
	}
	return site, nil
}

// properties holds the values by key, without the prefix, and the first error in reading one.
type properties struct {
	values map[string]string
	folder string
	err    error
}

func (p *properties) read(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	var file struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
			// Hadoop 3 also takes <property name="..." value="..."/>.
			ShortName  string `xml:"name,attr"`
			ShortValue string `xml:"value,attr"`
		} `xml:"property"`
		Includes []struct {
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
	for {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		if element, ok := token.(xml.StartElement); ok {
			line, _ := decoder.InputPos()
			return fmt.Errorf("%s, line %d: <%s> is after </configuration>", path, line, element.Name.Local)
		}
	}
	for _, property := range file.Properties {
		name := strings.TrimSpace(cmp.Or(property.Name, property.ShortName))
		if key, ok := strings.CutPrefix(name, keyPrefix); ok {
			p.values[key] = strings.TrimSpace(cmp.Or(property.Value, property.ShortValue))
		}
	}
	return nil
}

func (p *properties) fail(key string, err error) {
	if p.err == nil {
		p.err = fmt.Errorf("%s%s: %w", keyPrefix, key, err)
	}
}

// scalar returns a property's value, or its default if the value is empty.
func (p *properties) scalar(key string) string {
	if p.values[key] == "" {
		return defaults[key]
	}
	return p.values[key]
}

func (p *properties) list(key string) (items []string) {
	for item := range strings.SplitSeq(p.values[key], ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (p *properties) flag(key string) bool {
	text := strings.ToLower(p.scalar(key))
	if text != "true" && text != "false" {
		p.fail(key, fmt.Errorf("%q is not true or false", p.values[key]))
	}
	return text == "true"
}

func (p *properties) seconds(key string) time.Duration {
	seconds, err := strconv.ParseInt(p.scalar(key), 10, 32)
	if err != nil || seconds <= 0 {
		p.fail(key, fmt.Errorf("%q is not a positive number of seconds", p.values[key]))
	}
	return time.Duration(seconds) * time.Second
}

func (p *properties) nameList(key string) nameList {
	path := p.values[key]
	if path == "" {
		return nameList{}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.folder, path)
	}
	list, err := readNameList(path, true)
	if err != nil {
		p.fail(key, err)
	}
	return list
}
