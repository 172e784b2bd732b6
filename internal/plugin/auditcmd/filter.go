package auditcmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const timeForms = "an age such as 90m, 24h or 7d, a local time such as 2027-03-01 or 2027-03-01T18:00, or a time in RFC 3339"

// filter selects decisions. The API server applies labels.
type filter struct {
	labels, since, until, decision string
	by, requesters                 []string

	// from and to are since and until, once parsed. They are zero for no bound.
	from, to time.Time
}

func (f *filter) parse(now time.Time) (err error) {
	if _, err := labels.Parse(f.labels); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if d := v1alpha1.Decision(f.decision); d != "" && d != v1alpha1.DecisionApprove && d != v1alpha1.DecisionReject {
		return fmt.Errorf("--decision is %q: use approve or reject", d)
	}
	if f.from, err = parseTime("--since", f.since, now); err != nil {
		return err
	}
	if f.to, err = parseTime("--until", f.until, now); err != nil {
		return err
	}
	if !f.to.IsZero() && !f.from.Before(f.to) {
		return errors.New("--since must be earlier than --until; a date alone means the start of that day")
	}
	return nil
}

func parseTime(flag, value string, now time.Time) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	if number, inDays := strings.CutSuffix(value, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(value); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(value, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is %q: write %s", flag, value, timeForms)
}

func (f *filter) matches(a *v1alpha1.Approval) bool {
	at := a.DecisionTime()
	return !at.Before(f.from) && (f.to.IsZero() || at.Before(f.to)) &&
		(f.decision == "" || f.decision == string(a.Spec.Decision)) &&
		(len(f.by) == 0 || slices.Contains(f.by, a.Spec.DecidedBy)) &&
		(len(f.requesters) == 0 || slices.Contains(f.requesters, a.Requester()))
}
