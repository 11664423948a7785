package kerberos

import "testing"

func TestHostPatternBecomesThisHost(t *testing.T) {
	keys := keytabKeys{"ams/node1.example.com@A": {{}}, "ams/node10.example.com@A": {{}}}
	for host, want := range map[string]string{
		"Node1.Example.com": "ams/node1.example.com",
		"node10":            "ams/node10.example.com",
		"node":              "ams/node",
	} {
		if got := keys.expandHost("ams/_HOST", "A", host); got != want {
			t.Errorf("on %s: got %s, want %s", host, got, want)
		}
	}
}
