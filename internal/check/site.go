package check

import "cmp"

// Site reports on the reading of ams-site.xml, whose path may be empty, and of its list files.
func Site(path string, loadErr error) []Finding {
	const check = "rule files"
	if loadErr != nil {
		return []Finding{failed(check, loadErr.Error(), "mend the file that is named")}
	}
	return []Finding{passed(check, cmp.Or(path, "Ambari's defaults, with no --ams-site"))}
}
