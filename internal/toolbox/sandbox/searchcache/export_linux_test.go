package searchcache

var (
	AddWatch       = &addWatch
	WatchLimitFile = &watchLimitFile
)
