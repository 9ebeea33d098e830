# A Network Load Balancer at edge.example.com, with TCP and UDP.
#
#   lbaas apply -f examples/nlb.yaml --cluster blue
#   lbaas apply -f examples/nlb.yaml --cluster green --node-port 80=31080
#
# Clusters that share an NLB need not have the same nodePorts.
apiVersion: v1
kind: Service
metadata:
  name: edge
  namespace: shop
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    service.beta.kubernetes.io/hostname: edge.example.com
    # This secret is public: make your own with `lbaas secret`.
    service.beta.kubernetes.io/load-balancer-secret: example-only-shop-edge
spec:
  type: LoadBalancer
  selector:
    app: edge
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30180}
    - {name: dns-tcp, port: 53, protocol: TCP, nodePort: 30053}
    - {name: dns-udp, port: 53, protocol: UDP, nodePort: 30053}
