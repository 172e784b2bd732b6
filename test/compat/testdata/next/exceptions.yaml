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
