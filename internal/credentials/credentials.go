// Package credentials holds certificates, keys and passwords, and reads their files again on request. A file that has
// gone bad leaves the last good value in use. Each error names the flag that gave the file, and none holds a secret.
package credentials

import (
	"fmt"

	"ams-consumer/internal/textfile"
)

// File is a path, and the flag that gave it. The path is empty if the flag was not set.
type File struct{ Flag, Path string }

func (f File) read() (string, error) {
	text, err := textfile.Read(f.Path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Flag, err)
	}
	return text, nil
}

// pathsOf leaves out the files whose flags were not set.
func pathsOf(files ...File) []string {
	var paths []string
	for _, file := range files {
		if file.Path != "" {
			paths = append(paths, file.Path)
		}
	}
	return paths
}
