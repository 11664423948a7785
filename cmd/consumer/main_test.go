package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// TestMain keeps a developer's own settings out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AMS_CONSUMER_") {
			os.Unsetenv(name)
		}
	}
	m.Run()
}

type invocation struct {
	status   int
	out, err string
}

// invoke runs a command in this process. It must be one that connects to nothing.
func invoke(t *testing.T, input string, args ...string) invocation {
	var out, err strings.Builder
	status := execute(t.Context(), args, console{in: strings.NewReader(input), out: &out, err: &err})
	return invocation{status: status, out: out.String(), err: err.String()}
}

// parseOnly reads a command line, and runs nothing.
func parseOnly(args ...string) (*cli, error) {
	var root cli
	_, err := newParser(&root, console{out: io.Discard, err: io.Discard}).Parse(args)
	return &root, err
}

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func commandWords(command *kong.Node) []string {
	if command.Parent == nil {
		return nil
	}
	return append(commandWords(command.Parent), command.Name)
}

func helpOf(words ...string) string {
	var out strings.Builder
	parser := newParser(new(cli), console{out: &out, err: io.Discard})
	parser.Exit = func(int) {}
	_, _ = parser.Parse(append(words, "--help")) // It goes on after the help, and may miss an argument.
	return out.String()
}

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	example := regexp.MustCompile(`(?m)^ +ams-consumer (.+)$`)
	t.Chdir(t.TempDir())
	for _, command := range newParser(new(cli), console{}).Model.Leaves(true) {
		words := commandWords(command)
		examples := example.FindAllStringSubmatch(helpOf(words...), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", words)
		}
		for _, match := range examples {
			args := strings.Fields(strings.ReplaceAll(match[1], "'", ""))
			for i, arg := range args[1:] {
				if args[i] == "--config" {
					args[i+1] = tempFile(t, filepath.Base(arg), "")
				}
			}
			if _, err := parseOnly(args...); err != nil {
				t.Errorf("%s, example %q: %v", words, match[1], err)
			}
			if !strings.HasPrefix(match[1], strings.Join(words, " ")) {
				t.Errorf("%s, example %q: it shows another command", words, match[1])
			}
		}
	}
}

func TestHelpShowsOnlyWhatACommandUsesAndNoSecret(t *testing.T) {
	t.Setenv("AMS_CONSUMER_KAFKA_PASSWORD", "swordfish")
	inspectHelp := helpOf("inspect")
	wantSubstring(t, "the help of inspect", inspectHelp, "--ams-site")
	wantNoSubstring(t, "the help of inspect", inspectHelp, "--kafka-brokers")
	runHelp := helpOf("run")
	wantSubstring(t, "the help of run", runHelp, "--kafka-password-file")
	wantNoSubstring(t, "the help of run", runHelp, "swordfish")
}
