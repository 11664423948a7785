package krb5conf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// writeFiles returns the path of krb5.conf. DIR in a file stands for the folder that holds them all.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "krb5.conf")
}

func mustRead(t *testing.T, files map[string]string) *Settings {
	t.Helper()
	settings, err := Read(writeFiles(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func mustParse(t *testing.T, text string) *Settings {
	t.Helper()
	return mustRead(t, map[string]string{"krb5.conf": text})
}

func wantKDCs(t *testing.T, settings *Settings, want ...string) {
	t.Helper()
	kdcs, err := settings.KDCs("A")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, kdc := range kdcs {
		got = append(got, strings.TrimSpace(kdc.Network+" "+kdc.Address))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the KDCs differ (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there is no error, want %q", want)
	}
	if !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %q, want %q", err, want)
	}
}

func TestEachSpellingOfARealm(t *testing.T) {
	for name, text := range map[string]string{
		"one line":          "[realms]\nA = { kdc = k }",
		"byte order mark":   "\ufeff[realms]\r\nA = {\r\nkdc = k\r\n}\r\n",
		"brace below":       "[realms]\nA =\n# why\n{\nkdc = k\n}",
		"no last brace":     "[realms]\nA = {\nkdc = k",
		"comments":          "a preamble\n[realms] # x\n; x\nA = { # x\nkdc = k ; x\n} # x",
		"final marks":       "[realms]*\nA* = {\nkdc* = k*\n}*",
		"quotes":            "[realms]\nA = {\nkdc = \"\\k\\t\" x\n}",
		"capitals":          "[Realms]\nA = {\nKDC = k\n}",
		"brace in a value":  "[realms]\nA = {\nx = {a} b\ny = {}\nkdc = k\n}",
		"empty value":       "[realms]\nA = {\nadmin_server =\nkdc = k\n}",
		"nested blocks":     "[realms]\nA = {\nb = {\nc = {\nkdc = x\n}\n}\nkdc = k\n}",
		"another section":   "[appdefaults]\nA = {\nkdc = x\n}\n[realms]\nA={\nkdc=k\n}",
		"directives' names": "[plugins]\np = {\nmodule = a:b\ninclude = x\n}\n[realms]\nA = {\nkdc = k\n}",
	} {
		t.Run(name, func(t *testing.T) { wantKDCs(t, mustParse(t, text), "k:88") })
	}
}

func TestKDCForms(t *testing.T) {
	settings := mustParse(t, `[realms]
A = {
  kdc = a:750 b
  kdc = https://proxy/KdcProxy
  kdc = [::1]:89
  kdc = [::2]
}
[realms]
A = {
  kdc = fe80::1
  kdc = tcp/c
  kdc = UDP/d:90
}
PROXIED = {
  kdc = https://proxy/KdcProxy
}
MISTYPED = {
  kdc = a:b
}`)
	wantKDCs(t, settings, "a:750", "b:88", "[::1]:89", "[::2]:88", "[fe80::1]:88", "tcp c:88", "udp d:90")
	_, err := settings.KDCs("PROXIED")
	wantError(t, err, "krb5.conf:15: kdc: a KDC proxy is not supported")
	_, err = settings.KDCs("MISTYPED")
	wantError(t, err, `krb5.conf:18: kdc: "a:b" is not host`)
}

func TestIncludesAreReadInPlaceAndInOrder(t *testing.T) {
	realm := func(kdc string) string { return "[realms]\nA = {\nkdc = " + kdc + "\n}\n" }
	settings := mustRead(t, map[string]string{
		"krb5.conf":     "includedir DIR/d/\n[realms]\nA = {\ninclude DIR/one\nkdc = main\n}\ninclude one",
		"one":           realm("one"),
		"d/b_2-x":       realm("b"),
		"d/a.site.conf": realm("a"),
		"d/c.rpmnew":    realm("leftover"),
		"d/c~":          realm("backup"),
		"d/.c.conf":     realm("hidden"),
		"d/sub/c":       realm("deeper"),
	})
	wantKDCs(t, settings, "a:88", "b:88", "one:88", "main:88", "one:88")
	directory := filepath.Dir(settings.Paths()[0]) + "/d/"
	if !slices.Contains(settings.Paths(), directory) {
		t.Errorf("the paths %v lack the directory, in which a file may appear", settings.Paths())
	}
}

func TestAMissingIncludeIsNamedWhenASettingIsLacking(t *testing.T) {
	settings := mustParse(t, "\nincludedir DIR/absent")
	wantError(t, settings.Lacks("names no KDC"), "krb5.conf:2: stat ")
	if settings.DNSLookupKDC {
		t.Error("DNS would be asked, and its error would hide the missing include")
	}
}

func TestErrorsGiveTheFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"[realms\n":                                  "krb5.conf:1: the section's name lacks its ]",
		"[realms]\n}":                                "krb5.conf:2: this } closes no block",
		"[realms]\nA = {\n[libdefaults]":             "krb5.conf:3: a section starts inside a block",
		"[realms]\n\nsecret":                         "krb5.conf:3: want name = value",
		"module /lib/x.so:y":                         "krb5.conf:1: a configuration module is not supported",
		"include DIR/loop":                           "krb5.conf includes itself",
		"[libdefaults]\nticket_lifetime = long":      `krb5.conf:2: ticket_lifetime: "long" is not a duration`,
		"[libdefaults]\npermitted_enctypes=camellia": `krb5.conf:2: permitted_enctypes: "camellia" leaves none`,
	} {
		_, err := Read(writeFiles(t, map[string]string{"krb5.conf": text, "loop": "include DIR/krb5.conf"}))
		wantError(t, err, want)
	}
}

func TestEnctypeLists(t *testing.T) {
	for list, want := range map[string][]Enctype{
		"aes des3-cbc-sha1 rc4 des-cbc-md5":   {AES256, AES128, AES256SHA2, AES128SHA2, DES3, RC4},
		"DEFAULT -aes-sha2,-des3":             {AES256, AES128, RC4},
		"ARCFOUR-HMAC-MD5, +aes-sha1 aes 123": {RC4, AES256, AES128, AES256SHA2, AES128SHA2},
		"camellia aes128-cts unknown - 18":    {AES128, AES256},
	} {
		settings := mustParse(t, "[libdefaults]\ndefault_tgs_enctypes = rc4\npermitted_enctypes = "+list)
		if !slices.Equal(settings.LoginEnctypes, want) {
			t.Errorf("%s: got %v, want %v", list, settings.LoginEnctypes, want)
		}
		if !slices.Equal(settings.ServiceEnctypes, []Enctype{RC4}) {
			t.Errorf("%s overruled default_tgs_enctypes: got %v", list, settings.ServiceEnctypes)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"600":        10 * time.Minute,
		"10hrs":      10 * time.Hour,
		"1d 2h3m 4s": 26*time.Hour + 3*time.Minute + 4*time.Second,
		"36:00":      36 * time.Hour,
		"0:01:30":    90 * time.Second,
		"2-01:00:00": 49 * time.Hour,
	} {
		if got := mustParse(t, "[libdefaults]\nticket_lifetime = "+text).TicketLifetime; got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestTheFirstValueWins(t *testing.T) {
	settings := mustParse(t, "[libdefaults]\ndns_lookup_kdc = Off\nudp_preference_limit = 1\n"+
		"[libdefaults]\ndns_lookup_kdc = yes\nudp_preference_limit = 2")
	if settings.DNSLookupKDC {
		t.Error("the second dns_lookup_kdc won")
	}
	if settings.UDPPreferenceLimit != 1 {
		t.Errorf("udp_preference_limit is %d, want 1", settings.UDPPreferenceLimit)
	}
}

func TestTheLongestDomainGivesTheRealm(t *testing.T) {
	settings := mustParse(t, "[domain_realm]\nexample.com = A\n.Lab.example.com = B\nx.lab.example.com = C")
	for host, want := range map[string]string{
		"example.com":       "A",
		"h.example.com":     "A",
		"lab.example.com":   "A",
		"h.lab.example.com": "B",
		"x.lab.example.com": "C",
		"badexample.com":    "",
	} {
		if got := settings.RealmOf(host); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}
