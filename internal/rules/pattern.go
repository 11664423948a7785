package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"ams-consumer/internal/textfile"
)

// transientSyntax turns a transient pattern into a regular expression. Escapes come first, so that an escaped
// character is not read as a wildcard.
var transientSyntax = strings.NewReplacer(
	`\\`, `\\`,
	`\*`, `\*`,
	`\%`, `%`,
	`__%`, `..+`,
	`%`, `.*`,
	`*`, `\*`,
)

// compileTransient compiles a transient pattern: a regular expression for the whole name, in which % is any text,
// __% is two or more characters and * is a star.
func compileTransient(pattern string) (*regexp.Regexp, error) {
	expression := transientSyntax.Replace(pattern)
	// The expression must compile alone, because a stray ) in it would close the group that is put around it below.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?s:` + expression + `)$`)
}

// Patterns are regular expressions for metric names.
type Patterns []*regexp.Regexp

// Match reports whether any of the patterns matches.
func (p Patterns) Match(name string) bool { return p.index(name) >= 0 }

func (p Patterns) index(name string) int {
	return slices.IndexFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// nameList is a whitelist or blacklist of metric names.
type nameList struct {
	path string
	// exact gives the line of each name, and patternEntries the entry of each pattern.
	exact          map[string]int
	patterns       Patterns
	patternEntries []listEntry
}

type listEntry struct {
	text string
	line int
}

func (l nameList) isEmpty() bool { return len(l.exact) == 0 && len(l.patterns) == 0 }

func (l nameList) has(name string) bool {
	_, isListed := l.find(name)
	return isListed
}

func (l nameList) find(name string) (listEntry, bool) {
	if line, isListed := l.exact[name]; isListed {
		return listEntry{text: name, line: line}, true
	}
	if at := l.patterns.index(name); at >= 0 {
		return l.patternEntries[at], true
	}
	return listEntry{}, false
}

// readNameList reads one entry a line. With allowPatterns, an entry that starts with ._p_ is a regular
// expression.
func readNameList(path string, allowPatterns bool) (nameList, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nameList{}, err
	}
	list := nameList{path: path, exact: map[string]int{}}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		entry := strings.TrimSpace(line)
		expression, isPattern := strings.CutPrefix(entry, "._p_")
		switch {
		case !utf8.ValidString(entry) || strings.ContainsRune(entry, 0):
			return nameList{}, fmt.Errorf("%s, line %d: not UTF-8 text", path, i+1)
		case isPattern && allowPatterns:
			pattern, err := regexp.Compile(expression)
			if err != nil {
				return nameList{}, fmt.Errorf("%s, line %d: pattern %q: %w", path, i+1, entry, err)
			}
			list.patterns = append(list.patterns, pattern)
			list.patternEntries = append(list.patternEntries, listEntry{text: entry, line: i + 1})
		case entry != "":
			list.exact[entry] = i + 1
		}
	}
	return list, nil
}
