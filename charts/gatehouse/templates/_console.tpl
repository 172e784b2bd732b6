{{/* The console's pods have a name of their own, so that nothing which looks for the manager finds them. */}}
{{- define "gatehouse.consoleSelector" -}}
app.kubernetes.io/name: gatehouse-console
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gatehouse.consoleLabels" -}}
{{ include "gatehouse.consoleSelector" . }}
app.kubernetes.io/component: console
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* console.url without a closing slash, or nothing. */}}
{{- define "gatehouse.consoleURL" -}}
{{- with (.Values.console | default dict).url -}}
{{- if not (regexMatch "^(https://[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?|http://(localhost|127\\.0\\.0\\.1))(:[1-9][0-9]{0,4})?/?$" .) -}}
{{- fail (printf "console.url is %q: write https:// and a host with no path, such as https://gatehouse.example.com. For a port-forward, write http://localhost:PORT" .) -}}
{{- end -}}
{{- trimSuffix "/" . | lower -}}
{{- end -}}
{{- end -}}

{{/*
The console's values as JSON, checked and with their defaults. After --reuse-values, values.yaml supplies no defaults.
*/}}
{{- define "gatehouse.console" -}}
{{- $c := dict
  "enabled" false "sessionLifetime" "8h" "namespaces" list
  "resources" (dict "requests" (dict "cpu" "20m" "memory" "64Mi") "limits" (dict "memory" "1Gi"))
  "impersonate" (dict "users" list "anyUser" false "groups" list)
  "ingress" (dict "enabled" false "className" "" "annotations" dict "tlsSecretName" "")
  "oidc" (dict "issuer" "" "clientID" "" "secretName" "" "caBundle" "" "scopes" (list "openid" "email" "profile")
    "usernameClaim" "email" "usernamePrefix" "oidc:" "groupsClaim" "groups" "groupsPrefix" "oidc:") -}}
{{- /* Helm's merge would let a default replace an empty prefix. */ -}}
{{- range $key, $value := .Values.console -}}
{{- if has $key (list "impersonate" "ingress" "oidc") -}}
{{- range $inner, $given := $value }}{{ $_ := set (get $c $key) $inner $given }}{{ end -}}
{{- else -}}
{{- $_ := set $c $key $value -}}
{{- end -}}
{{- end -}}
{{- $_ := set $c "url" (include "gatehouse.consoleURL" .) -}}
{{- if $c.enabled -}}
{{- if not $c.url -}}
{{- fail "console.url is missing: give the address that people will open, such as https://gatehouse.example.com" -}}
{{- end -}}
{{- include "gatehouse.checkConsoleOIDC" (dict "oidc" $c.oidc "url" $c.url "name" (include "gatehouse.name" .)) -}}
{{- include "gatehouse.checkImpersonation" $c -}}
{{- if not (regexMatch "^([1-9][0-9]{0,3}h([0-9]{1,2}m)?|[1-9][0-9]{0,3}m)$" (toString $c.sessionLifetime)) -}}
{{- fail (printf "console.sessionLifetime is %q: write hours or minutes, such as 8h or 30m" (toString $c.sessionLifetime)) -}}
{{- end -}}
{{- range $c.namespaces -}}
{{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .) -}}
{{- fail (printf "console.namespaces has %q: write one namespace's name, not a pattern or a list" .) -}}
{{- end -}}
{{- end -}}
{{- if and $c.ingress.enabled (regexMatch "^http:|^https://[0-9.]+(:|$)" $c.url) -}}
{{- fail (printf "console.url is %q, but an Ingress needs https:// and a name in DNS: change it, or set console.ingress.enabled=false" $c.url) -}}
{{- end -}}
{{- end -}}
{{- toJson $c -}}
{{- end -}}

{{- define "gatehouse.checkConsoleOIDC" -}}
{{- if not (regexMatch "^https://[^/@?#\\s]+(/[^?#\\s]*)?$" .oidc.issuer) -}}
{{- fail (printf "console.oidc.issuer is %q: give your identity provider's issuer, such as https://login.example.com/realms/staff" .oidc.issuer) -}}
{{- end -}}
{{- if not .oidc.clientID -}}
{{- fail (printf "console.oidc.clientID is missing: register a client with the redirect URI %s/oidc/callback at your identity provider, and give its ID" .url) -}}
{{- end -}}
{{- if eq .oidc.secretName .name -}}
{{- fail (printf "console.oidc.secretName is %q, where the manager keeps its certificates: choose another name" .name) -}}
{{- end -}}
{{- if and .oidc.caBundle (or (contains "PRIVATE KEY" .oidc.caBundle) (not (contains "-----BEGIN CERTIFICATE-----" .oidc.caBundle))) -}}
{{- fail "console.oidc.caBundle must hold only certificates in PEM: give it with --set-file console.oidc.caBundle=ca.crt" -}}
{{- end -}}
{{- end -}}

{{/* RBAC reads an empty list of names as all names, so an empty list must never reach the ClusterRole by accident. */}}
{{- define "gatehouse.checkImpersonation" -}}
{{- $who := .impersonate -}}
{{- if and (not $who.users) (not $who.anyUser) -}}
{{- fail (printf "console.impersonate.users is empty: list the people who may sign in, such as %sann@example.com. Or set console.impersonate.anyUser=true, which makes whoever takes over the console's pod a cluster administrator" .oidc.usernamePrefix) -}}
{{- end -}}
{{- if and $who.users $who.anyUser -}}
{{- fail "console.impersonate has both users and anyUser: remove one" -}}
{{- end -}}
{{- if and $who.groups (not .oidc.groupsClaim) -}}
{{- fail "console.impersonate.groups has no effect while console.oidc.groupsClaim is empty: name the claim, or empty the list" -}}
{{- end -}}
{{- range $list, $key := dict "users" "usernamePrefix" "groups" "groupsPrefix" -}}
{{- $prefix := get $.oidc $key -}}
{{- if regexMatch "(?i)^(system:|\\s)" $prefix -}}
{{- fail (printf "console.oidc.%s is %q: use a prefix such as oidc:, or \"\" for none" $key $prefix) -}}
{{- end -}}
{{- if eq $prefix "-" -}}
{{- fail (printf "console.oidc.%s is \"-\", which only the API server reads as none: write \"\"" $key) -}}
{{- end -}}
{{- range get $who $list -}}
{{- if regexMatch "(?i)^system:" . -}}
{{- fail (printf "console.impersonate.%s has %q, which Kubernetes keeps for itself: remove it" $list .) -}}
{{- end -}}
{{- if or (regexMatch "^$|^\\s|\\s$|[*,]" .) (eq . $prefix) -}}
{{- fail (printf "console.impersonate.%s has %q: write one exact name, with no \"*\", no comma and no space around it" $list .) -}}
{{- end -}}
{{- if not (hasPrefix $prefix .) -}}
{{- fail (printf "console.impersonate.%s has %q, which lacks console.oidc.%s: write %q" $list . $key (print $prefix .)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
