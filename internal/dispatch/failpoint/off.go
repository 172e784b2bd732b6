//go:build !chaos

package failpoint

// Reach says that a run's call is at a point, and returns when the tests let it go on.
func Reach(Point, string, string) {}

// Broken reports whether a run is to repeat its interrupted calls, so that the tests' checker can be seen to fail.
func Broken(string) bool { return false }
