package store

import (
	"context"

	"ams-consumer/internal/announce"
	"ams-consumer/internal/schema"
)

// QueueAnnouncements adds those whose subjects were never queued.
func (s *Store) QueueAnnouncements(ctx context.Context, announcements []announce.Announcement) error {
	const sql = `UPSERT INTO ` + schema.AnnouncementTable + ` (COLLECTOR, SUBJECT, SERIES) VALUES (?, ?, ?) ON DUPLICATE KEY IGNORE`
	return commitAll(ctx, s, schema.AnnouncementTable, sql, announcements, func(a announce.Announcement, dst values) values {
		return append(dst, a.Collector, a.Subject, a.Series)
	})
}

// PendingAnnouncements returns a collector's next few announcements, in the order of their subjects, after the given
// subject. Together they hold about a megabyte at most.
func (s *Store) PendingAnnouncements(ctx context.Context, collector, after string) ([]announce.Announcement, error) {
	const pending = ` FROM ` + schema.AnnouncementTable + ` WHERE COLLECTOR = ? AND SUBJECT > ? AND SERIES IS NOT NULL`
	const mostBytes = 1 << 20
	if after == "" {
		after = " " // An empty string is NULL, which nothing is greater than.
	}
	var last string
	var size int64
	err := s.do(ctx, func(c *session) error {
		last, size = "", 0
		return c.query(`SELECT SUBJECT, LENGTH(SERIES)`+pending+` ORDER BY COLLECTOR, SUBJECT LIMIT 500`, values{collector, after}, func(v values) {
			if size < mostBytes {
				last, size = v.text(0), size+v.integer(1)
			}
		})
	})
	if err != nil || last == "" {
		return nil, err
	}
	var page []announce.Announcement
	err = s.do(ctx, func(c *session) error {
		page = nil
		return c.query(`SELECT SUBJECT, SERIES`+pending+` AND SUBJECT <= ? ORDER BY COLLECTOR, SUBJECT`, values{collector, after, last}, func(v values) {
			page = append(page, announce.Announcement{Collector: collector, Subject: v.text(0), Series: v.text(1)})
		})
	})
	return page, err
}

// FinishAnnouncements records that the collector has these.
func (s *Store) FinishAnnouncements(ctx context.Context, announcements []announce.Announcement) error {
	const sql = `UPSERT INTO ` + schema.AnnouncementTable + ` (COLLECTOR, SUBJECT, SERIES) VALUES (?, ?, NULL)`
	return commitAll(ctx, s, schema.AnnouncementTable, sql, announcements, func(a announce.Announcement, dst values) values {
		return append(dst, a.Collector, a.Subject)
	})
}
