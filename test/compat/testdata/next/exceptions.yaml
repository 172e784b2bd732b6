# Changes to CRDs and released names that the checks report, and that are accepted. See docs/reference/compatibility.md.
# A key is the report, word for word. Its value says why the change is harmless, or what users gain by it.

# A client can notice these. They are on purpose, and CHANGELOG.md has the upgrade step.
? 'AgentRun v1alpha1: has the new rule !(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?limits.?turns.orValue(0) == oldSelf.spec.?limits.?turns.orValue(0) && self.spec.?limits.?tokens.orValue(0) == oldSelf.spec.?limits.?tokens.orValue(0) && (self.spec.?limits.?cost.hasValue() ? oldSelf.spec.?limits.?cost.hasValue() && self.spec.limits.cost == oldSelf.spec.limits.cost : !oldSelf.spec.?limits.?cost.hasValue()) && (self.spec.?limits.?activeTime.hasValue() ? oldSelf.spec.?limits.?activeTime.hasValue() && duration(self.spec.limits.activeTime) == duration(oldSelf.spec.limits.activeTime) : !oldSelf.spec.?limits.?activeTime.hasValue()))'
: &ended It refuses only a change that had no effect, to an object that has ended. No stored object becomes invalid.
? 'AgentBatch v1alpha1: has the new rule !(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?limits.?tokens.orValue(0) == oldSelf.spec.?limits.?tokens.orValue(0) && (self.spec.?limits.?cost.hasValue() ? oldSelf.spec.?limits.?cost.hasValue() && self.spec.limits.cost == oldSelf.spec.limits.cost : !oldSelf.spec.?limits.?cost.hasValue()))'
: *ended
? 'AgentBatch v1alpha1: has the new rule !(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?retries.orValue(0) == oldSelf.spec.?retries.orValue(0))'
: *ended
? 'AgentBatch v1alpha1: has the new rule !(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?maxFailed.orValue(-1) == oldSelf.spec.?maxFailed.orValue(-1))'
: *ended

# No client of a release can notice these.
? 'Approval v1alpha1.spec: has the new rule (self.request == oldSelf.request && has(self.trimmed) == has(oldSelf.trimmed)) || (has(oldSelf.decision) && has(self.trimmed) && !has(oldSelf.trimmed) && self.request.runUID == oldSelf.request.runUID && self.request.callID == oldSelf.request.callID && self.request.tool == oldSelf.request.tool && self.request.argumentsDigest == oldSelf.request.argumentsDigest)'
: It replaces the rule that the request never changes, and allows more.
? 'Approval v1alpha1.spec: has the new rule has(oldSelf.decision) ? (has(self.decidedAt) ? has(oldSelf.decidedAt) && self.decidedAt == oldSelf.decidedAt : !has(oldSelf.decidedAt)) : has(self.decision) || !has(self.decidedAt)'
: It concerns only a new field.
? 'AgentRun v1alpha1.spec: has the new rule has(self.continueFrom) ? has(oldSelf.continueFrom) && self.continueFrom == oldSelf.continueFrom : !has(oldSelf.continueFrom)'
: It concerns only a new field.
? 'AgentRun v1alpha1.spec: has the new rule has(self.harness) ? has(oldSelf.harness) && self.harness == oldSelf.harness : !has(oldSelf.harness)'
: It concerns only a new field.
? 'AgentBatch v1alpha1.spec: has the new rule has(self.template) ? has(oldSelf.template) && self.template == oldSelf.template : !has(oldSelf.template)'
: It replaces the rule that the template never changes, and means the same for a batch that has one.
? 'AgentBatch v1alpha1.spec: has the new rule has(self.templateRef) ? has(oldSelf.templateRef) && self.templateRef == oldSelf.templateRef : !has(oldSelf.templateRef)'
: It concerns only a new field.
? 'AgentBatch v1alpha1.spec: has the new rule has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)'
: It concerns only a new field.
? 'AgentBatch v1alpha1.spec: has the new rule has(self.template) != has(self.templateRef)'
: &template-required The template was required, and templateRef is new.
? 'AgentBatch v1alpha1.spec: has the new rule has(self.templateRef) || !has(self.parameters)'
: It concerns only new fields.
? 'AgentSchedule v1alpha1.spec.batchTemplate.spec: has the new rule has(self.template) != has(self.templateRef)'
: *template-required
? 'AgentSchedule v1alpha1.spec.batchTemplate.spec: has the new rule has(self.templateRef) || !has(self.parameters)'
: It concerns only new fields.
? 'AgentSchedule v1alpha1.spec: has the new rule [has(self.runTemplate), has(self.batchTemplate), has(self.templateRef)].exists_one(given, given)'
: It replaces the rule that asks for one of the two templates, and allows more.
? 'AgentSchedule v1alpha1.spec: has the new rule has(self.templateRef) || !has(self.parameters)'
: It concerns only new fields.
