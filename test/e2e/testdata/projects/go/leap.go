package calendar

import "example.com/divides"

func IsLeap(year int) bool { return divides.Evenly(4, year) }
