package main

import (
	"errors"
	"fmt"
	"io"
	"os"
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
		if name, value, _ := strings.Cut(entry, "="); value == "" && strings.HasPrefix(name, "AMS_CONSUMER_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func flagNames(node *kong.Node) (names []string) {
	for _, flag := range node.Flags {
		names = append(names, flag.Name)
	}
	for _, child := range node.Children {
		names = append(names, flagNames(child)...)
	}
	return names
}

// readConfig returns each value as it would be written on the command line.
func readConfig(path string, known []string) (map[string]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var nodes map[string]yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document map[string]yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s must hold lines of \"flag-name: value\": %w", path, err)
		}
		if len(nodes) == 0 {
			nodes = document
		} else if len(document) > 0 {
			return nil, fmt.Errorf("%s holds several YAML documents: remove the --- between them", path)
		}
	}
	values := map[string]string{}
	for key, node := range nodes {
		name := strings.ReplaceAll(key, "_", "-")
		var items []string
		switch {
		case name == "config" || name == "help":
			return nil, fmt.Errorf("%s, line %d: %s cannot be set in this file", path, node.Line, key)
		case !slices.Contains(known, name):
			return nil, fmt.Errorf("%s, line %d: %q is not a setting: keys are flag names, such as kafka-brokers", path, node.Line, key)
		case name != key && nodes[name].Kind != 0:
			return nil, fmt.Errorf("%s, line %d: %s and %s are the same setting", path, node.Line, key, name)
		case node.Tag == "!!null":
		case node.Decode(&items) == nil:
			values[name] = strings.Join(items, ",")
		default:
			var value string
			if node.Decode(&value) != nil {
				return nil, fmt.Errorf("%s, line %d: %s needs a value or a list of them", path, node.Line, key)
			}
			values[name] = value
		}
	}
	return values, nil
}
