{{- $notByManager := printf "request.userInfo.username != 'system:serviceaccount:%s:%s'" .Release.Namespace (include "gatehouse.name" .) -}}
{{- /* A user's new run has a path that release 0.1.0 does not serve. During an upgrade, that manager would admit the run without checking its Secrets. */ -}}
{{- $admit := dict "root" . "path" "admit-agentrun" "resources" "agentruns" "operations" "CREATE" "only" $notByManager -}}
{{- $limitsChange := printf "oldObject == null ? !(%s) : object.spec.?limits != oldObject.spec.?limits" $notByManager -}}
{{- $guard := dict "root" . "path" "guard-agentrun" "resources" "agentruns" "operations" "CREATE, UPDATE" "only" $limitsChange -}}
{{- $creatorChange := "oldObject == null || ['gatehouse.dev/creator', 'gatehouse.dev/admitted', 'gatehouse.dev/origin'].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])" -}}
{{- $costChange := "object.spec.?limits.?cost != oldObject.spec.?limits.?cost" -}}
{{- /* A follow-up's manifest lacks what admission has copied into it. */ -}}
{{- $followUpReplaced := "has(oldObject.spec.continueFrom) && oldObject.spec.exists(key, !(key in ['suspend', 'cancel', 'limits', 'ttlSecondsAfterFinished']) && object.spec[?key] != oldObject.spec[?key])" -}}
{{- $runs := dict "root" . "path" "check-agentrun" "resources" "agentruns" "operations" "CREATE, UPDATE" "only" (print $creatorChange " || " $costChange " || " $followUpReplaced) -}}
{{- $templateChange := "['runTemplate', 'batchTemplate', 'templateRef', 'parameters'].exists(key, object.spec[?key] != oldObject.spec[?key])" -}}
{{- $creator := dict "root" . "path" "stamp-creator" "resources" "agentbatches, agentschedules" "operations" "CREATE, UPDATE" "only" (print $creatorChange " || " $templateChange " || " $costChange) -}}
{{- $batches := dict "root" . "path" "check-batch" "resources" "agentbatches" "operations" "CREATE, UPDATE" "only" (print "oldObject == null || " $costChange) -}}
{{- $planChange := "oldObject == null || ['schedule', 'timeZone', 'runTemplate', 'batchTemplate', 'templateRef', 'parameters'].exists(key, object.spec[?key] != oldObject.spec[?key])" -}}
{{- $schedules := dict "root" . "path" "check-schedule" "resources" "agentschedules" "operations" "CREATE, UPDATE" "only" $planChange -}}
{{- $templates := dict "root" . "path" "check-template" "resources" "agenttemplates" "operations" "CREATE, UPDATE" "only" "oldObject == null || object.?spec != oldObject.?spec" -}}
{{- $policies := dict "root" . "path" "check-policy" "resources" (ternary "toolpolicies" "toolpolicies, clustertoolpolicies" (not .Values.primary)) "operations" "CREATE, UPDATE" -}}
{{- $notTrimming := printf "!has(oldObject.spec.decision) || request.userInfo.username != 'system:serviceaccount:%s:%s'" .Release.Namespace (include "gatehouse.name" .) -}}
{{- $stamp := dict "root" . "path" "stamp-approval" "resources" "approvals" "operations" "UPDATE" "only" $notTrimming -}}
{{- /* Optional, because it only makes an Approval smaller. */ -}}
{{- $untrack := dict "root" . "path" "untrack-approval" "resources" "approvals" "operations" "CREATE" "optional" true -}}
{{- $cancelledBy := "metadata.?annotations[?'gatehouse.dev/cancelled-by']" -}}
{{- $cancelChange := printf "oldObject == null ? object.?spec.?cancel.hasValue() || object.%[1]s.hasValue() : object.?spec.?cancel != oldObject.spec.?cancel || object.%[1]s != oldObject.%[1]s" $cancelledBy -}}
{{- /* Optional, because a run must be cancellable while the manager is down. The admission policy refuses a false name. */ -}}
{{- $canceller := dict "root" . "path" "stamp-canceller" "resources" "agentruns, agentbatches, agentrequests" "operations" "CREATE, UPDATE" "only" $cancelChange "optional" true -}}
{{- $requestReplaced := "has(oldObject.spec.continueFrom) && ['templateRef', 'parameters', 'continueFrom'].exists(key, object.spec[?key] != oldObject.spec[?key])" -}}
{{- $requester := dict "root" . "path" "stamp-request" "resources" "agentrequests" "operations" "CREATE, UPDATE" "only" (print $creatorChange " || " $requestReplaced) -}}
{{- $requests := dict "root" . "path" "check-request" "resources" "agentrequests" "operations" "CREATE" -}}
{{- $approvals := dict "root" . "path" "check-approval" "resources" "approvals" "operations" "UPDATE" "only" "has(object.spec.editedArguments) || has(object.spec.scope)" -}}
{{- /* The CRDs let nothing change that a run or a batch does with a Secret, but a restored copy can be started. */ -}}
{{- $admittedChange := "object.metadata.?annotations[?'gatehouse.dev/admitted'] != oldObject.metadata.?annotations[?'gatehouse.dev/admitted']" -}}
{{- $inlineChange := "['runTemplate', 'batchTemplate'].exists(key, object.spec[?key] != oldObject.spec[?key])" -}}
{{- /* admit-agentrun checks the Secrets of a new run, which saves a call. */ -}}
{{- $useChange := printf "request.kind.kind in ['AgentRun', 'AgentBatch'] ? (oldObject == null ? request.kind.kind == 'AgentBatch' && %s : %s) : oldObject == null || (request.kind.kind == 'AgentSchedule' ? %s : object.?spec != oldObject.?spec)" $notByManager $admittedChange $inlineChange -}}
{{- /* A batch's status holds its copy of an AgentTemplate. */ -}}
{{- $secretsChange := printf "request.?subResource.orValue('') == 'status' ? %s && object.?status.?template != oldObject.?status.?template : (%s)" $notByManager $useChange -}}
{{- $secrets := dict "root" . "path" "check-secrets" "resources" "agentruns, agentbatches, agentbatches/status, agentschedules, agenttemplates, toolpolicies" "operations" "CREATE, UPDATE" "only" $secretsChange -}}
{{- /* AKS would add selectors that conflict with upgrades, and that let a labelled namespace pass unchecked. */ -}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "gatehouse.clusterName" . }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
# The checks of runs, templates, policies and amounts of money also run in this phase, so that their errors come before those of the CRD's schema.
webhooks:
  {{- range list $runs $creator $requester $templates $policies $stamp $untrack $canceller }}
  {{- include "gatehouse.webhook" . | nindent 2 }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "gatehouse.clusterName" . }}
  labels: {{- include "gatehouse.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
webhooks:
  {{- range list $admit $guard $batches $schedules $templates $policies $approvals $requests $secrets }}
  {{- include "gatehouse.webhook" . | nindent 2 }}
  {{- end }}
