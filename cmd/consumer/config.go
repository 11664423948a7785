package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"ams-consumer/internal/textfile"
)

// BeforeResolve lets the --config file supply what the flags and the environment leave unset.
func (c *cli) BeforeResolve(ctx *kong.Context) error {
	at := slices.IndexFunc(ctx.Model.Flags, func(flag *kong.Flag) bool { return flag.Name == "config" })
	path, _ := ctx.FlagValue(ctx.Model.Flags[at]).(string)
	if path == "" {
		return nil
	}
	values, err := readConfig(path, flagNames(ctx.Model.Node))
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		value, ok := values[flag.Name]
		if !ok || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			return nil, nil //nolint:nilnil // This is how a resolver declines.
		}
		return value, nil
	}))
	return nil
}

// BeforeReset makes a variable that is set but empty, as templates leave them, count as unset.
func (c *cli) BeforeReset() error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" && strings.HasPrefix(name, "AMS_CONSUMER_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func flagNames(node *kong.Node) (names []string) {
	for _, flag := range allFlags(node) {
		names = append(names, flag.Name)
	}
	return names
}

func allFlags(node *kong.Node) []*kong.Flag {
	flags := slices.Clone(node.Flags)
	for _, child := range node.Children {
		flags = append(flags, allFlags(child)...)
	}
	return flags
}

// readConfig returns each value as it would be written on the command line.
func readConfig(path string, known []string) (map[string]string, error) {
	nodes, err := readYAMLMapping(path, known)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for key, node := range nodes {
		name := strings.ReplaceAll(key, "_", "-")
		place := fmt.Sprintf("%s, line %d", path, node.Line)
		switch {
		case name == "config" || name == "help":
			return nil, fmt.Errorf("%s: %s cannot be set in this file", place, key)
		case !slices.Contains(known, name):
			key, _, _ = strings.Cut(key, "=") // What follows could be a password.
			return nil, fmt.Errorf("%s: %q is not a setting: %s", place, key, adviseOnKey(key, known))
		case name != key && nodes[name].Kind != 0:
			return nil, fmt.Errorf("%s: %s and %s are the same setting", place, key, name)
		case node.Tag == "!!null":
			continue
		}
		value, ok := flagText(node)
		if !ok {
			return nil, fmt.Errorf("%s: %s needs a value or a list of them", place, key)
		}
		values[name] = value
	}
	return values, nil
}

// readYAMLMapping allows empty documents around the one that holds the settings.
func readYAMLMapping(path string, known []string) (map[string]yaml.Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var nodes map[string]yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document map[string]yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return nodes, nil
		case err != nil:
			return nil, fmt.Errorf("%s must hold lines of \"flag-name: value\": %s", path, explainYAML(err, text, known))
		case len(nodes) == 0:
			nodes = document
		case len(document) > 0:
			return nil, fmt.Errorf("%s holds several YAML documents: remove the --- between them", path)
		}
	}
}

var (
	// javaProperty matches a line of a file such as Kafka's client.properties.
	javaProperty = regexp.MustCompile(`(?m)^([\w.-]+) *=`)
	// yamlQuotation matches where the parser quotes the start of a value, which could be a password.
	yamlQuotation = regexp.MustCompile(`(?s)cannot (unmarshal|decode) .*|unknown anchor .*`)
)

func explainYAML(err error, text string, known []string) string {
	if property := javaProperty.FindStringSubmatch(text); property != nil {
		return fmt.Sprintf("in place of %q, %s", property[0], adviseOnKey(property[1], known))
	}
	cause := strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())
	return yamlQuotation.ReplaceAllString(cause, "this is something else, or a value that needs quotes")
}

func flagText(node yaml.Node) (string, bool) {
	var items []string
	if node.Decode(&items) == nil {
		return strings.Join(items, ","), true
	}
	var value string
	err := node.Decode(&value)
	return value, err == nil
}
