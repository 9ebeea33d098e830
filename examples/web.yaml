# An HTTP load balancer at shop.example.com.
#
#   lbaas apply -f examples/web.yaml --cluster blue
#   lbaas apply -f examples/web.yaml --cluster green
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  annotations:
    # The ELB speaks HTTP, and tells the nodes the client in X-Forwarded-For.
    service.beta.kubernetes.io/aws-load-balancer-backend-protocol: http
    # A Route 53 alias to the ELB.
    service.beta.kubernetes.io/hostname: shop.example.com
    # Services with the same secret share one ELB. This one is public:
    # make your own with `lbaas secret`.
    service.beta.kubernetes.io/load-balancer-secret: example-only-shop-web
spec:
  type: LoadBalancer
  selector:
    app: web
  ports:
    - name: http
      port: 80
      targetPort: 8080
      # Clusters that share an ELB need the same nodePort, so it is fixed here.
      nodePort: 30080
