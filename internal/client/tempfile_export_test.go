package client

// NewTempFile lets a test fill the room for temporary files without writing to them.
var NewTempFile = newTempFile
