apiVersion: apiserver.config.k8s.io/v1beta1
kind: AuthenticationConfiguration
jwt:
  - issuer: {url: "https://token.actions.githubusercontent.com", audiences: [gatehouse-ci]}
    claimValidationRules: [{claim: repository_owner_id, requiredValue: "1234"}]   # your organization's ID
    claimMappings:
      username: {claim: workflow_ref, prefix: "github:"}
  - issuer: {url: "https://gitlab.com", audiences: [gatehouse-ci]}
    claimValidationRules: [{claim: namespace_id, requiredValue: "5678"}]          # your group's ID
    claimMappings:
      username: {claim: sub, prefix: "gitlab:"}
