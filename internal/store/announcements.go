package store

import (
	"context"

	"ams-consumer/internal/announce"
	"ams-consumer/internal/schema"
)

// QueueAnnouncements adds the announcements whose subjects were never queued.
func (s *Store) QueueAnnouncements(ctx context.Context, announcements []announce.Announcement) error {
	const sql = `UPSERT INTO ` + schema.AnnouncementTable + ` (COLLECTOR, SUBJECT, SERIES) VALUES (?, ?, ?)
		ON DUPLICATE KEY IGNORE`
	bind := func(a announce.Announcement, dst values) values {
		return append(dst, a.Collector, a.Subject, a.Series)
	}
	return commitAll(ctx, s, schema.AnnouncementTable, sql, announcements, bind)
}

// PendingAnnouncements returns a collector's next few announcements, in the order of their subjects, after the given
// subject. Together they hold about a megabyte at most.
func (s *Store) PendingAnnouncements(ctx context.Context, collector, after string) ([]announce.Announcement, error) {
	const (
		pending     = ` FROM ` + schema.AnnouncementTable + ` WHERE COLLECTOR = ? AND SUBJECT > ? AND SERIES IS NOT NULL`
		selectSizes = `SELECT SUBJECT, LENGTH(SERIES)` + pending + ` ORDER BY COLLECTOR, SUBJECT LIMIT 500`
		selectPage  = `SELECT SUBJECT, SERIES` + pending + ` AND SUBJECT <= ? ORDER BY COLLECTOR, SUBJECT`
	)
	const maxBytes = 1 << 20
	if after == "" {
		after = " " // An empty string is NULL, which nothing is greater than.
	}
	var last string
	var size int64
	err := s.do(ctx, func(c *session) error {
		last = ""
		size = 0
		return c.query(selectSizes, values{collector, after}, func(v values) {
			if size < maxBytes {
				last = v.text(0)
				size += v.integer(1)
			}
		})
	})
	if err != nil || last == "" {
		return nil, err
	}
	var page []announce.Announcement
	err = s.do(ctx, func(c *session) error {
		page = nil
		return c.query(selectPage, values{collector, after, last}, func(v values) {
			page = append(page, announce.Announcement{Collector: collector, Subject: v.text(0), Series: v.text(1)})
		})
	})
	return page, err
}

// FinishAnnouncements records that the announcements have reached their collectors.
func (s *Store) FinishAnnouncements(ctx context.Context, announcements []announce.Announcement) error {
	const sql = `UPSERT INTO ` + schema.AnnouncementTable + ` (COLLECTOR, SUBJECT, SERIES) VALUES (?, ?, NULL)`
	bind := func(a announce.Announcement, dst values) values {
		return append(dst, a.Collector, a.Subject)
	}
	return commitAll(ctx, s, schema.AnnouncementTable, sql, announcements, bind)
}

// WithdrawAnnouncements deletes announcements that are pending, so that their subjects can be queued again.
func (s *Store) WithdrawAnnouncements(ctx context.Context, announcements []announce.Announcement) error {
	const sql = `DELETE FROM ` + schema.AnnouncementTable + ` WHERE COLLECTOR = ? AND SUBJECT = ? AND SERIES = ?`
	bind := func(a announce.Announcement, dst values) values {
		return append(dst, a.Collector, a.Subject, a.Series)
	}
	return commitAll(ctx, s, schema.AnnouncementTable, sql, announcements, bind)
}
