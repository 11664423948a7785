package rules

import (
	"strings"
	"testing"
)

func TestVariablesAreExpanded(t *testing.T) {
	t.Setenv("RULES_TEST_APP", "noisy")
	t.Setenv("RULES_TEST_EMPTY", "")
	const others = `<property><name>which</name><value>app</value></property>
		<property><name>site.app</name><value>no${rest}</value></property>
		<property><name>rest</name><value>isy</value></property></configuration>`
	for _, value := range []string{
		"${site.app}", "a,${site.${which}},b", "${timeline.metrics.other}", "${env.RULES_TEST_APP}",
		"${env.RULES_TEST_UNSET-noisy}", "${env.RULES_TEST_EMPTY:-noisy}", "noisy${env.RULES_TEST_EMPTY-x}",
	} {
		text := siteXML("apps.blacklist="+value, "other=noisy", "unused=${absent}", "whitelist.file={{unused}}")
		site, err := loadFolder(t, strings.Replace(text, "</configuration>", others, 1), nil)
		if err != nil {
			t.Errorf("%s: %v", value, err)
			continue
		}
		if site.Rules.Accepts("metric", "noisy") {
			t.Errorf("%s: the app is not refused", value)
		}
	}
}

func TestAnUnresolvedVariableIsNamedWithItsKey(t *testing.T) {
	for setting, want := range map[string]string{
		"apps.blacklist=a,${absent}":                        "timeline.metrics.apps.blacklist: ${absent} is not a property",
		"blacklist.file=${env.RULES_TEST_UNSET}/list":       "blacklist.file: ${env.RULES_TEST_UNSET} is not set",
		"host.aggregator.ttl={{ ttl }}":                     "host.aggregator.ttl: {{ ttl }} is a template",
		"apps.whitelist=${timeline.metrics.apps.whitelist}": "refers to itself",
	} {
		_, err := loadFolder(t, siteXML(setting), nil)
		if err == nil {
			t.Errorf("%s: no error", setting)
			continue
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, want %q", setting, err, want)
		}
	}
}
