// Package calendar says when a schedule is due, as Kubernetes does for a CronJob.
package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the manager's image has no zone files

	"github.com/robfig/cron/v3"
)

// Calendar is a schedule in its time zone.
type Calendar struct {
	schedule cron.Schedule
	zone     *time.Location
}

// Zone finds a time zone. That of no name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || strings.EqualFold(name, "Local") {
		return nil, errors.New("is not in the tz database; give a name such as Europe/Berlin")
	}
	return zone, nil
}

// Parse reads a schedule in the format of cron.
func Parse(schedule string, zone *time.Location) (Calendar, error) {
	switch {
	case strings.Contains(schedule, "TZ="):
		return Calendar{}, errors.New("names a time zone; give that as timeZone")
	case strings.HasPrefix(schedule, "@every"):
		return Calendar{}, errors.New(`has no fixed times; write it like "*/15 * * * *"`)
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return Calendar{}, fmt.Errorf(`is not like "0 3 * * *" or "@daily": %w`, err)
	}
	c := Calendar{parsed, zone}
	if c.Next(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Calendar{}, errors.New("names a day that never comes; correct the day or the month")
	}
	return c, nil
}

// Next returns the first time after t, or the zero time. It asks the library about one offset from UTC at a
// time, since that loses or gains a day where the clocks shift at midnight.
func (c Calendar) Next(t time.Time) time.Time {
	for horizon := t.AddDate(10, 0, 0); t.Before(horizon); {
		from := t.Add(time.Second).In(c.zone)
		_, offset := from.Zone()
		_, shift := from.ZoneBounds()
		if !shift.IsZero() && !shift.After(from) {
			shift = from.Add(time.Hour) // ZoneBounds can end a leap year a day early
		}
		next := c.schedule.Next(t.In(time.FixedZone("", offset)))
		if shift.IsZero() || next.Before(shift) {
			return next.In(c.zone)
		}
		t = shift.Add(-time.Second)
	}
	return time.Time{}
}

// Latest returns the last time after since and up to now, or the zero time. It looks back from now, so
// that a long absence costs little.
func (c Calendar) Latest(since, now time.Time) (latest time.Time) {
	for span := time.Minute; ; span *= 4 {
		from := now.Add(-span)
		whole := !from.After(since)
		if whole {
			from = since
		}
		for t := c.Next(from); !t.IsZero() && !t.After(now); t = c.Next(t) {
			latest = t
		}
		if whole || !latest.IsZero() {
			return latest
		}
	}
}
