package script_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

var _ = Describe("A script that a harness asks", func() {
	BeforeEach(func() { put(`turns: [{calls: [{tool: sh}]}, {say: "{{.Last}}", calls: [{tool: sh}]}]`) })

	It("follows Claude Code's resumed session, and calls the tool by its prefixed name", func() {
		reply := call(http.MethodPost, "/v1/messages?beta=true", `{"model":"org/m","max_tokens":9,
			"tools":[{"name":"mcp__gate__sh","input_schema":{}}],"messages":[
			{"role":"user","content":"Go."}, {"role":"system","content":"Today is Friday."},
			{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"mcp__gate__sh","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"interrupted"}]},
			{"role":"assistant","content":"No response requested."}, {"role":"user","content":"It ran."}]}`).Body.String()
		Expect(gjson.Get(reply, "[content.0.text,content.1.name]").Raw).To(MatchJSON(`["interrupted\nIt ran.","mcp__gate__sh"]`), reply)
	})

	It("goes on at the turn that the prompt names, if the session has lost turns", func() {
		reply := call(http.MethodPost, "/v1/messages", `{"model":"org/m","max_tokens":9,"messages":[{"role":"user","content":"Go."},
			{"role":"user","content":"[From Gatehouse, which runs this session, before turn 2.]\n\nIt ran."}]}`).Body.String()
		Expect(gjson.Get(reply, "content.0.text").Str).To(HaveSuffix("It ran."), reply)
	})

	It("follows Codex's resumed session, and calls the tool in its namespace", func() {
		reply := call(http.MethodPost, "/v1/responses", `{"model":"org/m","store":false,
			"tools":[{"type":"namespace","name":"mcp__gate","tools":[{"type":"function","name":"sh"}]}],"input":[
			{"type":"message","role":"developer","content":"Be brief."}, {"type":"message","role":"user","content":"Go."},
			{"type":"function_call","call_id":"a","namespace":"mcp__gate","name":"sh","arguments":"{}"},
			{"type":"function_call_output","call_id":"a","output":[{"type":"input_text","text":"aborted"}]},
			{"type":"message","role":"user","content":"It ran."}]}`).Body.String()
		Expect(gjson.Get(reply, "[output.1.content.0.text,output.2.namespace,output.2.name]").Raw).To(MatchJSON(`["aborted\nIt ran.","mcp__gate","sh"]`), reply)
	})
})
