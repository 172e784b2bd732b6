package egress

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// RetryAfter returns the wait that a response asks for, or zero. It reads Retry-After, as seconds or as a date, and
// the Retry-After-Ms of OpenAI and Azure. Neither net/http nor our SDKs export a parser for these headers.
func RetryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms, math.MaxInt32) * float64(time.Millisecond))
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
