apiVersion: gatehouse.dev/v1alpha1
kind: AgentSchedule
metadata: {name: proofread}
spec:
  schedule: "0 6 * * 1"
  timeZone: UTC
  runTemplate:
    spec:
      prompt: Correct the spelling in docs/.
      model:
        name: openai:gpt-5.4-mini
        apiKeySecretRef: {name: llm, key: apiKey}
      policyRef: {name: proofreader}
      workspace:
        git: {url: "https://git.example.com/team/handbook.git"}
