apiVersion: v1
kind: Service
metadata:
  name: {{ include "lbaas.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  {{- with .Values.service }}
  type: {{ .type }}
  {{- with .loadBalancerClass }}
  loadBalancerClass: {{ quote . }}
  {{- end }}
  {{- with .loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  {{- end }}
  selector: {{- include "lbaas.labels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 7070, targetPort: grpc, appProtocol: {{ .Values.tls.behindProxy | ternary "grpc" "tls" }}}
    - {name: http, port: 7071, targetPort: http, appProtocol: {{ .Values.tls.behindProxy | ternary "http" "https" }}}
---
# Gives each replica a name, at which followers reach a leader even before it is ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lbaas.name" . }}-peers
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "lbaas.labels" . | nindent 4 }}
  ports:
    - {name: tcp-grpc, port: 7070, targetPort: grpc}
    - {name: tcp-http, port: 7071, targetPort: http}
