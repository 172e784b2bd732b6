package view

import (
	"fmt"
	"net/url"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Tone is the colour of a badge or a notice. Its value is a CSS class.
type Tone string

// The tones.
const (
	Neutral Tone = "neutral"
	Active  Tone = "active"
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// ToneOf returns the tone of a phase of a run, a batch or an Approval.
func ToneOf(phase string) Tone {
	switch phase {
	case string(v1alpha1.RunRunning):
		return Active
	case string(v1alpha1.RunSucceeded), string(v1alpha1.ApprovalApproved):
		return Good
	case string(v1alpha1.RunAwaitingApproval), string(v1alpha1.ApprovalExpired):
		return Warning
	case string(v1alpha1.RunFailed), string(v1alpha1.ApprovalRejected):
		return Bad
	}
	return Neutral
}

// PhaseLabel returns a phase in words. An object that the manager has not seen yet is pending.
func PhaseLabel(phase string) string {
	switch phase {
	case "":
		return string(v1alpha1.RunPending)
	case string(v1alpha1.RunAwaitingApproval):
		return "Awaiting approval"
	}
	return phase
}

// Number groups a number's thousands.
func Number[N int | int32 | int64](n N) string { return humanize.Comma(int64(n)) }

// Sentence returns an error's message with a capital letter.
func Sentence(err error) string {
	message := err.Error()
	first, size := utf8.DecodeRuneInString(message)
	return string(unicode.ToUpper(first)) + message[size:]
}

// IsWebAddress reports whether an address that a run reports may be a link.
func IsWebAddress(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
}

// relative must agree with the function of that name in static/time.js.
func relative(d time.Duration) string {
	amount := fmt.Sprintf("%d s", d.Abs()/time.Second)
	switch size := d.Abs(); {
	case size >= 48*time.Hour:
		amount = fmt.Sprintf("%d days", size/(24*time.Hour))
	case size >= 2*time.Hour:
		amount = fmt.Sprintf("%d h", size/time.Hour)
	case size >= time.Minute:
		amount = fmt.Sprintf("%d min", size/time.Minute)
	}
	if d > 0 {
		return "in " + amount
	}
	return amount + " ago"
}
