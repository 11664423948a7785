package krb5conf

import (
	"fmt"
	"slices"
	"strings"
)

// Enctype is the number of a key type.
type Enctype int32

// The key types for which gokrb5 has a cipher.
const (
	DES3       Enctype = 16
	AES128     Enctype = 17
	AES256     Enctype = 18
	AES128SHA2 Enctype = 19
	AES256SHA2 Enctype = 20
	RC4        Enctype = 23
)

// supported is in the order of MIT's default list.
var supported = []Enctype{AES256, AES128, AES256SHA2, AES128SHA2, DES3, RC4}

// enctypeNames has each type's usual name first, and then its aliases.
var enctypeNames = map[Enctype][]string{
	AES256:     {"aes256-cts-hmac-sha1-96", "aes256-cts", "aes256-sha1"},
	AES128:     {"aes128-cts-hmac-sha1-96", "aes128-cts", "aes128-sha1"},
	AES256SHA2: {"aes256-cts-hmac-sha384-192", "aes256-sha2"},
	AES128SHA2: {"aes128-cts-hmac-sha256-128", "aes128-sha2"},
	DES3:       {"des3-cbc-sha1", "des3-hmac-sha1", "des3-cbc-sha1-kd", "des3-cbc-hmac-sha1-kd"},
	RC4:        {"rc4-hmac", "arcfour-hmac", "arcfour-hmac-md5"},
	// These are known only so that an error can name them.
	1:  {"des-cbc-crc"},
	3:  {"des-cbc-md5"},
	25: {"camellia128-cts-cmac"},
	26: {"camellia256-cts-cmac"},
}

var families = map[string][]Enctype{
	"default":  supported,
	"aes":      {AES256, AES128, AES256SHA2, AES128SHA2},
	"aes-sha1": {AES256, AES128},
	"aes-sha2": {AES256SHA2, AES128SHA2},
	"des3":     {DES3},
	"rc4":      {RC4},
}

func (e Enctype) String() string {
	if names, ok := enctypeNames[e]; ok {
		return names[0]
	}
	return fmt.Sprintf("type %d", int32(e))
}

// parseEnctypes passes over a name that is unknown or unsupported, such as the families camellia and des.
func parseEnctypes(list string) (enctypes []Enctype) {
	for _, word := range splitList(strings.ToLower(list)) {
		for _, enctype := range enctypesNamed(strings.TrimLeft(word, "+-")) {
			switch {
			case word[0] == '-':
				enctypes = slices.DeleteFunc(enctypes, func(other Enctype) bool { return other == enctype })
			case !slices.Contains(enctypes, enctype):
				enctypes = append(enctypes, enctype)
			}
		}
	}
	return enctypes
}

// enctypesNamed takes a number too, as Java does.
func enctypesNamed(name string) []Enctype {
	for _, enctype := range supported {
		if slices.Contains(enctypeNames[enctype], name) || name == fmt.Sprint(int32(enctype)) {
			return []Enctype{enctype}
		}
	}
	return families[name]
}
