package batches

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var descriptors = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *",
}

// inWords describes the common forms of a cron schedule. It returns "" for any other.
func inWords(schedule string) string {
	fields := strings.Fields(cmp.Or(descriptors[schedule], schedule))
	if len(fields) != 5 || fields[3] != "*" {
		return ""
	}
	minutes, hours, days, weekdays := fields[0], fields[1], fields[2], fields[4]
	minute, oneMinute := number(minutes, 59)
	hour, oneHour := number(hours, 23)
	if oneMinute && oneHour {
		if on := daysInWords(days, weekdays); on != "" {
			return fmt.Sprintf("%s at %02d:%02d", on, hour, minute)
		}
	}
	switch {
	case days != "*" || weekdays != "*":
		return ""
	case hours == "*" && minutes == "*":
		return "Every minute"
	case hours == "*" && isEvenStep(minutes, 60):
		return "Every " + minutes[2:] + " minutes"
	case hours == "*" && oneMinute:
		return fmt.Sprintf("Every hour at minute %d", minute)
	case isEvenStep(hours, 24) && oneMinute:
		return fmt.Sprintf("Every %s hours from 00:%02d", hours[2:], minute)
	}
	return ""
}

func daysInWords(days, weekdays string) string {
	day, oneDay := number(days, 31)
	switch {
	case days == "*" && weekdays == "*":
		return "Every day"
	case oneDay && weekdays == "*":
		return fmt.Sprintf("On day %d of the month", day)
	case days != "*":
		return ""
	}
	var parts []string
	for part := range strings.SplitSeq(weekdays, ",") {
		names := strings.SplitN(part, "-", 2)
		for i, name := range names {
			if names[i] = weekday(name); names[i] == "" {
				return ""
			}
		}
		parts = append(parts, strings.Join(names, " to "))
	}
	return "Every " + strings.Join(parts, ", ")
}

func weekday(field string) string {
	day, isNumber := number(field, 6)
	if !isNumber {
		day = slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(field))
	}
	if day < 0 {
		return ""
	}
	return time.Weekday(day).String()
}

func number(field string, highest int) (int, bool) {
	n, err := strconv.Atoi(field)
	return n, err == nil && n >= 0 && n <= highest
}

// isEvenStep reports whether a field is */N with equal gaps. Cron starts counting again at each hour or day.
func isEvenStep(field string, cycle int) bool {
	step, isStep := strings.CutPrefix(field, "*/")
	n, isNumber := number(step, cycle-1)
	return isStep && isNumber && n > 1 && cycle%n == 0
}
