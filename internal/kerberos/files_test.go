package kerberos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "krb5.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConfigMayHoldWhatTheLibraryRejects(t *testing.T) {
	settings, err := readConfig(configFile(t, `includedir /etc/krb5.conf.d/

[libdefaults]
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    default_ccache_name = KEYRING:persistent:%{uid}
    default_realm = AMS.TEST
include /etc/krb5.local

[realms]
 AMS.TEST = {
     kdc = localhost:88
 }
`))
	if err != nil {
		t.Fatal(err)
	}
	_, kdcs, err := settings.GetKDCs(settings.LibDefaults.DefaultRealm, true)
	if err != nil {
		t.Fatal(err)
	}
	if kdcs[1] != "localhost:88" {
		t.Errorf("the KDCs are %v, want localhost:88 first", kdcs)
	}
}

func TestMalformedConfigIsAnErrorThatNamesTheFile(t *testing.T) {
	for _, text := range []string{"[realms]\nA = { kdc = localhost }\n", "[libdefaults]\nforwardable = perhaps\n"} {
		path := configFile(t, text)
		_, err := readConfig(path)
		if err == nil {
			t.Errorf("%q gave no error", text)
			continue
		}
		if !strings.Contains(err.Error(), path) {
			t.Errorf("%q gave the error %q, which does not name the file", text, err)
		}
	}
}
