# Its settings come from the ConfigMap lbaas-agent, which docs/agent.md makes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lbaas-agent
  namespace: lbaas-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: lbaas-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lbaas-agent
    spec:
      serviceAccountName: lbaas-agent
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lbaas-agent
      containers:
        - name: agent
          image: lbaas # build the Dockerfile, and name your copy here
          command: [lbaas-agent]
          args:
            - --token-file=/etc/lbaas/token
            - --health-addr=:8081
            - --metrics-addr=:8080
          envFrom:
            - configMapRef:
                name: lbaas-agent
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: token, mountPath: /etc/lbaas, readOnly: true}
      volumes:
        # For a token from the server, use `secret: {secretName: lbaas-agent}` instead.
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: lbaas, expirationSeconds: 3600}
