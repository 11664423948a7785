package kerberos

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"ams-consumer/internal/kerberos/krb5conf"
)

// keySet is the keys that one password gave, one of each type.
type keySet map[krb5conf.Enctype]types.EncryptionKey

func (k keySet) enctypes() []krb5conf.Enctype { return slices.Sorted(maps.Keys(k)) }

// keytabKeys is each principal's key sets, highest version first. A version number decides nothing else, because tools
// that make a keytab from a password have to guess it.
type keytabKeys map[string][]keySet

// keytabPath drops the type that MIT's tools allow before a keytab's path.
func keytabPath(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "WRFILE:"), "FILE:")
}

// readKeytab hides the text of a parse error, because gokrb5 quotes the secret keys in it.
func readKeytab(path string) (keytabKeys, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := keytab.New()
	if file.Unmarshal(data) != nil {
		return nil, fmt.Errorf("%s is not a keytab", path)
	}
	// Of two keys with one version and type, the one that was added later is the newer.
	order := make([]int, len(file.Entries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(file.Entries[b].KVNO, file.Entries[a].KVNO), cmp.Compare(b, a))
	})
	keys := keytabKeys{}
	lastVersion := map[string]uint32{}
	for _, i := range order {
		entry := file.Entries[i]
		principal := entry.Principal.String()
		enctype := krb5conf.Enctype(entry.Key.KeyType)
		sets := keys[principal]
		if len(sets) == 0 || lastVersion[principal] != entry.KVNO || sets[len(sets)-1].has(enctype) {
			sets = append(sets, keySet{})
		}
		sets[len(sets)-1][enctype] = entry.Key
		keys[principal] = sets
		lastVersion[principal] = entry.KVNO
	}
	return keys, nil
}

func (k keySet) has(enctype krb5conf.Enctype) bool {
	_, ok := k[enctype]
	return ok
}

func (k keytabKeys) principals() []string { return slices.Sorted(maps.Keys(k)) }

// expandHost replaces Hadoop's _HOST in service/_HOST. If the host knows only its short name, the keytab supplies the
// domain.
func (k keytabKeys) expandHost(name, realm, host string) string {
	service, hasPattern := strings.CutSuffix(name, "/_HOST")
	if !hasPattern {
		return name
	}
	name = service + "/" + strings.ToLower(host)
	if len(k[name+"@"+realm]) > 0 {
		return name
	}
	for _, principal := range k.principals() {
		longer, isInRealm := strings.CutSuffix(principal, "@"+realm)
		if isInRealm && strings.HasPrefix(longer, name+".") {
			return longer
		}
	}
	return name
}
