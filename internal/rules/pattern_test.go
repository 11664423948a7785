package rules

import (
	"regexp"
	"strings"
	"testing"
)

var transientExamples = []struct{ pattern, match, miss string }{
	{`topology\.%`, "topology.", "topologyX"},
	{`a.b`, "aXb", "a.b.c"},
	{`op=__%`, "op=ab", "op=a"},
	{`a_%`, "a_", "aX"},
	{`op=*`, "op=*", "op="},
	{`op=\*`, "op=*", `op=\`},
	{`a\\%`, `a\b`, "a%"},
	{`a|b`, "b", "ab"},
	{`n[0-9]+`, "n12", "xn12"},
}

func TestTransientPatterns(t *testing.T) {
	for _, example := range transientExamples {
		pattern, err := compileTransient(example.pattern)
		if err != nil || !pattern.MatchString(example.match) || pattern.MatchString(example.miss) {
			t.Errorf("%+v: compiled to %v, %v", example, pattern, err)
		}
	}
}

func FuzzCompileTransient(f *testing.F) {
	for _, example := range transientExamples {
		f.Add(example.pattern, example.match)
	}
	f.Add("a)|(b", "ax")
	literal := regexp.MustCompile(`^[\w=*-]*$`)
	f.Fuzz(func(t *testing.T, text, name string) {
		pattern, err := compileTransient(text)
		isLiteral := literal.MatchString(text)
		if err != nil {
			if isLiteral {
				t.Fatal(err)
			}
			return
		}
		if found := pattern.FindStringIndex(name); found != nil && (found[0] != 0 || found[1] != len(name)) {
			t.Fatalf("%v matches only part of the name: %v", pattern, found)
		}
		if !isLiteral {
			return
		}
		if !pattern.MatchString(text) || pattern.MatchString(name) != (name == text) {
			t.Fatalf("%v does not match exactly its own text", pattern)
		}
		if prefix, err := compileTransient(text + "=%"); err != nil || !prefix.MatchString(text+"="+strings.ReplaceAll(name, "\n", "")) {
			t.Fatalf("%v, %v: %% does not stand for any text", prefix, err)
		}
	})
}
