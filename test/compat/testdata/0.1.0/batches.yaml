csv:
  items:
    binaryData:
      items.csv: bmFtZQoiYSwgYiIKw6kK
    immutable: true
    metadata:
      annotations:
        gatehouse.dev/creator: admin
      creationTimestamp: "2026-12-25T16:04:08Z"
      labels:
        gatehouse.dev/batch: csv
      name: csv-32d87-items
      namespace: test-bw7fz
      ownerReferences:
      - apiVersion: gatehouse.dev/v1alpha1
        blockOwnerDeletion: true
        controller: true
        kind: AgentBatch
        name: csv
        uid: 32d87c8c-fcf1-4836-a7bd-0c5ff100b7ee
      resourceVersion: "336"
      uid: c1c888c7-9d3f-4d4c-add7-5e801c1a1bce
  prompts:
  - Audit a, b
  - Audit é
  spec:
    itemsFrom:
      configMapKeyRef:
        key: items.csv
        name: csv
    template:
      spec:
        model:
          baseURL: http://model/v1
          name: custom:m
        prompt: Audit {{ item.name }}
json:
  items:
    binaryData:
      items.json: W3sibmFtZSI6ICJhLCBiIn0sIHsibmFtZSI6ICLDqSJ9XQ==
    immutable: true
    metadata:
      annotations:
        gatehouse.dev/creator: admin
      creationTimestamp: "2026-12-25T16:04:09Z"
      labels:
        gatehouse.dev/batch: json
      name: json-b5bff-items
      namespace: test-bw7fz
      ownerReferences:
      - apiVersion: gatehouse.dev/v1alpha1
        blockOwnerDeletion: true
        controller: true
        kind: AgentBatch
        name: json
        uid: b5bffcd4-283e-4d33-b34a-4f8cfd7bcc2d
      resourceVersion: "347"
      uid: 2cbe84d8-134f-4fc9-ac60-92511da013dd
  prompts:
  - Audit a, b
  - Audit é
  spec:
    itemsFrom:
      configMapKeyRef:
        key: items.json
        name: json
    template:
      spec:
        model:
          baseURL: http://model/v1
          name: custom:m
        prompt: Audit {{ item.name }}
jsonl:
  items:
    binaryData:
      items.jsonl: eyJuYW1lIjogImEsIGIifQp7Im5hbWUiOiAiw6kifQo=
    immutable: true
    metadata:
      annotations:
        gatehouse.dev/creator: admin
      creationTimestamp: "2026-12-25T16:04:09Z"
      labels:
        gatehouse.dev/batch: jsonl
      name: jsonl-4db66-items
      namespace: test-bw7fz
      ownerReferences:
      - apiVersion: gatehouse.dev/v1alpha1
        blockOwnerDeletion: true
        controller: true
        kind: AgentBatch
        name: jsonl
        uid: 4db668e3-90e7-4159-b429-85f30f007135
      resourceVersion: "358"
      uid: 456c34cb-980e-46a9-bb59-bdda3f05544f
  prompts:
  - Audit a, b
  - Audit é
  spec:
    itemsFrom:
      configMapKeyRef:
        key: items.jsonl
        name: jsonl
    template:
      spec:
        model:
          baseURL: http://model/v1
          name: custom:m
        prompt: Audit {{ item.name }}
yaml:
  items:
    binaryData:
      items.yaml: LSBuYW1lOiBhLCBiCi0gbmFtZTogw6kK
    immutable: true
    metadata:
      annotations:
        gatehouse.dev/creator: admin
      creationTimestamp: "2026-12-25T16:04:09Z"
      labels:
        gatehouse.dev/batch: yaml
      name: yaml-955d8-items
      namespace: test-bw7fz
      ownerReferences:
      - apiVersion: gatehouse.dev/v1alpha1
        blockOwnerDeletion: true
        controller: true
        kind: AgentBatch
        name: yaml
        uid: 955d8b57-2f8b-45f7-9915-19f026b5af56
      resourceVersion: "369"
      uid: 63ae4cd8-5f5e-48bf-994c-3f7753a1663f
  prompts:
  - Audit a, b
  - Audit é
  spec:
    itemsFrom:
      configMapKeyRef:
        key: items.yaml
        name: yaml
    template:
      spec:
        model:
          baseURL: http://model/v1
          name: custom:m
        prompt: Audit {{ item.name }}
