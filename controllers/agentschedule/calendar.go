package agentschedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the manager's image has no zone files

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// calendar is a cron schedule in its time zone. It follows the rules of a Kubernetes CronJob.
type calendar struct {
	schedule cron.Schedule
	zone     *time.Location
}

// ValidateTimes checks a spec's schedule and timeZone for the admission webhook.
func ValidateTimes(spec *v1alpha1.AgentScheduleSpec, at *field.Path) field.ErrorList {
	var c strict.Checker
	if zone, err := loadZone(spec.TimeZone); err != nil {
		c.Invalid(at.Child("timeZone"), spec.TimeZone, err.Error())
	} else if _, err := parseCalendar(spec.Schedule, zone); err != nil {
		c.Invalid(at.Child("schedule"), spec.Schedule, err.Error())
	}
	return c.Errors
}

// loadZone looks up a time zone. The empty name is UTC.
func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || strings.EqualFold(name, "Local") {
		return nil, errors.New("is not in the tz database; give a name such as Europe/Berlin")
	}
	return zone, nil
}

// parseCalendar reads a schedule in the format of cron.
func parseCalendar(schedule string, zone *time.Location) (calendar, error) {
	switch {
	case strings.Contains(schedule, "TZ="):
		return calendar{}, errors.New("names a time zone; give that as timeZone")
	case strings.HasPrefix(schedule, "@every"):
		return calendar{}, errors.New(`has no fixed times; write it like "*/15 * * * *"`)
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return calendar{}, fmt.Errorf(`is not like "0 3 * * *" or "@daily": %w`, err)
	}
	c := calendar{parsed, zone}
	if c.Next(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return calendar{}, errors.New("names a day that never comes; correct the day or the month")
	}
	return c, nil
}

// Next returns the first scheduled time after t, or the zero time. It calls the cron library with one fixed UTC offset
// at a time, because the library skips or repeats a day where the clocks shift at midnight.
func (c calendar) Next(t time.Time) time.Time {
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

// Latest returns the last scheduled time after since and up to now, or the zero time. It searches backwards from now,
// so that it stays cheap after a long outage.
func (c calendar) Latest(since, now time.Time) (latest time.Time) {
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
