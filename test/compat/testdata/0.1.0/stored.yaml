recorded:
  metadata:
    annotations:
      gatehouse.dev/admitted: "2026-12-25T16:04:05Z"
      gatehouse.dev/creator: admin
    creationTimestamp: "2026-12-25T16:04:05Z"
    generation: 2
    name: recorded
    namespace: test-5bzdh
    resourceVersion: "280"
    uid: 52bd6468-c23b-4fe2-afea-ac335df5bcdc
  spec:
    deps:
      region: eu
    limits:
      turns: 9
    model:
      baseURL: http://127.0.0.1:1/v1
      name: custom:test
    policyRef:
      name: recorded
    prompt: Work.
    workspace:
      git:
        url: https://git.example.com/app.git
  status:
    agentID: TM3FCRHEVIWKKWV2RIIQQTTFS4
    attempts: 1
    commit: 0123456789abcdef0123456789abcdef01234567
    completionTime: "2026-12-25T16:04:07Z"
    conditions:
    - lastTransitionTime: "2026-12-25T16:04:07Z"
      message: It ended.
      observedGeneration: 2
      reason: Completed
      status: "True"
      type: Finished
    - lastTransitionTime: "2026-12-25T16:04:07Z"
      message: It ended.
      observedGeneration: 2
      reason: Completed
      status: "True"
      type: Succeeded
    - lastTransitionTime: "2026-12-25T16:04:05Z"
      message: It ended.
      observedGeneration: 2
      reason: Completed
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-25T16:04:07Z"
      message: It ended.
      observedGeneration: 2
      reason: Completed
      status: "False"
      type: Stalled
    journalBytes: 200
    observedGeneration: 2
    output: Done.
    outputs:
      bytes: 1202
      configMaps:
      - recorded-52bd6-out-c9fdb18dacac-00
      - recorded-52bd6-out-c9fdb18dacac-01
      - recorded-52bd6-out-c9fdb18dacac-02
      digest: sha256:c9fdb18dacaca611a7ec11321bdd0131d763861dc57f381e4b08864c46b96b8f
    phase: Succeeded
    podName: recorded-52bd6-1
    podUID: bef2c102-8005-49ea-817d-d712d4327957
    result:
      count: 3
    sandbox: Bubblewrap
    startTime: "2026-12-25T16:04:05Z"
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
recorded-52bd6-out-c9fdb18dacac-00:
  binaryData:
    part: H4sIAAAAAAAA/+zRTQrCMBAF4KxzitmHaWeaJtnmKmOT/oBUsRU9vpidXQlSRPDbvM2D5DHdKPOQl+osazeqfRAR+bYtSUTbJG6CYmfZOubQeEXMgVgB7fSfF9dllYuij9/ajvsRaep7QBymFaQWONSipznlO1jrg/SpqmwOLngHXI6oEfHZ1MaY0o4RkMEwxKjxdEzazPmmvz3r702PAAAA//83+WnsAAQAAB+LCAAAAAAAAP/slk2OhCAQRlnPKTiBFhTIavaznCuQgWSSidH4k/FKnsOLdXTTgdht0oIdI2+DK6Xy1avyv2r+2lr/2Lzqu5xEAQBASbmcAOCfyzOTyFAypnhBgHGQklAZ5zoufdvphgDsfY9f3Elw8zfW1uGb4IX8leIp/yNYyf9bD19WG9u0GeRZaXZ/40Hu9/wFc3oBmEBUhA5BKtwgVP4nBZHWuvv9XOmDacxK8/HuCyaispJ7COUdZqkLIZ7Mf/TmP2IhCD3EyYvP/2lMhl8Z1/84G3fbf+7///F5/yf/4zMk/S/NLQAA//8UGOfJABAAAB+LCAAAAAAAAP/Kyi8tykvM0csqzs/LYaANMDAwMDAzMQHTBgYG6LSRuakZg6GpsaGxqaGhuZEZg4GhkYGBMYOCAY3cgwJKi0sSixgMKLYL3XM=
  immutable: true
  metadata:
    creationTimestamp: "2026-12-25T16:04:07Z"
    labels:
      app.kubernetes.io/managed-by: gatehouse
      gatehouse.dev/run: recorded
    name: recorded-52bd6-out-c9fdb18dacac-00
    namespace: test-5bzdh
    ownerReferences:
    - apiVersion: gatehouse.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: AgentRun
      name: recorded
      uid: 52bd6468-c23b-4fe2-afea-ac335df5bcdc
    resourceVersion: "279"
    uid: 194ebcb5-29be-46a0-bc82-baedf8ea5ec5
recorded-52bd6-out-c9fdb18dacac-01:
  binaryData:
    part: QwQAAgAA//8VxLivAAIAAB+LCAAAAAAAAP/slM+O5CYQxnPOU6A6ezyADdistIf8OeQWKXPKziqiodxtjQ2WwdO9Gs0D7XPsi0V4Jitvkk28965DS6Zo6sdXX/EEj6BZAakfETRwyuUN4zdc3DGpaaWrqmwFYzVt6/Z3KCB9mPK+mMycoIB58aDX3wLG4HAADWFCb3o9QgHReHcIF9Dww3I4DHiezZQPwUsCDT8Fkk5IzmF+KOH5+/9FqUtec1YxKcUGxQbv0aY+ZIbNh36CU4i5DuOqpCUtGRQwhTmBrtqKiQKMczPG+LctEX0CzWQtC5jRYv+IDjRXVfO8C1JUgjHGlNxA5jvGyVhcGcexz1xVe1CSKioO1shGyrarqaqVYJ08iEOnWlfZxqDdp42QlVBSUL4pm5b5K51ZM/lEa4Yhgn73BL3LQqwSeLOWmRf/R6Y13kEBZj4uI/qU9Xq6h9fEPeh7QHsKxOOZvDVvyPjg+pncTCQs6dYhTm/Imv/0kbz9a+n208dydK+Jy8v65R6e4fl9AUs0R8z96/20pLvwgD6CZrymGdee0P2yTdACwpI2C1ztbJSsW0F5XW8Ue8TZ9TZbOwvzWZAUwvBPQV6NBmYYwnmdhiGfcRfC8GsYevvhdiJHk3p/LB12ZhnWkUET138=
  immutable: true
  metadata:
    creationTimestamp: "2026-12-25T16:04:07Z"
    labels:
      app.kubernetes.io/managed-by: gatehouse
      gatehouse.dev/run: recorded
    name: recorded-52bd6-out-c9fdb18dacac-01
    namespace: test-5bzdh
    ownerReferences:
    - apiVersion: gatehouse.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: AgentRun
      name: recorded
      uid: 52bd6468-c23b-4fe2-afea-ac335df5bcdc
    resourceVersion: "279"
    uid: 194ebcb5-29be-46a0-bc82-baedf8ea5ec5
recorded-52bd6-out-c9fdb18dacac-02:
  binaryData:
    part: /de2nfyCUqYk2/D3PmX77sF3/RHX+Ygnw4XU1KFgXSc6pozrHJfMcGWVlNhg3aLgUhkU9sAoq6htjWo5dobzRoiad9zsg5Y1laIRW5fOGF+k+ZL55ZF49/OlTyQmk5ZIaPl+bxVVVbJl8huGgW8eJo8lfN2ISvyrEV8c+qUXxT4rNlJI3jSs2vDi2qXpZGL++m2xFtGh21roxzBOA6Z18ZX97oRkvSI5mkckfYrE+HjGOT+x313jGte4xuf4MwAA///OvV12AAoAAA==
  immutable: true
  metadata:
    creationTimestamp: "2026-12-25T16:04:07Z"
    labels:
      app.kubernetes.io/managed-by: gatehouse
      gatehouse.dev/run: recorded
    name: recorded-52bd6-out-c9fdb18dacac-02
    namespace: test-5bzdh
    ownerReferences:
    - apiVersion: gatehouse.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: AgentRun
      name: recorded
      uid: 52bd6468-c23b-4fe2-afea-ac335df5bcdc
    resourceVersion: "279"
    uid: 194ebcb5-29be-46a0-bc82-baedf8ea5ec5
