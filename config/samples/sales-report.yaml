# A run under the policy in secure-assistant.yaml. It needs a Secret with the model's key:
#   kubectl create secret generic llm --from-literal=apiKey=...
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata:
  name: sales-report
spec:
  prompt: >-
    Total the sales in sales.csv by region and write the table to out/report.md.
    Then add a line to README.md that points to the report.
  model:
    name: openai:gpt-5.4-mini
    apiKeySecretRef: {name: llm, key: apiKey}
  policyRef: {name: secure-assistant}
  workspace:
    files:
      README.md: |
        # Sales
      sales.csv: |
        region,amount
        north,120
        south,75
        north,30
        east,210
