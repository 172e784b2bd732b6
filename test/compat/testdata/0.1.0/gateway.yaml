agentHeader: Gatehouse-Agent
audience: gatehouse.dev/gateway
manifests:
- |
  apiVersion: gatehouse.dev/v1alpha1
  kind: ToolPolicy
  metadata: {name: recorded}
  spec: {profile: coding, gating: {default: approve}}
- |
  apiVersion: gatehouse.dev/v1alpha1
  kind: AgentRun
  metadata: {name: recorded}
  spec: {prompt: Work., model: {name: "custom:test", baseURL: "http://127.0.0.1:1/v1"}, policyRef: {name: recorded}, deps: {region: eu}, workspace: {git: {url: "https://git.example.com/app.git"}}}
outcome:
  archive: sha256:c9fdb18dacaca611a7ec11321bdd0131d763861dc57f381e4b08864c46b96b8f
  claimedBy: first
  commit: 0123456789abcdef0123456789abcdef01234567
  hoursToDecide: 1
  journalBytes: 200
  output: Done.
  phase: Succeeded
  request:
    approvers:
      users:
      - alice
    arguments:
      content: hello
      path: notes.txt
    argumentsDigest: sha256:1364f67a721a6129476168654cfca059d714eeebcf4f946fd3566fea62f7d8e1
    callID: "1.1"
    excludedApprover: admin
    preview: +hello
    reason: ToolPolicy/recorded gating.default
    rehearsal:
      completed: true
      created:
      - notes.txt
      message: It ended.
    resolvedPath: notes.txt
    run: recorded
    runScope: later writes
    summary: notes.txt
    tool: write_file
  result:
    count: 3
  sandbox: Bubblewrap
  usage:
    cachedInputTokens: 40
    inputTokens: 100
    modelErrors:
      unavailable: 1
    outputTokens: 20
    toolCalls: 3
    turns: 3
    verdicts:
      allow: 1
      approve: 1
      block: 1
steps:
- answer: |
    {}
  request: '{"sandbox":"Bubblewrap"}'
  route: /v1/start
  status: 200
- answer: |
    {"revision":"05a193fad62356a3f5ea2589","run":"recorded","namespace":"test-5bzdh","uid":"52bd6468-c23b-4fe2-afea-ac335df5bcdc","spec":{"prompt":"Work.","model":{"name":"custom:test","baseURL":"http://127.0.0.1:1/v1"},"policyRef":{"name":"recorded"},"deps":{"region":"eu"},"workspace":{"git":{"url":"https://git.example.com/app.git"}}},"policies":[{"apiVersion":"gatehouse.dev/v1alpha1","kind":"ToolPolicy","metadata":{"name":"recorded"},"spec":{"gating":{"default":"approve"},"profile":"coding"}}],"injected":{}}
  request: '{}'
  route: /v1/sync
  status: 200
- answer: |
    {}
  request: '{"usage":{"turns":2,"toolCalls":3,"inputTokens":100,"cachedInputTokens":40,"outputTokens":20,"verdicts":{"allow":1,"approve":1,"block":1},"modelErrors":{"unavailable":1}},"commit":"0123456789abcdef0123456789abcdef01234567","journalBytes":100,"waiting":{"reason":"APIKeyRefused","message":"Mend
    the key."},"warning":{"reason":"ModelFallback","message":"Another model took over."}}'
  route: /v1/progress
  status: 200
- kubectl:
  - patch
  - agentrun
  - recorded
  - --type=merge
  - '-p={"spec": {"limits": {"turns": 9}}}'
- answer: |
    {"revision":"b8ed403fe5a28332581d8edf","run":"recorded","namespace":"test-5bzdh","uid":"52bd6468-c23b-4fe2-afea-ac335df5bcdc","spec":{"prompt":"Work.","model":{"name":"custom:test","baseURL":"http://127.0.0.1:1/v1"},"policyRef":{"name":"recorded"},"deps":{"region":"eu"},"workspace":{"git":{"url":"https://git.example.com/app.git"}},"limits":{"turns":9}},"policies":[{"apiVersion":"gatehouse.dev/v1alpha1","kind":"ToolPolicy","metadata":{"name":"recorded"},"spec":{"gating":{"default":"approve"},"profile":"coding"}}],"journalBytes":100,"modelErrors":{"unavailable":1},"injected":{}}
  request: '{"revision":"05a193fad62356a3f5ea2589"}'
  route: /v1/sync
  status: 200
- answer: |
    {"name":"recorded-52bd6-1","uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","phase":"Pending"}
  request: '{"number":1,"nonce":"nonce","callID":"1.1","tool":"write_file","args":{"content":"hello","path":"notes.txt"},"resolvedPath":"notes.txt","reason":"ToolPolicy/recorded
    gating.default","timeout":3600000000000,"preview":"+hello","rehearsal":{"completed":true,"message":"It
    ended.","created":["notes.txt"]},"runScope":"later writes","approvers":{"users":["alice"]},"noSelfApproval":true}'
  route: /v1/approvals/ask
  status: 200
- kubectl:
  - patch
  - approval
  - recorded-52bd6-1
  - --as=alice
  - --as-group=system:masters
  - --type=merge
  - '-p={"spec": {"decision": "approve", "scope": "run", "comment": "Go.", "editedArguments":
    {"path": "out/a", "content": "hello"}}}'
- answer: |
    {"name":"recorded-52bd6-1","uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","phase":"Approved","decidedBy":"alice","comment":"Go.","scope":"run","editedArguments":{"content":"hello","path":"out/a"}}
  request: '{"number":1,"uid":"","nonce":"nonce","digest":"sha256:1364f67a721a6129476168654cfca059d714eeebcf4f946fd3566fea62f7d8e1"}'
  route: /v1/approvals/await
  status: 200
- answer: |
    {"name":"recorded-52bd6-1","uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","phase":"Approved","decidedBy":"alice","comment":"Go.","scope":"run","editedArguments":{"content":"hello","path":"out/a"}}
  request: '{"number":1,"uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","nonce":"nonce","claimant":"first","digest":"sha256:1364f67a721a6129476168654cfca059d714eeebcf4f946fd3566fea62f7d8e1"}'
  route: /v1/approvals/claim
  status: 200
- request: '{"number":1,"uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","nonce":"nonce","claimant":"second","digest":"sha256:1364f67a721a6129476168654cfca059d714eeebcf4f946fd3566fea62f7d8e1"}'
  route: /v1/approvals/claim
  status: 422
- answer: |
    {"name":"recorded-52bd6-2","phase":"Deleted"}
  request: '{"number":2,"uid":"f1f4561b-2e3d-4179-a408-60c52dee1796","nonce":"nonce","claimant":"second","digest":"sha256:1364f67a721a6129476168654cfca059d714eeebcf4f946fd3566fea62f7d8e1"}'
  route: /v1/approvals/await
  status: 200
- kubectl:
  - delete
  - toolpolicy
  - recorded
  - --wait=false
- answer: |
    {"revision":"d0564bdc1843ffe4cee45561","run":"recorded","namespace":"test-5bzdh","uid":"52bd6468-c23b-4fe2-afea-ac335df5bcdc","spec":{"prompt":"Work.","model":{"name":"custom:test","baseURL":"http://127.0.0.1:1/v1"},"policyRef":{"name":"recorded"},"deps":{"region":"eu"},"workspace":{"git":{"url":"https://git.example.com/app.git"}},"limits":{"turns":9}},"hold":"There is no ToolPolicy \"recorded\" in this namespace; create it, and the run goes on.","journalBytes":100,"modelErrors":{"unavailable":1},"injected":{}}
  request: '{"revision":"b8ed403fe5a28332581d8edf"}'
  route: /v1/sync
  status: 200
- answer: |
    {}
  request: '{"phase":"Succeeded","reason":"Completed","message":"It ended.","output":"Done.","usage":{"turns":3,"toolCalls":3,"inputTokens":100,"cachedInputTokens":40,"outputTokens":20,"verdicts":{"allow":1,"approve":1,"block":1},"modelErrors":{"unavailable":1}},"result":{"count":3},"commit":"0123456789abcdef0123456789abcdef01234567","journalBytes":200,"archive":"H4sIAAAAAAAA/+zRTQrCMBAF4KxzitmHaWeaJtnmKmOT/oBUsRU9vpidXQlSRPDbvM2D5DHdKPOQl+osazeqfRAR+bYtSUTbJG6CYmfZOubQeEXMgVgB7fSfF9dllYuij9/ajvsRaep7QBymFaQWONSipznlO1jrg/SpqmwOLngHXI6oEfHZ1MaY0o4RkMEwxKjxdEzazPmmvz3r702PAAAA//83+WnsAAQAAB+LCAAAAAAAAP/slk2OhCAQRlnPKTiBFhTIavaznCuQgWSSidH4k/FKnsOLdXTTgdht0oIdI2+DK6Xy1avyv2r+2lr/2Lzqu5xEAQBASbmcAOCfyzOTyFAypnhBgHGQklAZ5zoufdvphgDsfY9f3Elw8zfW1uGb4IX8leIp/yNYyf9bD19WG9u0GeRZaXZ/40Hu9/wFc3oBmEBUhA5BKtwgVP4nBZHWuvv9XOmDacxK8/HuCyaispJ7COUdZqkLIZ7Mf/TmP2IhCD3EyYvP/2lMhl8Z1/84G3fbf+7///F5/yf/4zMk/S/NLQAA//8UGOfJABAAAB+LCAAAAAAAAP/Kyi8tykvM0csqzs/LYaANMDAwMDAzMQHTBgYG6LSRuakZg6GpsaGxqaGhuZEZg4GhkYGBMYOCAY3cgwJKi0sSixgMKLYL3XNDBAACAAD//xXEuK8AAgAAH4sIAAAAAAAA/+yUz47kJhDGc85ToDp7PIAN2Ky0h/w55BYpc8rOKqKh3G2NDZbB070azQPtc+yLRXgmK2+STbz3rkNLpmjqx1df8QSPoFkBqR8RNHDK5Q3jN1zcMalppauqbAVjNW3r9ncoIH2Y8r6YzJyggHnxoNffAsbgcAANYUJvej1CAdF4dwgX0PDDcjgMeJ7NlA/BSwINPwWSTkjOYX4o4fn7/0WpS15zVjEpxQbFBu/Rpj5khs2HfoJTiLkO46qkJS0ZFDCFOYGu2oqJAoxzM8b4ty0RfQLNZC0LmNFi/4gONFdV87wLUlSCMcaU3EDmO8bJWFwZx7HPXFV7UJIqKg7WyEbKtqupqpVgnTyIQ6daV9nGoN2njZCVUFJQvimblvkrnVkz+URrhiGCfvcEvctCrBJ4s5aZF/9HpjXeQQFmPi4j+pT1erqH18Q96HtAewrE45m8NW/I+OD6mdxMJCzp1iFOb8ia//SRvP1r6fbTx3J0r4nLy/rlHp7h+X0BSzRHzP3r/bSku/CAPoJmvKYZ157Q/bJN0ALCkjYLXO1slKxbQXldbxR7xNn1Nls7C/NZkBTC8E9BXo0GZhjCeZ2GIZ9xF8Lwaxh6++F2IkeTen8sHXZmGdaRQRPXf/3Xtp38glKmJNvw9z5l++7Bd/0R1/mIJ8OF1NShYF0nOqaM6xyXzHBllZTYYN2i4FIZFPbAKKuobY1qOXaG80aImnfc7IOWNZWiEVuXzhhfpPmS+eWRePfzpU8kJpOWSGj5fm8VVVWyZfIbhoFvHiaPJXzdiEr8qxFfHPqlF8U+KzZSSN40rNrw4tql6WRi/vptsRbRodta6McwTgOmdfGV/e6EZL0iOZpHJH2KxPh4xjk/sd9d4xrXuMbn+DMAAP//zr1ddgAKAAA="}'
  route: /v1/finish
  status: 200
- request: '{"sandbox":"Bubblewrap"}'
  route: /v1/start
  status: 410
