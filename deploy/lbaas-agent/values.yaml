# Required: your build of the Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Required: the name under which this cluster is registered.
cluster: ""
# Required: the server's gRPC HOST:PORT.
server: ""

tls:
  # A Secret with the ca.crt that signed the server's certificate. Default: the system's authorities.
  caSecret: ""
  # Sends the token without TLS, because a mesh encrypts.
  plaintext: false

token:
  # The audience of the service account's token, as the cluster is registered.
  audience: lbaas
  # A Secret with the key token, to call with in its place.
  secret: ""

# Also serves Services with no loadBalancerClass.
defaultClass: false

# The Secrets that Services may name in lbaas/secret-name, by namespace: {shop: [lbaas-share]}
readableSecrets: {}

# One acts, and the others stand by.
replicas: 2

# Any other flags of lbaas-agent, such as --log-level=debug.
extraArgs: []
extraEnv: []

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
