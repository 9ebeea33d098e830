{{/* Short enough for the suffixes of the peers' Service and of a StatefulSet's labels. */}}
{{- define "lbaas.name" -}}
{{ contains "lbaas" .Release.Name | ternary .Release.Name (print .Release.Name "-lbaas") | trunc 52 | trimSuffix "-" }}
{{- end }}

{{/* The domain under which each replica has its pod's name. */}}
{{- define "lbaas.peers" -}}
{{ include "lbaas.name" . }}-peers.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "lbaas.labels" -}}
app.kubernetes.io/name: lbaas
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The flags that name a file, each with the Secret and the key that the file comes from. */}}
{{- define "lbaas.files" -}}
{{- with .Values.tls.secret }}
tls-cert: {secret: {{ quote . }}, key: tls.crt}
tls-key: {secret: {{ quote . }}, key: tls.key}
{{- if $.Values.etcd.urls }}
replica-ca-file: {secret: {{ quote . }}, key: ca.crt}
{{- end }}
{{- end }}
{{- with .Values.etcd.caSecret }}
etcd-ca-file: {secret: {{ quote . }}, key: ca.crt}
{{- end }}
{{- with .Values.etcd.clientSecret }}
etcd-cert: {secret: {{ quote . }}, key: tls.crt}
etcd-key: {secret: {{ quote . }}, key: tls.key}
{{- end }}
{{- with .Values.etcd.passwordSecret }}
etcd-password-file: {secret: {{ quote . }}, key: password}
{{- end }}
{{- end }}
