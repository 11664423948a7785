package collector

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// InstancesPath is where a collector lists the hosts of each instance.
const InstancesPath = MetricsPath + "/instance"

// InstanceHost is a host of an instance.
type InstanceHost struct{ Instance, Host string }

// Instances returns the hosts that the collector lists under an instance.
func (c *Client) Instances(ctx context.Context) (map[InstanceHost]bool, error) {
	const maxBytes = 32 << 20
	var hostsByInstanceAndApp map[string]map[string][]string
	read := func(body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, maxBytes)).Decode(&hostsByInstanceAndApp); err != nil {
			return fmt.Errorf("the reply is not a list of instances within 32 MiB: %w", err)
		}
		return nil
	}
	if _, err := c.call(ctx, call{method: http.MethodGet, path: InstancesPath, read: read}); err != nil {
		return nil, err
	}
	delete(hostsByInstanceAndApp, "") // A collector that knows no instance lists all its hosts here.
	listed := map[InstanceHost]bool{}
	for instance, hostsByApp := range hostsByInstanceAndApp {
		for _, hosts := range hostsByApp {
			for _, host := range hosts {
				listed[InstanceHost{Instance: instance, Host: host}] = true
			}
		}
	}
	return listed, nil
}
