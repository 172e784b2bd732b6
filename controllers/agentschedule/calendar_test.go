package agentschedule

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func utc(stamp string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", stamp)
	Expect(err).To(Succeed())
	return t
}

func inBerlin(schedule string) (calendar, error) {
	zone, err := loadZone("Europe/Berlin")
	Expect(err).To(Succeed())
	return parseCalendar(schedule, zone)
}

var _ = DescribeTable("The next time, in UTC", func(schedule, after, want string) {
	c, err := inBerlin(schedule)
	Expect(err).To(Succeed())
	Expect(c.Next(utc(after))).To(BeTemporally("==", utc(want)))
	Expect(c.Latest(utc("1990-01-01 00:00"), utc(want).Add(30*time.Second))).To(BeTemporally("==", utc(want)))
	Expect(c.Latest(utc(want), utc(want).Add(30*time.Second))).To(BeZero())
},
	Entry("in winter", "0 3 * * *", "2026-03-27 12:00", "2026-03-28 02:00"),
	Entry("in summer", "0 3 * * *", "2026-03-28 12:00", "2026-03-29 01:00"),
	Entry("leaves out a time that the clocks skip", "30 2 * * *", "2026-03-28 12:00", "2026-03-30 00:30"),
	Entry("has a time that they repeat twice", "30 2 * * *", "2026-10-25 00:30", "2026-10-25 01:30"),
	Entry("years away", "0 1 29 2 *", "2024-03-01 00:00", "2028-02-29 00:00"),
)

var _ = DescribeTable("A week's times are those that the clocks show", func(name, from string) {
	zone, err := loadZone(name)
	Expect(err).To(Succeed())
	for day := range time.Weekday(7) {
		c, err := parseCalendar(fmt.Sprintf("15 0,2,9 * * %d", day), zone)
		Expect(err).To(Succeed())
		last := utc(from)
		for t := last; t.Before(utc(from).AddDate(0, 0, 9)); t = t.Add(15 * time.Minute) {
			if local := t.In(zone); local.Weekday() == day && slices.Contains([]string{"00:15", "02:15", "09:15"}, local.Format("15:04")) {
				Expect(c.Next(last)).To(BeTemporally("==", t))
				last = t
			}
		}
	}
},
	Entry("where they skip midnight, in the west", "America/Santiago", "2026-09-02 00:00"),
	Entry("and in the east", "Africa/Cairo", "2026-04-20 00:00"),
	Entry("where they repeat it", "America/Havana", "2026-10-28 00:00"),
	Entry("where they shift by half an hour", "Australia/Lord_Howe", "2026-09-30 00:00"),
	Entry("where a day was left out", "Pacific/Apia", "2011-12-26 00:00"),
	Entry("at the end of a leap year", "Europe/Berlin", "2040-12-27 00:00"),
)

var _ = DescribeTable("A schedule is refused", func(schedule, says string) {
	Expect(inBerlin(schedule)).Error().To(MatchError(ContainSubstring(says)))
},
	Entry(nil, "0 3 * *", "is not like"),
	Entry(nil, "TZ=UTC", "give that as timeZone"),
	Entry(nil, "@every 1s", "no fixed times"),
	Entry(nil, "0 0 30 2 *", "never comes"),
)
