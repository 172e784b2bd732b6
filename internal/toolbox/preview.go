package toolbox

import (
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
)

func (s *Server) preview(req wire.Request) wire.Reply {
	var preview files.Preview
	switch name := string(req.Path); {
	case req.Program == nil && req.Tool == tool.WriteFile:
		preview = s.files.PreviewWrite(name, rewrite(req))
	case req.Program == nil && req.Tool == tool.EditFile:
		preview = s.files.PreviewEdit(name, replacement(req))
	default:
		preview.Problem = fmt.Errorf("%q has no preview; only write_file and edit_file do", req.Tool)
	}
	if preview.Problem != nil {
		lookAlike := []byte(s.files.LookAlike(string(req.Path)))
		return wire.Reply{Path: lookAlike, Fingerprint: preview.Fingerprint, Text: preview.Problem.Error(), IsError: true}
	}
	return wire.Reply{Fingerprint: preview.Fingerprint, Text: preview.Diff}
}
