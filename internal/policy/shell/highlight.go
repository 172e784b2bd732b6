package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxHighlighted is the length of the longest command that Highlight parses.
const maxHighlighted = 64 << 10

// Role is what a piece of a command is to the shell.
type Role uint8

// The roles.
const (
	RolePlain Role = iota
	// RoleSyntax is an operator or a keyword.
	RoleSyntax
	RoleProgram
	RoleQuoted
	RoleExpansion
	RoleComment
)

// Span is a piece of a command.
type Span struct {
	Text string
	Role Role
}

// Highlight splits a command into spans that join to exactly the command. If the command is long, does not parse, or
// may be read differently by bash, it is one plain span, as a wrong colour could pass code off as a comment.
func Highlight(command string) (spans []Span) {
	file := parseForDisplay(command)
	if file == nil {
		return []Span{{Text: command}}
	}
	roles, start := rolesOf(file, len(command)), 0
	for i := range command {
		if roles[i] != roles[start] {
			spans, start = append(spans, Span{command[start:i], roles[start]}), i
		}
	}
	return append(spans, Span{command[start:], roles[start]})
}

func parseForDisplay(command string) *syntax.File {
	if command == "" || len(command) > maxHighlighted || strings.Contains(command, "\x00") {
		return nil
	}
	source := strings.ReplaceAll(command, "\r", hiddenReturn)
	file, err := parseFile(source)
	if err != nil || endComments(file, source) != source {
		return nil
	}
	return file
}

// rolesOf returns the role of each byte. A node comes before its children, which paint over it.
func rolesOf(file *syntax.File, size int) []Role {
	roles := make([]Role, size)
	paint := func(node syntax.Node, role Role) {
		for i := int(node.Pos().Offset()); i < min(int(node.End().Offset()), size); i++ {
			roles[i] = role
		}
	}
	for i := range roles {
		roles[i] = RoleSyntax
	}
	words := map[*syntax.Word]Role{}
	for _, node := range nodesOf(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				words[node.Args[0]] = RoleProgram
			}
		case *syntax.Redirect:
			words[node.Hdoc] = RoleQuoted
		case *syntax.Word:
			if len(node.Parts) > 0 {
				paint(node, words[node])
			}
		case *syntax.Assign:
			paint(node, RolePlain)
		case *syntax.SglQuoted, *syntax.DblQuoted:
			paint(node, RoleQuoted)
		case *syntax.ParamExp, *syntax.ArithmExp:
			paint(node, RoleExpansion)
		case *syntax.CmdSubst, *syntax.ProcSubst:
			paint(node, RoleSyntax)
		case *syntax.Comment:
			paint(node, RoleComment)
		}
	}
	return roles
}
