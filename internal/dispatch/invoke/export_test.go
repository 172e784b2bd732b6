package invoke

// SessionOf returns the session with which the proxy serves a job's process.
var SessionOf = Network.session
