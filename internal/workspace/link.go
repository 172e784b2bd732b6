package workspace

// Link says that a path leads to another one by way of symbolic links. Both are clean, and in the workspace.
type Link struct{ Name, Target string }
