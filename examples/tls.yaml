# The ELB terminates TLS on port 443, and tells the nodes each client's address
# with the PROXY protocol.
#
#   lbaas apply -f examples/tls.yaml --cluster blue
apiVersion: v1
kind: Service
metadata:
  name: secure
  namespace: shop
  annotations:
    # The sandbox's certificate. On AWS, use one of your own from ACM or IAM.
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:us-east-1:123456789012:certificate/11111111-1111-4111-8111-111111111111
    # The ports that get the certificate, by name or number. Default: all.
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: https
    # The pods must expect the PROXY header. YAML needs the quotes.
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
    service.beta.kubernetes.io/hostname: secure.example.com
spec:
  type: LoadBalancer
  selector:
    app: secure
  ports:
    - name: https
      port: 443
      targetPort: 8443
      nodePort: 30443
