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
		if err != nil {
			t.Errorf("%s: %v", example.pattern, err)
			continue
		}
		if !pattern.MatchString(example.match) {
			t.Errorf("%s, compiled to %v, does not match %q", example.pattern, pattern, example.match)
		}
		if pattern.MatchString(example.miss) {
			t.Errorf("%s, compiled to %v, matches %q", example.pattern, pattern, example.miss)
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
		if found := pattern.FindStringIndex(name); found != nil {
			if found[0] != 0 {
				t.Fatalf("%v skips the start of the name: %v", pattern, found)
			}
			if found[1] != len(name) {
				t.Fatalf("%v stops before the end of the name: %v", pattern, found)
			}
		}
		if !isLiteral {
			return
		}
		if !pattern.MatchString(text) {
			t.Fatalf("%v does not match its own text", pattern)
		}
		if got, want := pattern.MatchString(name), name == text; got != want {
			t.Fatalf("%v matches %q: %t, want %t", pattern, name, got, want)
		}
		prefix, err := compileTransient(text + "=%")
		if err != nil {
			t.Fatal(err)
		}
		if !prefix.MatchString(text + "=" + strings.ReplaceAll(name, "\n", "")) {
			t.Fatalf("%v: %% does not stand for any text", prefix)
		}
	})
}
