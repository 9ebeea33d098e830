{{- if .Values.metrics.podMonitor }}
# Each replica is scraped by its own address, since a follower reports its own.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "lbaas.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | fromYaml | merge (deepCopy .Values.metrics.labels) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "lbaas.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      authorization:
        credentials: {name: {{ quote .Values.metrics.tokenSecret }}, key: token}
      {{- with .Values.tls.secret }}
      scheme: https
      tlsConfig:
        {{- $default := dict "serverName" (printf "%s.%s.svc" (include "lbaas.name" $) $.Release.Namespace) "ca" (dict "secret" (dict "name" . "key" "ca.crt")) }}
        {{- $.Values.metrics.tlsConfig | default $default | toYaml | nindent 8 }}
      {{- end }}
{{- end }}
{{- if .Values.metrics.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "lbaas.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | fromYaml | merge (deepCopy .Values.metrics.labels) | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
