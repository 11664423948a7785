package main

import (
	"path/filepath"
	"strings"

	"ams-consumer/internal/textfile"
	"ams-consumer/internal/timeline"
)

// messageFile is the messages of one file, each as it would go to Kafka.
type messageFile struct {
	name     string
	messages []string
}

// readMessageFiles reads every file before any is used, so a mistyped name sends nothing.
func readMessageFiles(paths []string, streams console) ([]messageFile, error) {
	files := make([]messageFile, len(paths))
	for i, path := range paths {
		read := textfile.Read
		if path == "-" {
			path, read = "standard input", func(string) (string, error) { return textfile.ReadFrom(streams.in) }
		}
		text, err := read(path)
		if err != nil {
			return nil, usage(err)
		}
		// A .json file is one document, which stands or falls as a whole.
		split := timeline.SplitLines
		if strings.EqualFold(filepath.Ext(path), ".json") {
			split = timeline.Split
		}
		if files[i] = (messageFile{path, split(text)}); len(files[i].messages) == 0 {
			streams.warn("%s holds no message", path)
		}
	}
	return files, nil
}
