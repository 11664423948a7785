package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ams-consumer/internal/timeline"
)

// HasApp reports whether the host's list holds app. To the list's readers, an app with a comma in it is two.
func (r HostRow) HasApp(app string) bool {
	for part := range strings.SplitSeq(app, ",") {
		if part != "" && !hasItem(r.Apps, part) {
			return false
		}
	}
	return true
}

func hasItem(list, item string) bool {
	for from := 0; ; {
		found := strings.Index(list[from:], item)
		if found < 0 {
			return false
		}
		start, end := from+found, from+found+len(item)
		if (start == 0 || list[start-1] == ',') && (end == len(list) || list[end] == ',') {
			return true
		}
		from = end
	}
}

// withApps returns list with those of the comma list apps that it lacks.
func withApps(list, apps string) string {
	merged := []byte(list)
	for app := range strings.SplitSeq(apps, ",") {
		if app == "" || hasItem(list, app) {
			continue
		}
		if len(merged) > 0 {
			merged = append(merged, ',')
		}
		merged = append(merged, app...)
	}
	return string(merged)
}

func (r HostRow) covers(wanted HostRow) bool {
	return (r.UUID != HostUUID{} || wanted.UUID == HostUUID{}) && r.HasApp(wanted.Apps)
}

// registerHosts makes each host's row hold a UUID and the wanted apps. It reads, compares and swaps until that is so,
// which keeps the apps that other writers add meanwhile.
func (c *Catalog) registerHosts(ctx context.Context, wanted []HostRow) error {
	const maxSwaps = 20
	if err := c.fillHostUUIDs(ctx, wanted); err != nil {
		return err
	}
	for swaps := 0; len(wanted) > 0; swaps++ {
		if swaps == maxSwaps {
			return fmt.Errorf("another writer keeps changing the row of host %s", timeline.Excerpt(wanted[0].Name))
		}
		names := make([]string, len(wanted))
		for i, host := range wanted {
			names[i] = host.Name
		}
		stored, err := c.tables.ReadHosts(ctx, names)
		if err != nil {
			return err
		}
		var changes []HostChange
		var unfinished []HostRow
		for _, host := range wanted {
			row := stored[host.Name]
			if row.covers(host) {
				c.hosts[row.Name] = row
				continue
			}
			unfinished = append(unfinished, host)
			merged := HostRow{Name: host.Name, UUID: host.UUID, Apps: withApps(row.Apps, host.Apps)}
			changes = append(changes, HostChange{To: merged, FromApps: row.Apps})
		}
		if err := c.tables.ChangeHosts(ctx, changes); err != nil {
			return err
		}
		wanted = unfinished
	}
	return nil
}

func (c *Catalog) fillHostUUIDs(ctx context.Context, hosts []HostRow) error {
	var claimants []Metric
	for _, host := range hosts {
		if host.UUID == (HostUUID{}) {
			claimants = append(claimants, Metric{Name: host.Name})
		}
	}
	// Host UUIDs have only four bytes and do collide. So this reads the table, to which a collector may just have
	// added a host with the same UUID.
	rivals := func(candidates map[Metric]HostUUID) (map[Metric]bool, error) {
		holders, err := c.tables.HostsWithUUIDs(ctx, slices.Collect(maps.Values(candidates)))
		taken := map[HostUUID]bool{}
		for _, holder := range holders {
			taken[holder.UUID] = true
		}
		beaten := map[Metric]bool{}
		for host, uuid := range candidates {
			beaten[host] = taken[uuid] && holders[host.Name].UUID != uuid
		}
		return beaten, err
	}
	won, err := claimer[HostUUID]{tables: c.tables, hash: hashHost, rivals: rivals}.claim(ctx, claimants)
	for i, host := range hosts {
		hosts[i].UUID = cmp.Or(host.UUID, won[Metric{Name: host.Name}])
	}
	return err
}
