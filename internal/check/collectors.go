package check

import (
	"context"
	"net/http"
	"net/url"

	"ams-consumer/internal/announce"
)

// Collectors checks that each collector takes a message.
func Collectors(ctx context.Context, client *http.Client, addresses []*url.URL) []Finding {
	var findings []Finding
	for _, address := range addresses {
		findings = append(findings, collector(ctx, client, address))
	}
	return findings
}

func collector(ctx context.Context, client *http.Client, address *url.URL) Finding {
	check := "collector " + address.String()
	if err := announce.Ping(ctx, client, address); err != nil {
		return failed(check, err.Error(), "start the collector, or mend --collector-url, whose port is usually 6188")
	}
	return passed(check, "answers")
}
