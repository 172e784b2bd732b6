# Only two tools, as a small model is confused by more, and a CPU reads their descriptions slowly.
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: read-and-ask}
spec:
  permissions: {allow: [read_file, write_file]}
  gating:
    default: approve
    rules:
      - {tools: [read_file], action: allow}
