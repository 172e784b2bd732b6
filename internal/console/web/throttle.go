package web

import "time"

// Throttle reports a watch's changes at most once in an interval, for a page that is costly to make. No change is lost.
func Throttle(interval time.Duration, watch Watch) Watch {
	return func(r *Request, changed func()) error {
		pending, done := make(chan struct{}, 1), make(chan struct{})
		defer close(done)
		go func() {
			for {
				select {
				case <-pending:
					changed()
					time.Sleep(interval)
				case <-done:
					return
				}
			}
		}()
		return watch(r, func() {
			select {
			case pending <- struct{}{}:
			default:
			}
		})
	}
}
