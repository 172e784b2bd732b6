# The deps for ../stock-lookup.yaml. In a cluster, this is an AgentRun's spec.deps.
reserveWithoutAsking: 10
stock:
  A-100: 42
  B-200: 0
  "1001": 7
