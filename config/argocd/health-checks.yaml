# Written by hack/generate.sh from health.lua. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.health.gatehouse.dev_AgentBatch: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_AgentRequest: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_AgentRun: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_AgentSchedule: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_AgentTemplate: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_Approval: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_ClusterToolPolicy: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
  resource.customizations.health.gatehouse.dev_ToolPolicy: |
    -- The health of any Gatehouse object. Argo CD gives it as obj, and opens no string library.
    if obj.kind == "AgentTemplate" then
      return {status = "Healthy", message = "Admission has checked the template. It has no status."}
    end

    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The manager has not seen this generation yet."}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    -- Each kind has one of these two, with the reason and the message of its state.
    local state = conditions.Reconciling or conditions.Ready
    local health = "Healthy"
    if state == nil then
      return {status = "Progressing", message = "The manager has not reported yet."}
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") or holds("Stuck") then
      health = "Progressing"
    elseif state.reason == "Suspended" then
      health = "Suspended"
    end
    return {status = health, message = state.reason .. ": " .. (state.message or "")}
