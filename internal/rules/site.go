package rules

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An absent key gets Ambari's default, except for compression: SNAPPY fails where HBase lacks the native library.
const (
	defaultTransientPatterns = `topology\.%,` +
		`dfs.NNTopUserOpCounts.windowMs=60000.op=__%.user=%,` +
		`dfs.NNTopUserOpCounts.windowMs=300000.op=__%.user=%,` +
		`dfs.NNTopUserOpCounts.windowMs=1500000.op=__%.user=%`
	defaultWhitelist = "/etc/ambari-metrics-collector/conf/metrics_whitelist"
)

const (
	appBlacklistKey    = "apps.blacklist"
	metadataFiltersKey = "service.metadata.filters"
	transientKey       = "transient.metric.patterns"
)

// Site is what the consumer takes from ams-site.xml.
type Site struct {
	Rules                   *Rules
	RecordTTL, TransientTTL time.Duration
	Encoding, Compression   string
	// Paths are the files that were read, and the one that would be if it existed.
	Paths []string

	properties Properties
}

// Properties returns a reader of the other keys.
func (s Site) Properties() *Properties { return &s.properties }

// Load reads ams-site.xml and the list files that it names. An empty path gives the defaults.
func Load(path string) (Site, error) {
	p := &Properties{path: path, values: map[string]string{}, lines: map[string]int{}}
	rules := &Rules{}
	var hbaseWhitelist string
	if path != "" {
		if err := p.read(); err != nil {
			return Site{}, err
		}
		var err error
		hbaseWhitelist = filepath.Join(filepath.Dir(path), "amshbase_metrics_whitelist")
		rules.hbaseWhitelist, err = readNameList(hbaseWhitelist, false)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Site{}, err
		}
	}
	rules.appBlacklist = p.List(appBlacklistKey, "")
	rules.appWhitelist = p.List("apps.whitelist", "")
	rules.metadataFilters = p.List(metadataFiltersKey, "ContainerResource")
	rules.blacklist = p.nameList("blacklist.file", "")
	if p.Flag("whitelisting.enabled", false) {
		rules.whitelist = p.nameList("whitelist.file", defaultWhitelist)
	}
	if p.Flag("support.multiple.clusters", false) {
		rules.DefaultInstance = p.raw("default.instanceid", "DEFAULT")
	}
	rules.transient = p.Patterns(transientKey, defaultTransientPatterns)
	site := Site{
		Rules:        rules,
		RecordTTL:    p.Seconds("host.aggregator.ttl", 24*time.Hour),
		TransientTTL: p.Seconds("transient.table.ttl", 7*24*time.Hour),
		Encoding:     strings.ToUpper(p.Text("hbase.data.block.encoding", "FAST_DIFF")),
		Compression:  strings.ToUpper(p.Text("hbase.compression.scheme", "NONE")),
	}
	if p.err != nil {
		return Site{}, p.err
	}
	paths := []string{path, hbaseWhitelist, rules.blacklist.path, rules.whitelist.path}
	site.Paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	site.properties = *p
	return site, nil
}

func (p *Properties) nameList(key, absent string) nameList {
	path := p.raw(key, absent)
	if path == "" {
		return nameList{}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(p.path), path)
	}
	list, err := readNameList(path, true)
	if err != nil {
		p.fail(key, err)
	}
	return list
}
