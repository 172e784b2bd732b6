# Every type of entry and every field. The real journal stamps and seals them.
- {type: start, run: notes, unattended: true, creator: bob, repository: "https://git.example.com/app.git", model: "openai:big", harness: codex, sandbox: Bubblewrap, instructions: Be brief., text: "Sum up <é> & \e[2J"}
- {type: policy, policies: [{policy: ToolPolicy/p, generation: 2, digest: "sha256:03"}]}
- {type: earlier, earlier: {type: start, run: first, text: Begin.}}
- type: continue
  run: first
  text: Go on.
  continued: {state: Opened, url: "https://git.example.com/team/api/pulls/7", number: 7, base: main, branch: gatehouse/team/first, commit: abc, sources: [notes.md]}
- {type: workspace, commit: 0123456789abcdef0123456789abcdef01234567}
- {type: instructions, path: AGENTS.md, action: allow, reason: ToolPolicy/p gating.default, text: Use tabs.}
- {type: window, model: "openai:big", window: 16000, text: The server takes 16000 tokens.}
- type: turn
  turn: 1
  model: openai:big
  text: I will look.
  calls: [{id: "1.1", name: run_command, arguments: '{"command":"make"}', extra: {signature: abc}}]
  reasoning: [{type: thinking, thinking: Hm., signature: abc}]
  usage: {inputTokens: 100, cachedInputTokens: 40, cacheWriteInputTokens: 10, outputTokens: 20}
  cost: "0.0005"
  activeMillis: 1200
- {type: call, call: "1.1", tool: count}
- {type: verdict, call: "1.1", tool: run_command, action: approve, rule: gating.default, reason: ToolPolicy/p gating.default, path: out, symlinks: [{name: locked, target: out, protected: true}], audit: [would block]}
- {type: rehearsal, call: "1.1", tool: run_command, digest: "sha256:01"}
- {type: checkpoint, call: "1.1", state: {asked: 1}}
- {type: leave, reason: Parked, text: It waits for a decision.}
- {type: resume, sandbox: Landlock}
- {type: approval, call: "1.1", approval: notes-1, phase: Approved, decidedBy: alice, scope: run, text: Go., arguments: {command: make all}}
- {type: intent, call: "1.1", tool: run_command, digest: "sha256:02", approval: notes-1}
- {type: connection, call: "1.1", connection: {host: example.com, port: 443, address: 192.0.2.1, credential: true, sent: 10, received: 20}}
- {type: connection, call: "1.1", connection: {host: example.org, port: 80, refused: no rule allows it}}
- {type: connection, call: "1.1", connection: {omitted: 3}}
- {type: result, call: "1.1", text: It fai, whole: It failed., isError: true, patch: {count: 7}}
- {type: deps, call: "1.1", patch: {count: 7}}
- {type: overflow, model: "openai:big", window: 8000, text: The request is too long.}
- {type: compaction, compaction: {dropped: 1, stubbed: 1, limit: 2000, instructions: 3000, reasoning: 1, before: 9000, after: 4000}, text: One turn is left out.}
- {type: dropReasoning, model: "openai:big", text: The signature is invalid.}
- {type: fallback, model: "anthropic:spare", modelIndex: 1, reason: ModelUnavailable, text: The server is down.}
- {type: turn, turn: 2, model: "anthropic:spare", text: I canno, truncated: true, refused: true}
- {type: harness, reason: Session, turn: 2, text: 0d}
- {type: notice, reason: AnswerCut, text: Your answer was cut.}
- {type: verify, call: 2.verify, text: make test}
- {type: target, publication: {base: main, branch: gatehouse/team/notes}}
- {type: proposal, call: publish.1, digest: 0b, publication: {base: main, branch: gatehouse/team/notes, parent: 0a, tree: 0b}}
- {type: commit, call: publish.1, commit: 0c, text: Sum up the changes, publication: {parent: 0a, tree: 0b, time: 1767323045, entries: 24, number: 7, latest: 7}}
- {type: push, call: publish.1, commit: 0c, text: The branch is 1 commit behind.}
- {type: pullRequest, phase: Updated, commit: 0c, publication: {url: "https://git.example.com/app/pulls/7", number: 7}}
- {type: cut, text: "To fit its store, this copy of the journal has tool results cut to 8192 bytes."}
- {type: end, phase: Failed, reason: VerifyFailed, text: The tests fail., cancelledBy: alice}
