package check

import (
	"context"
	"net/url"
	"slices"

	"ams-consumer/internal/schema"
	"ams-consumer/internal/store"
)

// Phoenix is what the consumer needs of Phoenix.
type Phoenix struct {
	Store *store.Store
	// URLs are those that the store was built from.
	URLs     []*url.URL
	Tables   []schema.Table
	NoCreate bool
	// Rollups is nil if they are not repaired.
	Rollups *Rollups
}

// Run checks each Query Server, and then the tables.
func (p Phoenix) Run(ctx context.Context) []Finding {
	var findings []Finding
	results := p.Store.Ping(ctx)
	for i, address := range p.URLs {
		findings = append(findings, queryServer(address, results[i]))
	}
	if !slices.Contains(results, nil) {
		return append(findings, skipped("tables", "they need a Query Server"))
	}
	shapes, err := p.Store.Shapes(ctx, p.Tables)
	if err != nil {
		return append(findings, failed("tables", err.Error(), "let this user read SYSTEM.CATALOG"))
	}
	for _, shape := range shapes {
		findings = append(findings, p.table(shape))
	}
	if p.Rollups != nil {
		findings = append(findings, p.rollups(ctx)...)
	}
	return findings
}

func queryServer(address *url.URL, pingErr error) Finding {
	check := "query server " + address.String()
	switch {
	case pingErr == nil:
		return passed(check, "reads from HBase")
	case store.KindOf(pingErr) == store.Unauthorized:
		return failed(check, pingErr.Error(), "use a mechanism and credentials that this Query Server takes")
	default:
		return failed(check, pingErr.Error(),
			"start the Query Server and HBase, or mend --phoenix-url and --phoenix-tls-ca")
	}
}

func (p Phoenix) table(shape schema.Shape) Finding {
	check := "table " + shape.Table.Name
	switch {
	case shape.Fault != "":
		return failed(check, shape.Fault, shape.Remedy)
	case shape.IsMissing:
		return missing(check, p.NoCreate)
	default:
		return passed(check, "columns and key match")
	}
}
