package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// siteXML takes settings as key=value.
func siteXML(settings ...string) string {
	text := "<configuration>\n"
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		text += fmt.Sprintf("<property><name>%s%s</name><value>%s</value></property>\n", keyPrefix, key, value)
	}
	return text + "</configuration>\n"
}

func loadFolder(t *testing.T, site string, lists map[string]string) (Site, error) {
	t.Helper()
	folder := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range lists {
		write(name, text)
	}
	write("ams-site.xml", site)
	return Load(filepath.Join(folder, "ams-site.xml"))
}

func TestTheFirstFilterThatAppliesDecides(t *testing.T) {
	lists := map[string]string{
		"black":                      "banned\n",
		"white":                      "\ufeff listed \r\n\r\nbanned\rstar.*\n._p_mid+le",
		"amshbase_metrics_whitelist": "region\nbanned\n._p_x",
	}
	type verdict struct {
		name, app string
		accepted  bool
	}
	for enabled, verdicts := range map[string][]verdict{
		"TRUE": {
			{"listed", "evil", false},
			{"banned", "trusted", false},
			{"banned", "ams-hbase", false},
			{"region", "ams-hbase", true},
			{"listed", "ams-hbase", false},
			{"x", "ams-hbase", false},
			{"other", "trusted", true},
			{"other", "Trusted", false},
			{"listed", "app", true},
			{"listed.more", "app", false},
			{"star.*", "app", true},
			{"star.x", "app", false},
			{"a.middle.b", "app", true},
		},
		"false": {
			{"other", "app", true},
			{"banned", "app", false},
			{"other", "ams-hbase", false},
		},
	} {
		site, err := loadFolder(t, siteXML("whitelisting.enabled="+enabled, "whitelist.file=white", "blacklist.file=black",
			"apps.blacklist=evil", "apps.whitelist=evil, trusted ,ams-hbase"), lists)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range verdicts {
			if got := site.Rules.Judge(want.name, want.app).Accepted; got != want.accepted {
				t.Errorf("whitelisting %s, %s of %s: accepted is %t", enabled, want.name, want.app, got)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	site, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	want := Site{
		Rules:        site.Rules,
		RecordTTL:    24 * time.Hour,
		TransientTTL: 168 * time.Hour,
		Encoding:     "FAST_DIFF",
		Compression:  "NONE",
	}
	if !cmp.Equal(site, want, cmpopts.IgnoreFields(Site{}, "Rules", "Paths", "properties", "overrides")) {
		t.Fatalf("got %+v, want %+v", site, want)
	}
	for name, want := range map[string]Verdict{
		"cpu_user": {Accepted: true}, "topology.a": {Accepted: true, Transient: true}, "my.topology.a": {Accepted: true},
		"dfs.NNTopUserOpCounts.windowMs=60000.op=open.user=hive.count": {Accepted: true, Transient: true},
		"dfs.NNTopUserOpCounts.windowMs=60000.op=*.user=hive.count":    {Accepted: true},
		"container.ContainerResource_1":                                {Accepted: true, Stub: true},
	} {
		if got := site.Rules.Judge(name, "app"); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestSiteValuesReplaceTheDefaults(t *testing.T) {
	text := siteXML("support.multiple.clusters=true", "default.instanceid=\n east\n", "host.aggregator.ttl=60",
		"transient.table.ttl=", "transient.metric.patterns=", "whitelisting.enabled=true", "whitelist.file=empty")
	text = strings.Replace(text, "\n", `<property name="timeline.metrics.hbase.compression.scheme" value="gz"/>`, 1)
	site, err := loadFolder(t, text+"<!-- The end. -->", map[string]string{"empty": "\n"})
	if err != nil {
		t.Fatal(err)
	}
	want := Site{
		Rules:        site.Rules,
		RecordTTL:    time.Minute,
		TransientTTL: 168 * time.Hour,
		Encoding:     "FAST_DIFF",
		Compression:  "GZ",
	}
	if !cmp.Equal(site, want, cmpopts.IgnoreFields(Site{}, "Rules", "Paths", "properties", "overrides")) {
		t.Fatalf("got %+v, want %+v", site, want)
	}
	if got := site.Rules.Judge("topology.a", "app"); got != (Verdict{Accepted: true}) {
		t.Errorf("topology.a: got %+v, want only Accepted", got)
	}
	if site.Rules.DefaultInstance != "east" {
		t.Errorf("the default instance is %q, want east", site.Rules.DefaultInstance)
	}
}

func TestAWrongSiteNamesTheCause(t *testing.T) {
	lists := map[string]string{"pattern": "ok\n._p_a(?=b)", "latin1": "ok\n\ncaf\xe9"}
	withInclude := `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="a.xml"/></configuration>`
	withAbsentWhitelist := siteXML("whitelisting.enabled=true", "whitelist.file=absent")
	for text, want := range map[string]string{
		"":                                          "no <configuration>",
		"<settings/>":                               "<configuration>",
		"<configuration>\n<property>":               "line 2",
		siteXML() + "<property/>":                   "line 3: <property> is after </configuration>",
		siteXML("whitelisting.enabled=yes"):         `whitelisting.enabled: "yes"`,
		siteXML("host.aggregator.ttl=1d"):           `host.aggregator.ttl: "1d"`,
		siteXML("transient.table.ttl=0"):            `transient.table.ttl: "0"`,
		siteXML("transient.metric.patterns=a,b)(c"): `pattern "b)(c"`,
		siteXML("blacklist.file=absent"):            "absent",
		siteXML("blacklist.file=pattern"):           "pattern, line 2",
		siteXML("blacklist.file=latin1"):            "latin1, line 3: not UTF-8",
		withAbsentWhitelist:                         "whitelist.file",
		withInclude:                                 "a.xml",
	} {
		_, err := loadFolder(t, text, lists)
		if err == nil {
			t.Errorf("%s: got no error, want %q", text, want)
			continue
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error %q lacks %q", text, err, want)
		}
		if !strings.Contains(err.Error(), "ams-site.xml") {
			t.Errorf("%s: the error %q does not name the file", text, err)
		}
	}
}

func TestCacheStaysRightAndBounded(t *testing.T) {
	rules := &Rules{appBlacklist: []string{"evil"}}
	cache := rules.NewCache()
	padding := strings.Repeat("x", 4000)
	for i := range 5000 {
		name := fmt.Sprint(i, padding)
		if !cache.Judge(name, "app").Accepted {
			t.Fatalf("name %d is not accepted the first time", i)
		}
		if cache.Judge(name, "evil").Accepted {
			t.Fatalf("name %d is accepted from a blacklisted app", i)
		}
		if !cache.Judge(name, "app").Accepted {
			t.Fatalf("name %d is not accepted the second time", i)
		}
	}
	if bytes := len(cache.verdicts) * len(padding); bytes > 16<<20 {
		t.Errorf("the cache holds %d bytes", bytes)
	}
}
