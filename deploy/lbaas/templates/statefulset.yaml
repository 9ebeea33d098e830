{{- $name := include "lbaas.name" . }}
{{- $files := include "lbaas.files" . | fromYaml }}
{{- $scheme := .Values.tls.behindProxy | ternary "HTTP" "HTTPS" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
# The server never calls Kubernetes. IRSA mounts a token of its own.
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "lbaas.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lbaas.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named lbaas-… would set LBAAS_* variables, which are flags.
      enableServiceLinks: false
      # Calls get 10 seconds to finish, and then plans 15.
      terminationGracePeriodSeconds: 40
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lbaas.labels" $ | nindent 14 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: {{ quote .Values.image }}
          command: [lbaas, serve]
          args:
            - --data-dir=/data
            - --grpc-addr=:7070
            - --http-addr=:7071
            - --vpc={{ .Values.vpc }}
            - --deployment={{ .Values.deployment }}
            {{- if .Values.tls.behindProxy }}
            - --behind-tls-proxy
            {{- end }}
            {{- with .Values.etcd }}
            {{- if .urls }}
            - --advertise-host=$(POD_NAME).{{ include "lbaas.peers" $ }}
            - {{ print "--etcd=" (join "," .urls) | quote }}
            - {{ print "--etcd-prefix=" .prefix | quote }}
            - --etcd-plaintext={{ .plaintext }}
            {{- end }}
            {{- with .user }}
            - {{ print "--etcd-user=" . | quote }}
            {{- end }}
            {{- end }}
            {{- range $flag, $_ := $files }}
            - --{{ $flag }}=/etc/lbaas/{{ $flag }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: AWS_REGION
              value: {{ quote .Values.region }}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7070}
            - {name: http, containerPort: 7071}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /data/admin.token, subPath: admin.token, readOnly: true}
            - {name: keys, mountPath: /data/server.key, subPath: server.key, readOnly: true}
            {{- if .Values.metrics.tokenSecret }}
            - {name: keys, mountPath: /data/metrics.token, subPath: metrics.token, readOnly: true}
            {{- end }}
            {{- if $files }}
            - {name: files, mountPath: /etc/lbaas, readOnly: true}
            {{- end }}
      # Keys are listed, so that the pod's Events name one that is missing.
      volumes:
        - name: keys
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: {{ quote .Values.keysSecret }}
                  items: [{key: admin.token, path: admin.token}, {key: server.key, path: server.key}]
              {{- with .Values.metrics.tokenSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: token, path: metrics.token}]
              {{- end }}
        {{- with $files }}
        - name: files
          projected:
            defaultMode: 288
            sources:
              {{- range $flag, $from := . }}
              - secret:
                  name: {{ quote $from.secret }}
                  items: [{key: {{ $from.key }}, path: {{ $flag }}}]
              {{- end }}
        {{- end }}
  {{- if not .Values.volume.persistent }}
        - name: data
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.volume.size }}}
  {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "lbaas.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "lbaas.labels" . | nindent 6 }}
{{- end }}
