package overview

import (
	"cmp"
	"time"

	"gatehouse.dev/gatehouse/internal/console/web"
)

const day = 24 * time.Hour

// period is a number of whole hours or days in UTC. The last of those buckets is the present one.
type period struct {
	key, label string
	step       time.Duration
	buckets    int
	// labelEvery is the distance between the buckets that a chart labels.
	labelEvery int
	start, now time.Time
}

var periods = []period{
	{key: "24h", label: "24 hours", step: time.Hour, buckets: 24, labelEvery: 6},
	{key: "7d", label: "7 days", step: day, buckets: 7, labelEvery: 1},
	{key: "30d", label: "30 days", step: day, buckets: 30, labelEvery: 7},
}

func periodOf(key string, now time.Time) (period, error) {
	for _, p := range periods {
		if p.key == cmp.Or(key, "7d") {
			p.now, p.start = now, now.UTC().Truncate(p.step).Add(-time.Duration(p.buckets-1)*p.step)
			return p, nil
		}
	}
	return period{}, web.BadInput("there is no period %q: use 24h, 7d or 30d", key)
}

// bucket returns the bucket of a moment. The cluster's clock may be ahead, so a later moment counts for the last one.
func (p period) bucket(t time.Time) (i int, within bool) {
	return min(int(t.Sub(p.start)/p.step), p.buckets-1), !t.Before(p.start)
}

func (p period) startOf(bucket int) time.Time { return p.start.Add(time.Duration(bucket) * p.step) }

func (p period) unit() string {
	if p.step == day {
		return "day"
	}
	return "hour"
}

// name names a bucket in a table.
func (p period) name(bucket int) string {
	if p.step == day {
		return p.startOf(bucket).Format("Mon 2 Jan")
	}
	return p.startOf(bucket).Format("Mon 15:04")
}

// tick names a bucket on an axis. It returns "" for one that has no label.
func (p period) tick(bucket int) string {
	switch start := p.startOf(bucket); {
	case (p.buckets-1-bucket)%p.labelEvery != 0:
		return ""
	case p.step != day:
		return start.Format("15:04")
	case p.labelEvery == 1:
		return start.Format("Mon")
	default:
		return start.Format("2 Jan")
	}
}
