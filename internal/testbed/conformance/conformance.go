// Package conformance finds the cases in testdata/cases, and compares rows with those that a case expects. Tests use
// it; the shipped binary does not.
package conformance

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Case is one message, and what it leaves in empty tables.
type Case struct {
	// Name is like "same/five-points".
	Name string
	// Path is the message's file, and Flags the settings that it runs with. Paths in both are absolute.
	Path  string
	Flags []string
	Want  []Line
}

// Line is a row under its column names, or a dead letter. A number may be of any Go type.
type Line map[string]any

// Load returns the cases under dir, in the order of their paths. It fails if there is none.
func Load(dir string) ([]Case, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	var cases []Case
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		name, isCase := strings.CutSuffix(path, ".json")
		if err != nil || !isCase {
			return err
		}
		c, err := load(root, name)
		cases = append(cases, c)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("loading the cases in %s: %w", dir, err)
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s holds no case", dir)
	}
	return cases, nil
}

func load(root, name string) (Case, error) {
	c := Case{Name: name, Path: filepath.Join(root, name+".json")}
	folder := filepath.Dir(c.Path)
	site := filepath.Join(folder, "ams-site.xml")
	if _, err := os.Stat(site); err == nil {
		c.Flags = append(c.Flags, "--ams-site="+site)
	}
	if filepath.Base(folder) == "exact" {
		c.Flags = append(c.Flags, "--aggregates=exact")
	}
	text, err := os.ReadFile(filepath.Join(root, name+".want.jsonl"))
	if err != nil {
		return c, err
	}
	c.Want, err = Parse(string(text))
	if err != nil {
		return c, fmt.Errorf("%s.want.jsonl: %w", name, err)
	}
	return c, nil
}

// Parse reads one JSON object a line, as a .want.jsonl file holds them and inspect prints them.
func Parse(jsonl string) ([]Line, error) {
	var lines []Line
	for i, text := range strings.Split(jsonl, "\n") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		var line Line
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// Diff lists the missing and the unexpected lines, and is empty if there are none. It ignores the order of lines and
// of APP_IDS, the sign of a zero, and a dead letter's detail.
func Diff(want, got []Line) string {
	surplus := map[string]int{}
	for _, line := range want {
		surplus[line.canonical()]--
	}
	for _, line := range got {
		surplus[line.canonical()]++
	}
	var diff strings.Builder
	for _, text := range slices.Sorted(maps.Keys(surplus)) {
		diff.WriteString(strings.Repeat("missing:    "+text+"\n", max(-surplus[text], 0)))
		diff.WriteString(strings.Repeat("unexpected: "+text+"\n", max(surplus[text], 0)))
	}
	return diff.String()
}

func (l Line) canonical() string {
	line := maps.Clone(l)
	delete(line, "detail")
	for column, value := range line {
		if number, ok := value.(float64); ok && number == 0 {
			line[column] = 0
		}
	}
	if list, ok := line["APP_IDS"].(string); ok {
		line["APP_IDS"] = strings.Join(slices.Sorted(strings.SplitSeq(list, ",")), ",")
	}
	text, err := json.Marshal(line)
	if err != nil { // A NaN in a column is a difference to show.
		return fmt.Sprint(line)
	}
	return string(text)
}
