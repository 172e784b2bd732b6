files:
  out/deep/é.md: |
    é
  out/x: |
    x
journal:
- model: openai:m
  run: run
  sandbox: Bubblewrap
  text: Do the work.
  time: "2026-12-25T16:03:33.951140949Z"
  type: start
  v: 1
- connection:
    address: 127.0.0.1
    host: 127.0.0.1
    port: 39315
    received: 2738
    sent: 1646
  time: "2026-12-25T16:03:34.242131665Z"
  type: connection
  v: 1
- commit: 39b760705bca68669f4074751f6b5bf79d3c8aec
  time: "2026-12-25T16:03:34.535111176Z"
  type: workspace
  v: 1
- calls:
  - arguments: '{"command":"echo new >a; mkdir -p out/deep; echo é >out/deep/é.md;
      echo x >out/x"}'
    id: "1.1"
    name: run_command
  model: openai:m
  time: "2026-12-25T16:03:34.563576502Z"
  turn: 1
  type: turn
  usage:
    cachedInputTokens: 0
    inputTokens: 1240
    outputTokens: 27
  v: 1
- action: allow
  call: "1.1"
  reason: ToolPolicy/p gating.default
  rule: ToolPolicy/p gating.default
  time: "2026-12-25T16:03:34.564950244Z"
  tool: run_command
  type: verdict
  v: 1
- call: "1.1"
  digest: sha256:0de51ff5f17adfd261a27c766e8e49e5267ae5cb10130c9a792efa2285542f2a
  time: "2026-12-25T16:03:34.565001761Z"
  tool: run_command
  type: intent
  v: 1
- call: "1.1"
  text: '[Exit status 0.]'
  time: "2026-12-25T16:03:34.64065852Z"
  type: result
  v: 1
- model: openai:m
  text: Done.
  time: "2026-12-25T16:03:34.647336916Z"
  turn: 2
  type: turn
  usage:
    cachedInputTokens: 1240
    inputTokens: 1275
    outputTokens: 5
  v: 1
- phase: Succeeded
  reason: Completed
  text: The model gave its answer.
  time: "2026-12-25T16:03:34.865628813Z"
  type: end
  v: 1
patch: |
  diff --git a/a b/a
  index 3367afd..3e75765 100644
  --- a/a
  +++ b/a
  @@ -1 +1 @@
  -old
  +new
