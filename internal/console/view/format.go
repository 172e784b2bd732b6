package view

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/resource/money"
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

// Count returns a number and its noun, such as "1 call" or "2,000 calls".
func Count[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Duration gives a length of time in its two largest units, up to hours.
func Duration(d time.Duration) string {
	if d > 0 && d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	switch seconds := int64(d.Round(time.Second) / time.Second); {
	case seconds < 60:
		return fmt.Sprintf("%d s", max(seconds, 0))
	case seconds < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", seconds/60, seconds%60), " 0 s")
	case seconds < 100*3600:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60), " 0 min")
	default:
		return Number(seconds/3600) + " h"
	}
}

// Cost gives what a run has cost, for a row of a list. It returns "" before the model's first reply.
func Cost(used v1alpha1.Usage) string {
	if used.Turns == 0 && used.Spending == (v1alpha1.Spending{}) {
		return ""
	}
	return money.OfRun(used).Rounded().String()
}

// Sentence returns an error's message with a capital letter, and without any advice that is meant for a terminal.
func Sentence(err error) string {
	return Capitalize(ownWebhook.ReplaceAllString(client.WithoutCommand(err), ""))
}

// ownWebhook matches what the API server puts before a refusal by Gatehouse. The name of another webhook is worth showing.
var ownWebhook = regexp.MustCompile(`^admission webhook "[a-z.-]+\.gatehouse\.dev" denied the request: `)

// Capitalize gives a text a capital first letter.
func Capitalize(s string) string {
	if s == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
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
