# Required: your build of the Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Required: where the load balancers go.
region: ""
vpc: ""
# Marks what this server makes in AWS. Each server in a VPC needs its own.
deployment: lbaas

# Required: a Secret with the keys admin.token and server.key. It is read at each start.
keysSecret: ""

# Required: one of these.
tls:
  # A Secret with tls.crt and tls.key and, with etcd, the ca.crt that signed them.
  secret: ""
  # Serves plaintext, because a proxy or a mesh encrypts.
  behindProxy: false

serviceAccount:
  # For IRSA: {eks.amazonaws.com/role-arn: "arn:aws:iam::123456789012:role/lbaas"}
  annotations: {}

# More than one needs etcd.
replicas: 1

etcd:
  # Without them, the store is a file on the volume.
  urls: []
  prefix: /lbaas
  # A Secret with ca.crt. Default: the system's authorities.
  caSecret: ""
  # A Secret with a client's tls.crt and tls.key.
  clientSecret: ""
  # A user, and a Secret with the key password.
  user: ""
  passwordSecret: ""
  # Allows http:// in urls.
  plaintext: false

# Each replica's volume, for the audit log (up to 1 GB) and, without etcd, the store.
# It outlasts `helm uninstall`.
volume:
  # With etcd, false keeps the audit log only as long as the pod.
  persistent: true
  size: 4Gi
  # Default: the cluster's.
  storageClass: ""

service:
  type: ClusterIP
  annotations: {}
  loadBalancerClass: ""
  # Required for the type LoadBalancer.
  loadBalancerSourceRanges: []

metrics:
  # A Secret with the key token, which /metrics asks for. It is read at each start.
  # Without it, each replica makes its own, in /data/metrics.token.
  tokenSecret: ""
  # For the Prometheus Operator: scrape each replica, and load alerts.yaml.
  podMonitor: false
  rules: false
  # Those by which your Prometheus selects the two, such as {release: prometheus}.
  labels: {}
  # The PodMonitor's. Default: the ca.crt of tls.secret, and the Service's name.
  tlsConfig: {}

# Any other flags of `lbaas serve`, such as --sweep-interval=30s.
extraArgs: []
# Such as OTEL_EXPORTER_OTLP_ENDPOINT, for traces.
extraEnv: []

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
