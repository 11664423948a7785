package kerberos

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"ams-consumer/internal/textfile"
)

// unusedLines are valid in krb5.conf, and gokrb5 can reject them: RHEL 9 sets dns_canonicalize_hostname to
// "fallback". No host name is canonicalized here, and no other file is read.
var unusedLines = regexp.MustCompile(`(?m)^[ \t]*(dns_canonicalize_hostname[ \t]*=|include(dir)?[ \t]).*$`)

func readConfig(path string) (settings *config.Config, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // gokrb5's parser panics on a realm that is written on one line.
			err = fmt.Errorf("%s does not parse: give each setting and each closing brace its own line", path)
		}
	}()
	settings, err = config.NewFromString(unusedLines.ReplaceAllString(text, ""))
	if _, isIgnorable := errors.AsType[config.UnsupportedDirective](err); err != nil && !isIgnorable {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

// readKeytab hides the text of a parse error, because gokrb5 quotes the secret keys in it.
func readKeytab(path string) (*keytab.Keytab, error) {
	keys, err := keytab.Load(path)
	if _, isFileError := errors.AsType[*fs.PathError](err); err != nil && !isFileError {
		return nil, fmt.Errorf("%s is not a keytab", path)
	}
	return keys, err
}

func principalsOf(keys *keytab.Keytab) (names []string) {
	for _, entry := range keys.Entries {
		names = append(names, strings.Join(entry.Principal.Components, "/")+"@"+entry.Principal.Realm)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
