package workspace

// Link says that a path leads to another one by way of symbolic links. Both are clean, and in the workspace.
type Link struct{ Name, Target string }

// AnyName is the Name of a Link to a git directory whose history is unknown, and which may so hold any file.
const AnyName = ""
