{{- /*
The named receivers of notifications, as JSON. "flags" lists the manager's flags, and "secrets" the Secrets to mount. Receivers
with the same Secret get the same directory, by which the manager knows that they share a rate limit.
*/ -}}
{{- define "gatehouse.receivers" -}}
{{- $flags := list -}}
{{- $secrets := list -}}
{{- range $name, $receiver := .Values.notifications.receivers -}}
{{- if $receiver -}}
{{- $at := print "notifications.receivers." $name -}}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" $name) -}}
{{- fail (printf "%s is no valid name: use at most 63 lower-case letters, digits and \"-\"" $at) -}}
{{- end -}}
{{- $secret := $receiver.secretName | default "" -}}
{{- if or (gt (len $secret) 253) (not (regexMatch "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$" $secret)) -}}
{{- fail (printf "%s.secretName is missing or invalid: put the url in a Secret in the release's namespace, and name that Secret" $at) -}}
{{- end -}}
{{- if eq $secret (include "gatehouse.name" $) -}}
{{- fail (printf "%s.secretName is %q, where the manager keeps its certificates: choose another name" $at $secret) -}}
{{- end -}}
{{- if not $receiver.events -}}
{{- fail (printf "%s.events is missing: list some of approval.pending, approval.decided, approval.expired, run.failed, run.published and batch.failed" $at) -}}
{{- end -}}
{{- range $receiver.namespaces -}}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .) -}}
{{- fail (printf "%s.namespaces has %q: write one namespace's name, not a pattern or a list" $at .) -}}
{{- end -}}
{{- if and $.Values.namespaces (not (has . $.Values.namespaces)) -}}
{{- fail (printf "%s.namespaces has %q, which this release does not serve: give the receiver to the release that does" $at .) -}}
{{- end -}}
{{- end -}}
{{- $dir := "/etc/gatehouse/notifications" -}}
{{- if ne $secret $.Values.notifications.secretName -}}
{{- $dir = print "/etc/gatehouse/receivers/" $secret -}}
{{- $secrets = append $secrets $secret -}}
{{- end -}}
{{- $flags = append $flags (printf "-notification-receiver=%s=%s" $name (set (omit $receiver "secretName") "dir" $dir | toJson)) -}}
{{- end -}}
{{- end -}}
{{- dict "flags" $flags "secrets" (uniq $secrets) | toJson -}}
{{- end -}}
