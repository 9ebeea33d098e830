apiVersion: apps/v1
kind: Deployment
metadata:
  name: lbaas-agent
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: lbaas-agent
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: lbaas-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lbaas-agent
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: lbaas-agent
      # A Service named lbaas-… would set LBAAS_* variables, which are flags.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lbaas-agent
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ quote .Values.image }}
          command: [lbaas-agent]
          args:
            - --cluster={{ .Values.cluster }}
            - {{ print "--server=" .Values.server | quote }}
            - --token-file=/etc/lbaas/token
            {{- if .Values.tls.caSecret }}
            - --ca-file=/etc/lbaas/ca.crt
            {{- end }}
            - --plaintext={{ .Values.tls.plaintext }}
            - --default-class={{ .Values.defaultClass }}
            - --metrics-addr=:8080
            - --health-addr=:8081
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ toJson .Values.extraEnv }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /etc/lbaas, readOnly: true}
      volumes:
        - name: files
          projected:
            sources:
              {{- with .Values.token.secret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: token, path: token}]
              {{- else }}
              - serviceAccountToken: {path: token, audience: {{ quote .Values.token.audience }}, expirationSeconds: 3600}
              {{- end }}
              {{- with .Values.tls.caSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
