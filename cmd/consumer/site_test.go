package main

import (
	"os"
	"testing"
)

const hbaseSiteXML = `<configuration><property><name>hbase.rootdir</name><value>/x</value></property></configuration>`

func TestTableCompressionOverrulesTheSite(t *testing.T) {
	for _, scheme := range []string{"SNAPPY", "{{scheme}}"} {
		site := siteFile(t, "hbase.compression.scheme", scheme)
		got := invoke(t, "", "setup", "--print", "--ams-site", site, "--table-compression", "gz")
		wantSubstring(t, "the DDL", got.out, "COMPRESSION='GZ'")
	}
}

func TestAnotherHadoopFileIsWarnedOf(t *testing.T) {
	got := invoke(t, "", "setup", "--print", "--ams-site", tempFile(t, "hbase-site.xml", hbaseSiteXML))
	wantValue(t, "exit status", got.status, 0)
	wantSubstring(t, "standard error", got.err, "hbase-site.xml is not an ams-site.xml")
}

func TestAReloadRefusesAnotherHadoopFile(t *testing.T) {
	path := siteFile(t, "apps.blacklist", "noisy")
	parsed, err := parseOnly("run", "--ams-site", path)
	if err != nil {
		t.Fatal(err)
	}
	config, err := parsed.consumerConfig()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(hbaseSiteXML), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = config.LoadSite()
	if err == nil {
		t.Fatal("the reload took the file")
	}
	wantSubstring(t, "the error", err.Error(), "is not an ams-site.xml")
}
