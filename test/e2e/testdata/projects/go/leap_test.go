package calendar

import "testing"

func TestCentury(t *testing.T) {
	if IsLeap(1900) {
		t.Error("1900 is no leap year")
	}
}
