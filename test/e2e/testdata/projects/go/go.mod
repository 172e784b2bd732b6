module example.com/calendar

go 1.19

require example.com/divides v1.0.0
