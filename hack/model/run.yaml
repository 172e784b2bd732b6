# The job of "MODEL=local make demo" and "make test-model": read a file, and ask to write one.
apiVersion: gatehouse.dev/v1alpha1
kind: AgentRun
metadata:
  name: copy-city
spec:
  prompt: Read the file city.txt. When you have its text, write that text to answer.txt.
  model:
    name: ollama:smollm2
    baseURL: http://10.244.0.1:8000/v1
    temperature: 0.2
    maxOutputTokens: 128
  policyRef: {name: read-and-ask}
  limits: {turns: 8}
  workspace:
    files:
      city.txt: |
        Nairobi
  outputs: {paths: [answer.txt]}
