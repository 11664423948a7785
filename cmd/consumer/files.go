package main

import (
	"path/filepath"
	"strings"

	"ams-consumer/internal/publish"
	"ams-consumer/internal/textfile"
	"ams-consumer/internal/timeline"
)

// readMessageFiles reads every file before any is used, so a mistyped name sends nothing.
func readMessageFiles(paths []string, streams console) ([]publish.File, error) {
	var files []publish.File
	for _, path := range paths {
		file, err := readMessageFile(path, streams)
		if err != nil {
			return nil, usage(err)
		}
		if len(file.Messages) == 0 {
			streams.warn("%s holds no message", file.Name)
		}
		files = append(files, file)
	}
	return files, nil
}

func readMessageFile(path string, streams console) (publish.File, error) {
	if path == "-" {
		text, err := textfile.ReadFrom(streams.in)
		return publish.File{Name: "standard input", Messages: timeline.SplitLines(text)}, err
	}
	text, err := textfile.Read(path)
	// A .json file is one document, which stands or falls as a whole.
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return publish.File{Name: path, Messages: timeline.Split(text)}, err
	}
	return publish.File{Name: path, Messages: timeline.SplitLines(text)}, err
}
