package main

import (
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// BeforeApply respells the values of enum flags, before Kong checks them.
//
//nolint:unparam // Kong requires a hook to return an error.
func (c *cli) BeforeApply(ctx *kong.Context) error {
	// A value from the environment is in its field already. Those of the command line and the file are on their way.
	for _, flag := range allFlags(ctx.Model.Node) {
		respellEnum(flag, flag.Target)
	}
	for _, step := range ctx.Path {
		if step.Flag != nil {
			respellEnum(step.Flag, ctx.Value(step))
		}
	}
	return nil
}

// enumSynonyms are the words that other programs have for our values.
var enumSynonyms = map[string]string{
	"warning":  "warn",
	"gzip":     "GZ",
	"trace":    "debug",
	"kerberos": "gssapi spnego",
	"gssapi":   "spnego",
}

func respellEnum(flag *kong.Flag, value reflect.Value) {
	if flag.Enum == "" {
		return
	}
	if value.Kind() == reflect.Slice {
		for i := range value.Len() {
			respellEnum(flag, value.Index(i))
		}
	}
	if value.Kind() != reflect.String {
		return
	}
	written := squash(value.String())
	for _, allowed := range flag.EnumSlice() {
		if squash(allowed) == written || slices.Contains(strings.Fields(enumSynonyms[written]), allowed) {
			value.SetString(allowed)
		}
	}
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// squash drops what differs between the ways to write one name: letter case and separators.
func squash(name string) string { return separators.Replace(strings.ToLower(name)) }

// keyAdvice says what stands for a name that Kafka's clients or Phoenix's driver have. Each key is squashed.
var keyAdvice = map[string]string{
	"bootstrapservers":        "write kafka-brokers",
	"bootstrapserver":         "write kafka-brokers",
	"brokerlist":              "write kafka-brokers",
	"metadatabrokerlist":      "write kafka-brokers",
	"groupid":                 "write kafka-group",
	"sessiontimeoutms":        "write kafka-session-timeout, with a unit",
	"autooffsetreset":         "write start-from",
	"securityprotocol":        "write kafka-tls for SSL, and kafka-sasl for SASL",
	"saslmechanism":           "write kafka-sasl",
	"saslmechanisms":          "write kafka-sasl",
	"saslusername":            "write kafka-username",
	"saslpassword":            "put the password in a file, and name it in kafka-password-file",
	"kafkapassword":           "put the password in a file, and name it in kafka-password-file",
	"phoenixpassword":         "put the password in a file, and name it in phoenix-password-file",
	"sasljaasconfig":          "write kafka-username and kafka-password-file, or kerberos-principal and kerberos-keytab",
	"saslkerberosservicename": "write kafka-kerberos-service",
	"ssltruststorelocation":   "write kafka-tls-ca, which takes PEM",
	"sslcalocation":           "write kafka-tls-ca",
	"sslkeystorelocation":     "write kafka-tls-cert and kafka-tls-key, which take PEM",
	"sslcertificatelocation":  "write kafka-tls-cert",
	"sslkeylocation":          "write kafka-tls-key",
	"jdbcurl":                 "write phoenix-url",
}

// adviseOnKey says how to write a key of the --config file that is not among the known ones.
func adviseOnKey(key string, known []string) string {
	const maxEdits = 2
	written := strings.TrimPrefix(squash(key), "amsconsumer")
	for _, name := range []string{written, strings.TrimPrefix(written, "kafka")} {
		if advice, ok := keyAdvice[name]; ok {
			return advice
		}
	}
	if strings.HasPrefix(written, "timelinemetrics") {
		return "it belongs in the file that ams-site names"
	}
	var nearest []string
	fewestEdits := min(maxEdits, len(written)/3)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(known))) {
		// A key such as "brokers" only lacks its first word.
		_, lastWords, _ := strings.Cut(name, "-")
		edits := editDistance(written, squash(name))
		if written == squash(lastWords) {
			edits = min(edits, 1)
		}
		if edits < fewestEdits {
			nearest = nil
			fewestEdits = edits
		}
		if edits == fewestEdits {
			nearest = append(nearest, name)
		}
	}
	if len(nearest) == 0 {
		return "keys are flag names, such as kafka-brokers"
	}
	return "write " + strings.Join(nearest, " or ")
}

// editDistance is Levenshtein's, over bytes.
func editDistance(a, b string) int {
	previous := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		current := []int{i + 1}
		for j := range len(b) {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			current = append(current, min(substitution, previous[j+1]+1, current[j]+1))
		}
		previous = current
	}
	return previous[len(b)]
}
