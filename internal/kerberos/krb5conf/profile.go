package krb5conf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ams-consumer/internal/textfile"
)

// relation is one "name = value" line.
type relation struct {
	// path is the section, then each enclosing block, then the name. The first and the last are in lower case, as in Java.
	path  []string
	value string
	// place is the file and the line, as in "/etc/krb5.conf:3".
	place string
}

func (r relation) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", r.place, r.path[len(r.path)-1], fmt.Errorf(format, args...))
}

// profile is a file in MIT's profile format, with all that it includes.
type profile struct {
	// relations are in the order of reading, so that a repeated section or block adds to the earlier ones.
	relations []relation
	// paths are the files and directories that were read or looked for.
	paths []string
	// skipped is why the first include that could not be read was left out, or nil.
	skipped error
	// reading holds the files that are being read, outermost first.
	reading []os.FileInfo
}

func (p *profile) all(path ...string) (found []relation) {
	for _, r := range p.relations {
		if slices.Equal(r.path, path) {
			found = append(found, r)
		}
	}
	return found
}

// read adds a file or a directory. An error of the file system is a *fs.PathError, and one of syntax is not.
func (p *profile) read(path string) error {
	p.paths = append(p.paths, path)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(p.reading, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return fmt.Errorf("%s includes itself", path)
	}
	p.reading = append(p.reading, info)
	defer func() { p.reading = p.reading[:len(p.reading)-1] }()
	if info.IsDir() {
		return p.readDirectory(path)
	}
	return p.readFile(path)
}

// includedName is MIT's rule, which keeps out the leftovers of editors and package managers.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

func (p *profile) readDirectory(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := p.include(filepath.Join(path, entry.Name()), path); err != nil {
			return err
		}
	}
	return nil
}

// include goes on without a file that cannot be read. A container is often given a host's krb5.conf, and not the
// directories that it names.
func (p *profile) include(path, place string) error {
	err := p.read(path)
	if _, isUnreadable := errors.AsType[*os.PathError](err); !isUnreadable {
		return err
	}
	if p.skipped == nil {
		p.skipped = fmt.Errorf("%s: %w", place, err)
	}
	return nil
}

func (p *profile) readFile(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	file := parser{profile: p, directory: filepath.Dir(path)}
	for i, line := range strings.Split(text, "\n") {
		file.place = fmt.Sprintf("%s:%d", path, i+1)
		if err := file.parseLine(strings.TrimSpace(line)); err != nil {
			return err
		}
	}
	return nil
}

// parser reads the lines of one file. Its errors quote no line, because a wrong flag can make it read a secret.
type parser struct {
	profile   *profile
	directory string
	place     string
	// scope is the section and the open blocks. It is empty before the first section.
	scope []string
	// valueless is the name on the last line if that line ended at its "=". A brace may follow on this line.
	valueless string
}

var directive = regexp.MustCompile(`^(include|includedir|module)\s+([^=\s].*)$`)

func (p *parser) parseLine(line string) error {
	if match := directive.FindStringSubmatch(line); match != nil {
		return p.parseDirective(match[1], match[2])
	}
	if isBlank(line) {
		return nil
	}
	valueless := p.valueless
	p.valueless = ""
	switch {
	case line[0] == '[':
		return p.parseSection(line)
	case len(p.scope) == 0: // MIT takes all that comes before the first section for a comment.
		return nil
	case line[0] == '{' && valueless != "":
		return p.openBlock(valueless, line[1:])
	case line[0] == '}':
		return p.closeBlock()
	default:
		return p.parseRelation(line)
	}
}

func isBlank(text string) bool { return text == "" || text[0] == '#' || text[0] == ';' }

func (p *parser) fail(problem string) error { return fmt.Errorf("%s: %s", p.place, problem) }

func (p *parser) parseDirective(name, path string) error {
	if name == "module" {
		return p.fail("a configuration module is not supported: give a file that holds the settings themselves")
	}
	if _, err := os.Stat(path); err != nil && !filepath.IsAbs(path) {
		path = filepath.Join(p.directory, path) // MIT starts only from the working directory.
	}
	return p.profile.include(path, p.place)
}

func (p *parser) parseSection(line string) error {
	if len(p.scope) > 1 {
		return p.fail("a section starts inside a block: a } is missing above")
	}
	name, _, isClosed := strings.Cut(line[1:], "]")
	if !isClosed {
		return p.fail("the section's name lacks its ]")
	}
	p.scope = []string{strings.ToLower(strings.TrimSpace(name))}
	return nil
}

// openBlock takes the rest of the line too. Java allows a relation there, and the closing brace after it.
func (p *parser) openBlock(name, rest string) error {
	p.scope = append(p.scope, name)
	rest, isClosed := strings.CutSuffix(withoutComment(rest), "}")
	rest = strings.TrimSpace(rest)
	if rest != "" {
		if err := p.parseRelation(rest); err != nil {
			return err
		}
	}
	if isClosed {
		return p.closeBlock()
	}
	return nil
}

func (p *parser) closeBlock() error {
	if len(p.scope) < 2 {
		return p.fail("this } closes no block")
	}
	p.scope = p.scope[:len(p.scope)-1]
	return nil
}

// blockStart leaves out a value that merely starts with a brace, which MIT takes for text.
var blockStart = regexp.MustCompile(`^\{(\s*\}?|.*=.*)$`)

// parseRelation drops the final mark, "*". The mark hides only the later files of a search path, and there is none.
func (p *parser) parseRelation(line string) error {
	name, value, hasValue := strings.Cut(line, "=")
	name, _, _ = strings.Cut(name, "*")
	name = strings.TrimSpace(name)
	if !hasValue || name == "" {
		return p.fail("want name = value")
	}
	value = strings.TrimSpace(value)
	switch {
	case isBlank(value):
		p.valueless = name
		return nil
	case blockStart.MatchString(withoutComment(value)):
		return p.openBlock(name, value[1:])
	case value[0] == '"':
		value = unquote(value[1:])
	default:
		value = strings.TrimSpace(strings.TrimSuffix(withoutComment(value), "*"))
	}
	path := append(slices.Clone(p.scope), strings.ToLower(name))
	p.profile.relations = append(p.profile.relations, relation{path: path, value: value, place: p.place})
	return nil
}

// withoutComment is safe because no setting that is used can hold either character.
func withoutComment(text string) string {
	if at := strings.IndexAny(text, "#;"); at >= 0 {
		text = text[:at]
	}
	return strings.TrimSpace(text)
}

var escapes = map[rune]rune{'n': '\n', 't': '\t', 'b': '\b'}

// unquote reads up to the closing quote, or to the end of the line.
func unquote(text string) string {
	var value strings.Builder
	isEscaped := false
	for _, char := range text {
		switch {
		case isEscaped:
			if control, ok := escapes[char]; ok {
				char = control
			}
			value.WriteRune(char)
			isEscaped = false
		case char == '\\':
			isEscaped = true
		case char == '"':
			return value.String()
		default:
			value.WriteRune(char)
		}
	}
	return value.String()
}
