package sandbox

import "regexp"

var writeRefusals = map[string]*regexp.Regexp{
	Bubblewrap: regexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|readonly database`),
	Landlock:   regexp.MustCompile(`(?i)permission denied|\bEACCES\b|readonly database`),
}

// WriteRefusal matches what programs print when this sandbox refuses a write.
func (s *Sandbox) WriteRefusal() *regexp.Regexp { return writeRefusals[s.config.Backend] }
