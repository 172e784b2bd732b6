apiVersion: v2
name: gatehouse
description: Runs LLM agents as pods, with a policy before every tool call and a sandbox around it.
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30, and optional values in CRD rules and selectable fields are on from 1.31.
kubeVersion: ">=1.31.0-0"
